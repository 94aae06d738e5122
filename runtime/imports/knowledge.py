"""Bringing the store up to date with a config's `knowledge`, as a swarm starts."""

from collections.abc import Iterable
from dataclasses import replace

import structlog

from ltm import LTM
from ltm.store import transactions_of
from runtime.imports import OWNER
from runtime.imports.files import unwatched
from runtime.imports.memories import MemoryImport
from runtime.imports.notes import Imported
from runtime.imports.shelf import Shelf
from runtime.plan import Knowledge

log = structlog.get_logger("runtime")


def import_knowledge(store: LTM, entries: Iterable[Knowledge]) -> Imported:
    """Import what is new or changed, and retire what has left its folder.

    A folder that is now empty may just not be mounted, so the swarm goes on with what it had from there.
    """
    job = MemoryImport()
    for path, encoding in entries:
        job.documents.read(path, replace(job.reader, encoding=encoding))
    for folder in job.documents.empty_folders:
        if not transactions_of(store).own.read(lambda tx: Shelf(tx, OWNER, job.reader)).has_folder(folder):
            raise job.no_documents(folder)
        job.reader.remark(folder, "It has no documents now. Those that it had are kept.")
    imported = job.store(store, unwatched, retire=True)
    for line in job.reader.report():
        log.warning("knowledge", detail=line)
    if imported.left:
        log.warning(
            "documents left their folder, and are no longer recalled", ids=" ".join(map(str, imported.left))
        )
    return imported
