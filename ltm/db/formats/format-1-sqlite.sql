-- Format 1: the search tables of SQLite. All of them can be rebuilt from versions and blocks.

-- How far search has followed each corpus: the last row looked at and its commit, and how many passages
-- have words and vectors. `epoch` changes when any of those is removed, which voids every cache.
CREATE TABLE search_cursors (
    corpus TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    item BIGINT NOT NULL DEFAULT 0,
    commit_number BIGINT NOT NULL DEFAULT 0,
    passages BIGINT NOT NULL DEFAULT 0,
    vectors BIGINT NOT NULL DEFAULT 0
) {compact};
INSERT INTO search_cursors (corpus, epoch) VALUES ('memory', ''), ('turn', '');

-- A stretch of the text of a version or a turn, with its `size` in words, which is 0 once it is erased.
-- Ids have no gaps, and are shared with the passage's words and its vector.
CREATE TABLE memory_passages (
    id {id}, item BIGINT NOT NULL, start BIGINT NOT NULL, stop BIGINT NOT NULL, size BIGINT NOT NULL
);
CREATE TABLE turn_passages (
    id {id}, item BIGINT NOT NULL, start BIGINT NOT NULL, stop BIGINT NOT NULL, size BIGINT NOT NULL
);

-- Words arrive split and folded, so a built-in tokenizer serves every script.
CREATE VIRTUAL TABLE memory_words USING fts5(words, tokenize = 'porter ascii', detail = none, columnsize = 0);
CREATE VIRTUAL TABLE turn_words USING fts5(words, tokenize = 'porter ascii', detail = none, columnsize = 0);

-- The unit vectors of the `count` passages up to `last`, times 32767, as little-endian 16-bit integers.
CREATE TABLE memory_vectors (last {id}, count BIGINT NOT NULL, vectors {bytes} NOT NULL);
CREATE TABLE turn_vectors (last {id}, count BIGINT NOT NULL, vectors {bytes} NOT NULL);
