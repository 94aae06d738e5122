"""The files of an export, which may be a zip archive or the folder that it was unpacked to."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ltm.db import store_files
from runtime.imports.files import MAX_BYTES, TOO_LARGE, FileReader, unreadable

MAX_UNPACKED = 4 * MAX_BYTES
"""What the files that are read from one archive may add up to."""

Bundle = dict[Path, Callable[[], str]]
"""A function that gives the text of each file, in the order of their paths."""


@contextmanager
def open_bundle(path: Path, reader: FileReader) -> Iterator[Bundle]:
    if path.is_dir():
        walk = os.walk(path, onerror=lambda error: reader.skip(error.filename, f"{error.strerror}."))
        files = sorted(Path(folder, name) for folder, _, names in walk for name in names)
        yield {file: partial(reader.text, file) for file in files}
        return
    with store_files.open_file(path) as file:
        with _explained(path):
            archive = zipfile.ZipFile(file)
        unpacked = 0

        def text(place: Path, member: zipfile.ZipInfo) -> str:
            nonlocal unpacked
            if member.file_size > MAX_BYTES:
                raise unreadable(place, TOO_LARGE)
            if (unpacked := unpacked + member.file_size) > MAX_UNPACKED:
                raise unreadable(path, f"It holds over {MAX_UNPACKED // 10**9} GB of chats. Unpack it first.")
            with _explained(path), archive.open(member) as packed:
                data = packed.read(member.file_size + 1)
            return reader.decoded(place, data)

        members = {
            path / member.filename.lstrip("/"): member for member in archive.infolist() if not member.is_dir()
        }
        yield {place: partial(text, place, members[place]) for place in sorted(members)}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # zipfile lets the errors of each decompressor through.
        raise unreadable(
            path, "It is damaged, has a password, or is not a zip file. Download it again."
        ) from None
