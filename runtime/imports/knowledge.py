"""Bringing the store up to date with a config's `knowledge`, as a swarm starts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import structlog

from ltm import LTM
from ltm.store import entered, transactions_of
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
    by_namespace: dict[str | None, list[Knowledge]] = defaultdict(list)
    for entry in entries:
        by_namespace[entry.namespace].append(entry)
    imported = Imported()
    for namespace, own in by_namespace.items():
        for fate, items in vars(_import(entered(store, namespace), own)).items():
            getattr(imported, fate).extend(items)
    return imported


def _import(store: LTM, entries: Iterable[Knowledge]) -> Imported:
    job = MemoryImport()
    for path, encoding, _ in entries:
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
