-- Format 2: what turns format 1 into it, on both back ends. A new store is made the same way.
--
-- A statement ends with a semicolon at the end of a line, and a comment has its lines to itself.
-- Columns are {id}, BIGINT, TEXT or DOUBLE PRECISION, and a time's name ends in `_at`.
-- To change a primary key: create TABLE_new, copy the rows, drop TABLE, rename TABLE_new, and index it again.

-- What the clock said, where it was more than a second behind the commit's time.
ALTER TABLE commits ADD COLUMN clock_at BIGINT;
