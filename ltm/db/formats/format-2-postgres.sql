-- Format 2: what PostgreSQL needs after format-2.sql. Tables that are created here are not exported.

-- As in format 1: a key may be too long for a row of a B-tree, and the planner keeps no samples of texts.
ALTER TABLE scratch REPLICA IDENTITY FULL, ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;
CREATE UNIQUE INDEX scratch_by_brain ON scratch (namespace, brain, hashtextextended(key, 0));
CREATE INDEX scratch_by_key ON scratch USING hash (key);

-- The passages up to `outdated` lack the tokens that format 2 adds. Search works, and adds them bit by bit.
ALTER TABLE search_cursors ADD COLUMN outdated BIGINT NOT NULL DEFAULT 0;
UPDATE search_cursors SET outdated = passages;

ALTER TABLE waits ALTER arguments SET STATISTICS 0, ALTER text SET STATISTICS 0, ALTER answer SET STATISTICS 0;

ALTER TABLE job_steps ALTER data SET STATISTICS 0;

ALTER TABLE summaries ALTER text SET STATISTICS 0;
