"""The LTM and the command line."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.speed import stores
from benchmarks.speed.data import Note, owner
from benchmarks.speed.job import Figures, Job, expect
from benchmarks.speed.stores import BATCH, K
from ltm import LTM, Hits, Memory

FILE = "store.db"
VERSIONS = 10
COMMAND = Path(sys.executable).with_name("brains")


class Brains:
    def __init__(self, job: Job, folder: Path) -> None:
        self._store = LTM(folder / FILE, embedder=job.data)

    def write(self, note: Note) -> None:
        self._store.create(id_of(note.number), note.text)

    def load(self, notes: Sequence[Note]) -> None:
        load(self._store, notes)

    def settle(self) -> None:
        self._store.sync()

    def search(self, query: str, owner: str | None) -> list[int]:
        return numbers(self._store.search(query, K, agent=owner, mode="vector"))

    def count(self) -> int:
        return count(self._store)

    def close(self) -> None:
        self._store.close()


def id_of(number: int) -> str:
    return f"{owner(number)}:Notes:N{number}"


def numbers(hits: Hits[Memory]) -> list[int]:
    expect("texts not yet embedded", hits.pending, 0)
    return [int(hit.item.id.name[1:]) for hit in hits]


def load(store: LTM, notes: Sequence[Note]) -> None:
    with store.batch() as batch:
        for note in notes:
            batch.create(id_of(note.number), note.text)


def count(store: LTM) -> int:
    total, after = 0, None
    while page := store.list(after=after, limit=10 * BATCH):
        total, after = total + len(page), page[-1].id
    return total


def hybrid(job: Job, name: str = "base") -> Figures:
    with LTM(job.folder(name) / FILE, embedder=job.data) as store:
        return stores.ask(job, lambda _, query: numbers(store.search(query, K)))[0]


def revise(job: Job) -> Figures:
    """Build a store in which every memory has ten versions."""
    size = job.sizes.memories
    with LTM(job.empty_folder("versions") / FILE, embedder=job.data) as store:
        started = perf_counter()
        for notes in job.data.batches(0, size, BATCH):
            load(store, notes)
        for notes in job.data.batches(size, VERSIONS * size, min(BATCH, size)):
            with store.batch() as batch:
                for note in notes:
                    batch.update(id_of(note.number % size), note.text)
        store.sync()
        seconds = perf_counter() - started
        expect("versions", len(store.history(id_of(size - 1))), VERSIONS)
    return {"rate": VERSIONS * size / seconds}


def versioned(job: Job, version_for: Callable[[int], int]) -> Figures:
    """Search as of the moment at which every memory had the version that goes with the query's number."""
    with LTM(job.folder("versions") / FILE, embedder=job.data) as store:
        moments = [memory.committed_at for memory in store.history(id_of(job.sizes.memories - 1))]

        def search(number: int, query: str) -> list[int]:
            version = version_for(number)
            hits = store.search(query, K, as_of=None if version == VERSIONS else moments[version - 1])
            expect("versions found", {hit.item.id.version for hit in hits}, {version})
            return numbers(hits)

        return stores.ask(job, search)[0]


def cold(job: Job) -> Figures:
    query, file = job.data.queries[0], job.folder("base") / FILE
    started = perf_counter()
    output = subprocess.check_output([COMMAND, "mem", "search", query, "--json", "--store", file])
    seconds = perf_counter() - started
    hits = json.loads(output)["hits"]
    expect("hits", len(hits), K)
    expect("the model took part", any(hit["why"].get("meaning") for hit in hits), True)
    return {"seconds": seconds}


def embedding(job: Job) -> Figures:
    """The public API embeds only what it stores, so this includes writing and indexing."""
    first, *notes = job.data.notes(0, job.sizes.texts + 1)
    with LTM(job.empty_folder() / FILE) as store:
        load(store, [first])
        store.sync()
        started = perf_counter()
        load(store, notes)
        store.sync()
        seconds = perf_counter() - started
        expect("nearest", numbers(store.search(notes[-1].text, 1, mode="vector")), [notes[-1].number])
    return {"rate": len(notes) / seconds}


def imports(job: Job) -> Figures:
    command = [sys.executable, "-X", "importtime", str(COMMAND), "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = set(re.findall(r"\| +(\w+)", log))
    expect("the log names our own package", "runtime" in modules, True)
    return {"heavy": len(modules & {"torch", "faiss"})}


TRIALS = stores.trials_of(Brains) | {
    "hybrid": hybrid,
    "bulk-large": partial(stores.bulk, Brains, name="large", scale=10),
    "hybrid-large": partial(hybrid, name="large"),
    "vector-large": partial(stores.vector, Brains, name="large", scale=10),
    "revise": revise,
    "latest": partial(versioned, version_for=lambda number: VERSIONS),
    "as-of": partial(versioned, version_for=lambda number: 1 + number % (VERSIONS - 1)),
    "cold": cold,
    "embedding": embedding,
    "imports": imports,
}
