"""The index of a SQLite store: FTS5 and vectors in the database, and a mirror of them in memory."""

from ltm.search.sqlite.index import SQLiteIndex

__all__ = ["SQLiteIndex"]
