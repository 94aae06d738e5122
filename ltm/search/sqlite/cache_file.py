"""The cache file, which spares a new process from reading every vector. Deleting it loses nothing."""

import glob
import json
import os
import uuid
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def read(path: Path, accepts: Callable[[Any], bool]) -> list[bytearray] | None:
    """The parts, unless the file is missing or damaged, or its label is not accepted."""
    with suppress(OSError, ValueError, TypeError, OverflowError), path.open("rb") as file:
        label, sizes, checksum = json.loads(file.readline(4096))
        if accepts(label) and file.tell() + sum(map(abs, sizes)) == os.fstat(file.fileno()).st_size:
            parts = [bytearray(size) for size in sizes]
            for part in parts:
                file.readinto(part)
            return parts if _checksum(parts) == checksum else None
    return None


def write(
    path: Path, label: Any, parts: Sequence[bytes | bytearray], mode: int, valid: Callable[[], bool]
) -> None:
    """`valid` is asked once the draft exists: an erase that commits later will find it and remove it."""
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.draft")
    with suppress(OSError):
        _remove_drafts(path)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if not valid():
                    return
                file.write(json.dumps([label, list(map(len, parts)), _checksum(parts)]).encode() + b"\n")
                file.writelines(parts)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    _remove_drafts(path)
    path.unlink(missing_ok=True)


def _remove_drafts(path: Path) -> None:
    for draft in path.parent.glob(f"{glob.escape(path.name)}.*.draft"):
        draft.unlink(missing_ok=True)


def _checksum(parts: Sequence[bytes | bytearray]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum
