"""Which memory each document is, so that a file keeps its id whatever comes or goes beside it."""

import hashlib
import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ltm import MemId
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.ids import MAX_NAME, clean_name, key_of
from ltm.limits import encodable
from ltm.memory import memories, names
from runtime.imports import AUTHOR, owned
from runtime.imports.documents import Document, Documents
from runtime.imports.files import FileReader


class ShelfEntry(NamedTuple):
    """The memory of a document, and where its file was at the last import, if that is known."""

    id: MemId
    source: str
    path: Path | None


def _decode(stored: str) -> ShelfEntry:
    id, source, path = json.loads(stored)
    return ShelfEntry(MemId.parse(id), source, Path(path))


_ENTRIES = KeyValue("document:", _decode, lambda entry: json.dumps([*map(str, entry)]), per_namespace=True)


class Shelf:
    """The documents that one owner has imported. Those that no file of this import claims stay on it."""

    def __init__(self, tx: Transaction, owner: str, reader: FileReader) -> None:
        self._tx, self._owner, self._reader = tx, owner, reader
        prefix = key_of(owned(owner, "x")).removesuffix("x")
        entries = {key: entry for key, entry in _ENTRIES.items(tx).items() if key.startswith(prefix)}
        self._erased: set[str] = set()
        # Release 0.1 kept no entries. Its documents are known by their meta, unless that was erased.
        for id, source in memories.sources_written_by(tx, prefix, AUTHOR):
            if key_of(id) in entries:
                continue
            if source is None:
                self._erased.add(key_of(id))
            elif id.name.casefold().startswith(_plain_name(source)[: MAX_NAME - 10].casefold()):
                entries[key_of(id)] = ShelfEntry(id, source, None)
        self._unclaimed: dict[str, list[ShelfEntry]] = defaultdict(list)
        for entry in sorted(entries.values(), key=lambda entry: len(entry.id.name)):
            self._unclaimed[_spelling(entry.source)].append(entry)

    def claim(self, documents: Sequence[Document]) -> list[MemId]:
        """The id of each document. Among files with one source, the place decides, and then the text."""
        ids: dict[int, MemId] = {}
        tests: list[Callable[[Document, ShelfEntry], bool]] = [_same_place, self._same_text, self._takes_over]
        for fits in tests:
            for number, document in enumerate(documents):
                entries = [] if number in ids else self._unclaimed[_spelling(document.source)]
                if entry := next((entry for entry in entries if fits(document, entry)), None):
                    entries.remove(entry)
                    ids[number] = entry.id
        wanted: dict[str, list[Document]] = defaultdict(list)
        for number, document in enumerate(documents):
            if number not in ids:
                ids[number] = next(id for id in self._ids_for(document.source) if self._is_free(id, wanted))
            wanted[key_of(ids[number])].append(document)
        for number, document in enumerate(documents):
            if len(wanted[key := key_of(ids[number])]) == 1:
                _ENTRIES.put(self._tx, key, ShelfEntry(ids[number], document.source, document.real_path))
            else:
                self._reader.skip(document.path, f"It may be the erased {ids[number]}. If not, rename it.")
        return [ids[number] for number in range(len(documents))]

    def left(self, documents: Documents) -> Iterator[MemId]:
        """The unclaimed memories whose files were in these folders, and are there no more."""
        empty = {_spelling(folder.name) for folder in documents.empty_folders}
        for source, entries in self._unclaimed.items():
            name, slash, inside = source.partition("/")
            folders = [folder for folder in documents.folders if _spelling(folder.name) == name]
            places = [folder / inside for folder in folders]
            unreadable = any(documents.unreadable & {place, *place.parents} for place in places)
            if slash and folders and name not in empty and not unreadable:
                yield from (entry.id for entry in entries if not _is_elsewhere(entry, folders))

    def has_folder(self, folder: Path) -> bool:
        return any(source.startswith(f"{_spelling(folder.name)}/") for source in self._unclaimed)

    def _same_text(self, document: Document, entry: ShelfEntry) -> bool:
        last = memories.last_written_by(self._tx, entry.id, AUTHOR)
        return last is not None and last.text in (document.text, document.whole)

    def _takes_over(self, document: Document, entry: ShelfEntry) -> bool:
        """A project may have moved or been copied, so a file in a new place is still the same document."""
        if entry.path and os.path.lexists(entry.path):
            self._reader.remark(
                document.path,
                f"It takes the place of {entry.path} as {entry.id}. To keep both, import them together.",
            )
        return True

    def _ids_for(self, source: str) -> Iterator[MemId]:
        name = _plain_name(source)
        while True:
            if len(name) < MAX_NAME:
                yield names.for_new(self._tx, owned(self._owner, name))
            name = f"{name[: MAX_NAME - 10]}-{hashlib.sha256(os.fsencode(name + source)).hexdigest()[:8]}"

    def _is_free(self, id: MemId, wanted: dict[str, list[Document]]) -> bool:
        """An erased memory goes to every file that may have been it, so that none brings its text back."""
        return key_of(id) in self._erased or not (key_of(id) in wanted or memories.exists(self._tx, id))


def _same_place(document: Document, entry: ShelfEntry) -> bool:
    return entry.path == document.real_path


def _is_elsewhere(entry: ShelfEntry, folders: list[Path]) -> bool:
    """Whether its file is in another folder of the same name, such as another swarm's."""
    path = entry.path
    return path is not None and not any(map(path.is_relative_to, folders)) and os.path.lexists(path)


def _plain_name(source: str) -> str:
    return clean_name(source.replace("/", ".").replace(" ", "_"))


def _spelling(source: str) -> str:
    """One form for a name, whose accents macOS may store apart from their letters."""
    return unicodedata.normalize("NFC", encodable(source))
