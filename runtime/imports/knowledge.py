"""Documents as memories: one for each Markdown or text file."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import structlog

from ltm import LTM
from ltm.ids import MAX_NAME, clean_name, fold
from runtime.errors import UsageError
from runtime.imports import OWNER
from runtime.imports.files import Reader, unwatched
from runtime.imports.notes import Imported, Note, owned, store_notes
from runtime.plan import Knowledge

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")


def import_knowledge(store: LTM, entries: Iterable[Knowledge]) -> Imported:
    """What a config's `knowledge` names: files, and the documents in folders."""
    notes: list[Note] = []
    taken: dict[str, Path] = {}
    for path, encoding in entries:
        notes += read_documents([path], OWNER, reader := Reader(encoding), taken)
        for remark in reader.remarks:
            structlog.get_logger("runtime").warning("knowledge", detail=remark)
    return store_notes(store, notes, unwatched)


def read_documents(paths: Iterable[Path], owner: str, reader: Reader, taken: dict[str, Path]) -> list[Note]:
    """`docs/setup.md` is named docs.setup.md when its folder is imported, and setup.md when it alone is."""
    notes: list[Note] = []
    for file, source in (document for path in paths for document in _documents(path)):
        name = clean_name(source.replace("/", ".").replace(" ", "_"))
        while taken.setdefault(fold(name), file.resolve()) != file.resolve() or len(name) == MAX_NAME:
            digest = hashlib.sha256(os.fsencode(name + source)).hexdigest()
            name = f"{name[: MAX_NAME - 10]}-{digest[:8]}"
        if text := reader.text(file).strip("\n").rstrip():
            notes.append(Note(str(file), owned(owner, name), text, {"source": source}))
    return notes


def _documents(path: Path) -> Iterator[tuple[Path, str]]:
    if not path.is_dir():
        yield path, path.name
        return
    files = sorted(_walk(path))
    if not files:
        raise UsageError(f"The folder {path} has no documents. They end in {', '.join(SUFFIXES)}.")
    for file in files:
        yield file, (path.resolve().name / file.relative_to(path)).as_posix()


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden entries are passed over, and so are links to folders, which may loop."""
    for entry in folder.iterdir():
        if entry.name.startswith((".", "~$")):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)
        elif entry.suffix.lower() in SUFFIXES and entry.is_file():
            yield entry
