"""Finding and reading documents: the files that each become one memory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from brains.documents import BINARY, HTML, text_of
from ltm.limits import MAX_TEXT
from rom.text import Unreadable
from runtime.imports import front_matter
from runtime.imports.files import FileReader, read_bytes, require_file, unreadable
from runtime.imports.rows import CSV_SUFFIXES, JSON_SUFFIXES

MARKDOWN = (".md", ".markdown", ".mdx")
_PROSE = ".txt .text .rst .adoc .org .tex"
_CODE = (
    ".py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .css .scss .c .h .cc .cpp .cxx .hpp .cs .fs .go .rs "
    ".zig .java .kt .scala .clj .swift .m .dart .rb .php .pl .lua .r .jl .hs .ml .ex .exs .erl .sh .bash "
    ".zsh .ps1 .sql .proto .graphql"
)
_SUFFIXES = {*MARKDOWN, *HTML, *BINARY, *_PROSE.split(), *_CODE.split()}
"""What is read in a folder. Settings, such as .yaml and .toml, are not: they often hold secrets."""
_INSTALLED = ("node_modules", "__pycache__", "site-packages")


class Document(NamedTuple):
    """A file that was read. `source` is its path from the imported folder on, or else its name."""

    path: Path
    source: str
    text: str
    meta: dict[str, Any]
    whole: str
    """The text with its front matter, which is what release 0.1 stored."""

    @property
    def real_path(self) -> Path:
        return self.path.parent.resolve() / self.path.name


@dataclass
class Documents:
    """The documents of one import, and what is needed to tell which earlier ones have left their folders."""

    found: list[Document] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    unreadable: set[Path] = field(default_factory=set)

    def read(self, path: Path, reader: FileReader) -> None:
        """Add a file, or a folder's documents. In a folder, one that cannot be read is passed over."""
        if path.is_dir():
            self._read_folder(path, reader)
            return
        require_file(path)
        try:
            self._read_file(path, path.name, reader)
        except Unreadable as error:
            raise unreadable(path, error) from None

    def _read_folder(self, folder: Path, reader: FileReader) -> None:
        real, is_empty = folder.resolve(), True
        for file in self._walk(folder, reader):
            try:
                self._read_file(file, (real.name / file.relative_to(folder)).as_posix(), reader)
                is_empty = False
            except Unreadable as error:
                self.unreadable.add(real / file.relative_to(folder))
                reader.skip(file, str(error))
        (self.empty_folders if is_empty else self.folders).append(real)

    def _walk(self, folder: Path, reader: FileReader) -> Iterator[Path]:
        try:
            entries = [(entry, _reason_to_skip(entry)) for entry in sorted(folder.iterdir())]
        except OSError as error:
            self.unreadable.add(folder.resolve())
            reader.skip(folder, f"{error.strerror}.")
            return
        for entry, reason in entries:
            if reason:
                reader.skip(entry, reason)
            elif entry.is_dir():
                yield from self._walk(entry, reader)
            else:
                yield entry

    def _read_file(self, path: Path, source: str, reader: FileReader) -> None:
        remark = partial(reader.remark, path)
        whole = _trimmed(text_of(read_bytes(path), path.suffix, reader.encoding, remark))
        if len(whole) > MAX_TEXT:
            raise Unreadable(f"It has {len(whole):,} characters. Split or shorten it to {MAX_TEXT:,}.")
        if not whole:
            reader.skip(path, "no text.")
            return
        meta: dict[str, Any] = {}
        text = whole
        if path.suffix.lower() in MARKDOWN:
            try:
                meta, text = front_matter.split(whole)
            except ValueError as error:
                remark(f"Its front matter is not valid, so it was kept as text. {error}")
        if "source" in meta:
            meta["original_source"] = meta["source"]
        self.found.append(Document(path, source, _trimmed(text) or whole, meta | {"source": source}, whole))


def _reason_to_skip(entry: Path) -> str | None:
    if entry.name.startswith((".", "~$")):
        return "hidden."
    if entry.is_dir():
        if entry.is_symlink():
            return "a link to a folder, which is read only if you name it."
        installed = entry.name in _INSTALLED or os.path.lexists(entry / "pyvenv.cfg")
        return "installed packages." if installed else None
    if entry.suffix.lower() in CSV_SUFFIXES + JSON_SUFFIXES:
        return "a table, which is read only if you name it."
    if entry.suffix.lower() not in _SUFFIXES:
        return "not a known kind of document."
    return None if entry.is_file() else "not a file."


def _trimmed(text: str) -> str:
    return text.strip("\n").rstrip()
