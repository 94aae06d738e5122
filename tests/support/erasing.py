"""Looking for what an erasure has left."""

import subprocess
import sys
from pathlib import Path

from ltm.db import schema
from ltm.db.opening import is_url
from ltm.store import database_of
from tests.support.swarms import said

_SEARCH = ("memory_words", "turn_words")
_FIND = """
import pathlib, sys
for file in sorted(pathlib.Path(sys.argv[1]).rglob("*")):
    data = file.read_bytes() if file.is_file() else b""
    if any(wanted in data or wanted in data.lower() for wanted in map(bytes.fromhex, sys.argv[2:])):
        print(file.name)
"""


def rows_of(store, tables=None):
    def read(tx):
        return {
            table: sorted(tx.rows(f"SELECT * FROM {table}"), key=repr) for table in tables or schema.tables()
        }

    return database_of(store).read(read)


def tables_holding(store, *words):
    rows = rows_of(store, [*schema.tables(), *_SEARCH])
    return [table for table, found in rows.items() if any(w.lower() in repr(found).lower() for w in words)]


def files_holding(location, *wanted):
    """Another process looks, as one that has a store open must not open its files."""
    spelt = [(each if isinstance(each, bytes) else each.lower().encode()).hex() for each in wanted]
    command = [sys.executable, "-c", _FIND, Path(location).parent, *spelt]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def places_holding(store, location, *words):
    return tables_holding(store, *words) + ([] if is_url(location) else files_holding(location, *words))


def prompt_of(request):
    return "\n".join(turn.text for turn in request.turns)


async def talk(swarm, *texts, to="Ops:A", **where):
    replies = []
    for text in texts:
        swarm.send(to, text, **where)
        replies += said(await swarm.run())
    return replies


def texts(store):
    return [block.text for block in store.timeline.list() if block.thread]
