"""Choosing the back end for a location."""

import os
from pathlib import Path
from typing import Literal

from ltm.backend.database import Database
from ltm.backend.schema import migrate
from ltm.backend.sqlite import SQLite
from ltm.errors import InvalidInput
from ltm.times import Clock

Durability = Literal["full", "relaxed"]


def is_url(location: str | os.PathLike[str]) -> bool:
    return isinstance(location, str) and "://" in location


def open_database(
    location: str | os.PathLike[str],
    clock: Clock | None,
    workspace: Path,
    durability: Durability,
    cache_mb: int,
) -> Database:
    if durability not in ("full", "relaxed"):
        raise InvalidInput(f"{durability!r} is not a durability. Use 'full' or 'relaxed'.")
    if is_url(location) or str(location) in ("", ":memory:"):
        raise InvalidInput("A store is the path of a file, such as team.db, or a postgresql:// URL.")
    db = SQLite(Path(location).expanduser(), clock, workspace, durability == "relaxed", cache_mb)
    try:
        migrate(db)
    except BaseException:
        db.close()
        raise
    return db
