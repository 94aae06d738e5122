-- Format 1: what PostgreSQL needs besides the shared tables.

-- One row, which every transaction that writes counts up. Waiting for a commit is watching it.
CREATE TABLE transactions (count BIGINT NOT NULL);
INSERT INTO transactions (count) VALUES (0);

-- The last attempt to commit that worked, for each open store that has written.
CREATE TABLE receipts (writer TEXT PRIMARY KEY, attempt BIGINT NOT NULL);

-- Together, these pairs of names may be too long for a row of a B-tree.
ALTER TABLE scratch DROP CONSTRAINT scratch_pkey, REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX scratch_by_brain ON scratch (brain, hashtextextended(key, 0));
CREATE INDEX scratch_by_key ON scratch USING hash (key);
ALTER TABLE rom DROP CONSTRAINT rom_pkey, REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX rom_by_name ON rom (hashtextextended(scope, 0), name);

-- Where a few threads have most blocks, the planner would seek any thread's last block among all of them.
ALTER TABLE blocks ALTER thread SET (n_distinct = -0.01);
ALTER TABLE events ALTER memory SET (n_distinct = -0.5);
ALTER TABLE versions ALTER memory SET (n_distinct = -0.5);

-- The planner keeps no samples of texts. They would outlive an erase in a table that has become empty.
ALTER TABLE versions ALTER text SET STATISTICS 0, ALTER meta SET STATISTICS 0;
ALTER TABLE blocks ALTER text SET STATISTICS 0, ALTER data SET STATISTICS 0;
ALTER TABLE streams ALTER text SET STATISTICS 0;
ALTER TABLE scratch ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;

-- The search tables, which are described in format-1-sqlite.sql. All can be rebuilt.
CREATE TABLE search_cursors (
    corpus TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    item BIGINT NOT NULL DEFAULT 0,
    commit_number BIGINT NOT NULL DEFAULT 0,
    passages BIGINT NOT NULL DEFAULT 0,
    vectors BIGINT NOT NULL DEFAULT 0
);
INSERT INTO search_cursors (corpus, epoch) VALUES ('memory', ''), ('turn', '');

CREATE TABLE memory_passages (
    id {id}, item BIGINT NOT NULL, start BIGINT NOT NULL, stop BIGINT NOT NULL, size BIGINT NOT NULL
);
CREATE TABLE turn_passages (
    id {id}, item BIGINT NOT NULL, start BIGINT NOT NULL, stop BIGINT NOT NULL, size BIGINT NOT NULL
);
CREATE INDEX memory_passages_by_item ON memory_passages (item);
CREATE INDEX turn_passages_by_item ON turn_passages (item);

-- Words arrive split and folded. Unlike the built-in dictionary, this one keeps stop words.
CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TABLE memory_words (id {id}, words tsvector NOT NULL);
CREATE TABLE turn_words (id {id}, words tsvector NOT NULL);
CREATE INDEX memory_words_by_word ON memory_words USING gin (words) WITH (gin_pending_list_limit = 256);
CREATE INDEX turn_words_by_word ON turn_words USING gin (words) WITH (gin_pending_list_limit = 256);

-- Unit vectors, and NULL for one that was erased. Their index comes with the first, as it needs their length.
CREATE TABLE memory_vectors (id {id}, vector halfvec);
CREATE TABLE turn_vectors (id {id}, vector halfvec);
