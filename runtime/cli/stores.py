"""The store that `--store` names: finding it, opening it, and naming it in a hint."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ltm import LTM, EmbeddingModel, NotFound, StoreError
from ltm.db.opening import is_url
from ltm.namespaces import optional_namespace
from ltm.store import database_of, entered
from runtime.cli.display import note, progress
from runtime.errors import UsageError

if TYPE_CHECKING:
    from brains.directory import Directory, Listing

DEFAULT_STORE = "brains.db"


def is_config(store: str | None) -> bool:
    return store is not None and not is_url(store) and store.lower().endswith((".yaml", ".yml"))


def location_of(store: str | None) -> str:
    """The file or URL that `--store` names."""
    if store and is_config(store):
        from runtime.config import store_of

        return str(store_of(store))
    return store or DEFAULT_STORE


def embedder_of(store: str | None) -> EmbeddingModel | None:
    """What the YAML file that `--store` names says of its embedder, beyond a name."""
    if not (store and is_config(store)):
        return None
    from runtime import config

    return config.embedder_of(store)


def spelt(store: str | None, config: Path | None) -> str:
    """What to write after `--store` in a command that we suggest. A URL may hold a password."""
    return "URL" if store and is_url(store) else shlex.quote(str(store or config or DEFAULT_STORE))


def command_line(name: str, config: Path | None, store: str | None) -> str:
    """The command that runs this swarm again."""
    words = [
        "brains",
        name,
        shlex.quote(str(config)) if config else None,
        f"--store {spelt(store, None)}" if store and Path(store) != config else None,
    ]
    return " ".join(filter(None, words))


def open_store(store: str | None, *, create: bool = False, any_embedder: bool = False) -> LTM:
    """Open what `--store` names. Only a command that adds something may create it."""
    location = location_of(store)
    if not create and not is_url(location) and not Path(location).expanduser().exists():
        raise NotFound(f"There is no store at {location}. Name yours with --store or BRAINS_STORE.")
    return LTM(location, embedder=None if any_embedder else embedder_of(store))


@contextmanager
def open_in(store: str | None, namespace: str | None, *, create: bool = False) -> Iterator[LTM]:
    """Like `open_store`, for a command that has `--namespace`."""
    optional_namespace(namespace)
    with open_store(store, create=create) as ltm:
        yield entered(ltm, namespace)


def directory_of(store: str | None) -> "Directory[Listing]":
    """The brains of the YAML file that `--store` names, or else those that have run on the store."""
    from brains.directory import Directory
    from runtime import config, roster

    if store and is_config(store):
        return Directory(config.load(store).roles)
    with open_store(store) as ltm:
        directory = database_of(ltm).read(roster.directory_of)
    if not directory.roles:
        raise UsageError("No swarm has run on this store yet. Give its YAML file as --store.")
    return directory


def embed_all(ltm: LTM) -> None:
    """Follow an import, which has succeeded whatever comes of this."""
    try:
        with progress("Embedding (Ctrl-C is safe)") as advance:
            ltm.sync(progress=advance)
    except StoreError as error:
        note(f"Imported, but not yet embedded. {error}")
