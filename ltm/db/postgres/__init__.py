"""The PostgreSQL back end.

As on SQLite, writers take turns: each holds one advisory lock until it commits, so no transaction can
finish out of order. Reads take a snapshot and no lock. The time under that lock bounds the whole swarm,
so a statement whose result nobody reads, or whose result can be guessed, travels with the next one whose
result must be waited for. Search's tables have a lock of their own.
"""

from ltm.db.postgres.database import Postgres

__all__ = ["Postgres"]
