"""Keeping the rest of this process away from the files of the SQLite stores that it has open.

A process that closes any descriptor of a file loses all of its locks on that file. Another process then
takes the store for unused, and deletes its log with the latest commits in it. So a path that a user or a
model names is read through `open_file`, and is written only after `refuse`.
"""

import errno
import os
import threading
from pathlib import Path
from typing import BinaryIO
from weakref import WeakKeyDictionary

_COMPANIONS = ("-wal", "-shm", "-journal", "-memory.index", "-turn.index")

_stores: WeakKeyDictionary[object, Path] = WeakKeyDictionary()
_lock = threading.Lock()


class StoreFileError(PermissionError):
    """The path leads to a file of a store that this process has open."""

    def __init__(self, path: Path, store: Path) -> None:
        reason = f"It belongs to the store {store.name}, which is open. Use another file"
        super().__init__(errno.EACCES, reason, str(path))


def protect(holder: object, store: Path) -> None:
    """Guard the files of the store at this real path, until `release` or until `holder` is garbage."""
    with _lock:
        _stores[holder] = store


def release(holder: object) -> None:
    with _lock:
        _stores.pop(holder, None)


def owner(path: Path) -> Path | None:
    """The open store that has a file at this path, by any name or link, or that may create one there."""
    if status := _status(path):
        return _owner_of(status)
    wanted = Path(os.path.realpath(path).casefold())  # Many file systems ignore case.
    for store in _open_stores():
        if any(wanted.is_relative_to(f"{store}{ending}".casefold()) for ending in _COMPANIONS):
            return store
    return None


def refuse(path: Path) -> None:
    """Raise `StoreFileError` if the path is an open store's."""
    if store := owner(path):
        raise StoreFileError(path, store)


def open_file(path: Path) -> BinaryIO:
    """Open a file for reading. Raises `StoreFileError` if it is an open store's."""
    refuse(path)

    def opener(name: str, flags: int) -> int:
        descriptor = os.open(name, flags)
        # A link may have changed since the check. The descriptor is then left open, which keeps the locks.
        if store := _owner_of(os.fstat(descriptor)):
            raise StoreFileError(path, store)
        return descriptor

    return open(path, "rb", opener=opener)


def _owner_of(file: os.stat_result) -> Path | None:
    for store in _open_stores():
        statuses = (_status(f"{store}{ending}") for ending in ("", *_COMPANIONS))
        if any(status and os.path.samestat(status, file) for status in statuses):
            return store
    return None


def _open_stores() -> set[Path]:
    with _lock:
        return set(_stores.values())


def _status(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116
    except OSError:
        return None
