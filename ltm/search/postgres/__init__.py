"""The index of a PostgreSQL store: full-text search and pgvector, with nothing kept in the process."""

from ltm.search.postgres.index import PostgresIndex

__all__ = ["PostgresIndex"]
