"""Tables and documents as memories: `brains mem import`, and a config's `knowledge`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ltm import LTM, MemId
from ltm.db.database import Transaction
from ltm.memory import names
from ltm.records import Progress
from ltm.store import transactions_of
from runtime.errors import UsageError
from runtime.imports import OWNER, notes, owned
from runtime.imports.documents import Document, Documents
from runtime.imports.files import FileReader
from runtime.imports.notes import Imported, Note
from runtime.imports.rows import CSV_SUFFIXES, JSON_SUFFIXES, Columns
from runtime.imports.shelf import Shelf
from runtime.imports.tables import read_table


@dataclass
class MemoryImport:
    """One import. All is read before anything is stored, so that a bad file leaves no trace."""

    owner: str = OWNER
    reader: FileReader = field(default_factory=FileReader)
    rows: list[Note] = field(default_factory=list)
    documents: Documents = field(default_factory=Documents)

    def read(self, paths: Sequence[Path], columns: Columns) -> None:
        """Take a note from each row of a JSON or CSV file, and a document from any other file."""
        owned(self.owner, "Checked")
        for path in paths:
            if path.suffix.lower() == ".zip" and path.is_file():
                raise UsageError(
                    f"{path} is an archive. Unpack it, or for chats use `brains timeline import`."
                )
            if path.suffix.lower() in JSON_SUFFIXES + CSV_SUFFIXES and not path.is_dir():
                self.rows += read_table(path, self.owner, self.reader, columns)
            else:
                self.documents.read(path, self.reader)
        if self.documents.empty_folders:
            raise self.no_documents(self.documents.empty_folders[0])

    def store(self, store: LTM, progress: Progress, *, retire: bool = False) -> Imported:
        """Write all in one commit, or nothing. With `retire`, hide the documents that left their folders."""
        rows = notes.distinct(self.rows)
        found = list({(each.source, each.real_path): each for each in self.documents.found}.values())

        def write(tx: Transaction) -> Imported:
            imported = Imported(skipped=self.reader.skipped)
            for done, note in enumerate(rows, 1):
                notes.store_note(tx, note._replace(id=names.for_new(tx, note.id)), imported)
                progress(done, len(rows) + len(found))
            if not (found or self.documents.folders):
                return imported
            shelf = Shelf(tx, self.owner, self.reader)
            for done, note in enumerate(map(_note, found, shelf.claim(found)), len(rows) + 1):
                notes.store_note(tx, note, imported)
                progress(done, len(rows) + len(found))
            imported.left = [id for id in shelf.left(self.documents) if notes.is_kept_by_import(tx, id)]
            for id in imported.left if retire else ():
                notes.retire(tx, id)
            return imported

        return transactions_of(store).own.write_alone(write)

    def no_documents(self, folder: Path) -> UsageError:
        kinds = "Markdown, text, PDF, Word, HTML or source files"
        return UsageError(
            "\n".join([f"The folder {folder} has no documents: {kinds}.", *self.reader.report()])
        )


def _note(document: Document, id: MemId) -> Note:
    released_as = (document.whole, {"source": document.source})
    return Note(str(document.path), id, document.text, document.meta, released_as)
