-- Format 2: what SQLite needs after format-2.sql. Tables that are created here are not exported.

CREATE UNIQUE INDEX scratch_by_brain ON scratch (namespace, brain, key);
