"""The PostgreSQL back end.

As on SQLite, writers take turns: each holds one advisory lock until it commits, so no transaction can
finish out of order. Reads take a snapshot and no lock. The time under that lock bounds the whole swarm,
so a statement whose result nobody reads travels with the next one whose result somebody does.
"""

from ltm.db.postgres.database import Postgres

__all__ = ["Postgres"]
