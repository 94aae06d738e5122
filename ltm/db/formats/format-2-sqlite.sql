-- Format 2: what SQLite needs after format-2.sql. Tables that are created here are not exported.

CREATE UNIQUE INDEX scratch_by_brain ON scratch (namespace, brain, key);

-- The passages up to `outdated` lack the tokens that format 2 adds. Search works, and adds them bit by bit.
ALTER TABLE search_cursors ADD COLUMN outdated BIGINT NOT NULL DEFAULT 0;
UPDATE search_cursors SET outdated = passages;
