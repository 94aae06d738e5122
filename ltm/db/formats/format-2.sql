-- Format 2: what turns format 1 into it, on both back ends. A new store is made the same way.
--
-- A statement ends with a semicolon at the end of a line, and a comment has its lines to itself.
-- Columns are {id}, BIGINT, TEXT or DOUBLE PRECISION, and a time's name ends in `_at`.
-- To change a primary key: create TABLE_new, copy the rows, drop TABLE, rename TABLE_new, and index it again.

-- `pid_space` says where `pid` has its meaning. A worker of format 1 cannot supply it, so one that was only
-- asleep can never renew its lease. No worker is running during a migration, so no row is lost.
DROP TABLE workers;
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    pid_space TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) {compact};

-- What the clock said, where it was more than a second behind the commit's time.
ALTER TABLE commits ADD COLUMN clock_at BIGINT;

-- How often a cycle has lost its worker when it had `progress` blocks, and how often it ran alone then.
ALTER TABLE cycles ADD COLUMN losses BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cycles ADD COLUMN trials BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cycles ADD COLUMN progress BIGINT NOT NULL DEFAULT 0;
