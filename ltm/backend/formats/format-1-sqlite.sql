-- Format 1: the search tables of SQLite. All of them can be rebuilt from versions and blocks.
SELECT 1;
