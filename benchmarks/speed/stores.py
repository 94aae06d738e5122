"""The trials of a store. The same code times and checks every contestant."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median
from time import perf_counter
from typing import Protocol

import numpy as np

from benchmarks.speed.data import OWNERS, Note, owner
from benchmarks.speed.job import Figures, Job, expect, peak_megabytes

K = 10
BATCH = 5_000
WARM_UP = 10

Search = Callable[[int, str], list[int]]
"""From a query's number and text to the numbers of the notes found."""


class Store(Protocol):
    def write(self, note: Note) -> None: ...

    def load(self, notes: Sequence[Note]) -> None: ...

    def settle(self) -> None:
        """Return once all that was written is searchable."""

    def search(self, query: str, owner: str | None) -> list[int]:
        """By vector."""

    def count(self) -> int: ...

    def close(self) -> None: ...


Opener = Callable[[Job, Path], Store]


def trials_of(opener: Opener) -> dict[str, Callable[[Job], Figures]]:
    return {
        "writes": partial(writes, opener),
        "bulk": partial(bulk, opener),
        "vector": partial(vector, opener),
        "filtered": partial(vector, opener, filtered=True),
    }


def writes(opener: Opener, job: Job) -> Figures:
    """The first note, and a search for it, go before the clock: they pay for lazy imports."""
    first, *notes = job.data.notes(0, job.sizes.writes + 1)
    with closing(opener(job, job.empty_folder())) as store:
        store.write(first)
        store.search(first.text, None)
        started = perf_counter()
        for note in notes:
            store.write(note)
        store.settle()
        seconds = perf_counter() - started
        expect("the last note is found", notes[-1].number in store.search(notes[-1].text, None), True)
        expect("notes stored", store.count(), len(notes) + 1)
    return {"rate": len(notes) / seconds}


def bulk(opener: Opener, job: Job, name: str = "base", scale: int = 1) -> Figures:
    """Leaves the store for the searches."""
    count = job.sizes.memories * scale
    with closing(opener(job, job.empty_folder(name))) as store:
        started = perf_counter()
        for notes in job.data.batches(0, count, BATCH):
            store.load(notes)
        store.settle()
        figures = {"rate": count / (perf_counter() - started), "megabytes": peak_megabytes()}
        found = (note.number in store.search(note.text, None) for note in notes[-3:])
        expect("one of the last notes is found", any(found), True)
        expect("notes stored", store.count(), count)
    return figures


def vector(opener: Opener, job: Job, filtered: bool = False, name: str = "base", scale: int = 1) -> Figures:
    with closing(opener(job, job.folder(name))) as store:
        figures, answers = ask(job, lambda n, query: store.search(query, owner(n) if filtered else None))
    return figures | {"recall": recall(job, answers, job.sizes.memories * scale, filtered)}


def ask(job: Job, search: Search) -> tuple[Figures, list[list[int]]]:
    """Time each query once. A slow store stops early, after `seconds` and at least 20 queries."""
    queries = job.data.queries
    for number, query in enumerate(queries[-WARM_UP:]):
        search(number, query)
    answers, times = [], []
    for number, query in enumerate(queries[:-WARM_UP]):
        started = perf_counter()
        answers.append(search(number, query))
        times.append(perf_counter() - started)
        expect("different hits", len(set(answers[-1])), K)
        if number >= 19 and sum(times) > job.sizes.seconds:
            break
    figures = {"ms": median(times) * 1e3, "p95_ms": float(np.percentile(times, 95)) * 1e3}
    return figures | {"queries": len(times), "megabytes": peak_megabytes()}, answers


def recall(job: Job, answers: list[list[int]], count: int, filtered: bool = False) -> float:
    """The share of hits that are as close as the exact tenth nearest."""
    shares = []
    for number, cosines in enumerate(job.data.cosines(job.data.queries[: len(answers)], count)):
        if filtered:
            expect("owners of the hits", set(map(owner, answers[number])), {owner(number)})
        allowed = cosines[number % OWNERS :: OWNERS] if filtered else cosines
        shares.append(np.mean(cosines[answers[number]] >= np.partition(allowed, -K)[-K] - 1e-6))
    return fmean(shares)
