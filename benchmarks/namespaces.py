"""Search within one of many namespaces, beside the same search of a store that has only the shared memories.

    python -m benchmarks.namespaces [--namespaces 10000] [--data FOLDER] [--stores FOLDER]

Each query goes to another namespace. The notes and their vectors are those of `benchmarks.speed`, so no time
goes to a model. Recall is that of a search by vector, against exact cosines over all that is in sight.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.speed import sentences
from benchmarks.speed.data import Data
from ltm import LTM, Hits, Memory
from ltm.records import Mode

SHARED, EACH, K = 10_000, 100, 10
SENTENCES, WARM_UP = 20_000, 50


def path_of(number: int) -> str:
    return f"tenant{number % 100}/customer{number}"


def notes_of(number: int) -> range:
    return range(SHARED + number * EACH, SHARED + (number + 1) * EACH)


def fill(store: LTM, data: Data, numbers: range) -> None:
    with store.batch() as batch:
        for note in data.notes(numbers.start, numbers.stop):
            batch.create(f"Ops:Notes:N{note.number - numbers.start}", note.text)


def opened(file: Path, data: Data, namespaces: int) -> LTM:
    """The store is kept, and a run that was cut short goes on filling it."""
    store = LTM(file, embedder=data, durability="relaxed")
    if not store.list(limit=1):
        fill(store, data, range(SHARED))
    for number in range(len(store.namespaces()), namespaces):
        fill(store.within(path_of(number)), data, notes_of(number))
    store.sync()
    return store


def timed(queries: list[str], search: Callable[[int, str], Hits[Memory]]) -> str:
    walls, cpus = [], []
    for number, query in enumerate(queries):
        wall, cpu = time.perf_counter(), time.process_time()
        hits = search(number, query)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        assert len(hits) == K and not hits.pending
    wall, cpu = (1000 * statistics.median(each[WARM_UP:]) for each in (walls, cpus))
    return f"{wall:.2f} ms ({cpu:.2f} of CPU)"


def recall(store: LTM, data: Data, asker: Callable[[int], int]) -> float:
    shared, found = data.encode([note.text for note in data.notes(0, SHARED)]), 0
    for number, query in enumerate(data.queries):
        own, vector = notes_of(asker(number)), data.encode([query])[0]
        private = data.encode([note.text for note in data.notes(own.start, own.stop)])
        tenth = np.sort(np.concatenate([shared @ vector, private @ vector]))[-K]
        hits = store.within(path_of(asker(number))).search(query, K, mode="vector")
        assert {hit.item.namespace for hit in hits} <= {None, path_of(asker(number))}
        found += int((data.encode([hit.item.text for hit in hits]) @ vector >= tenth - 1e-5).sum())
    return found / (K * len(data.queries))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.namespaces", description=__doc__)
    parser.add_argument("--namespaces", type=int, default=10_000)
    parser.add_argument("--data", type=Path, default=Path(f"build/bench/data/docstrings/{SENTENCES}"))
    parser.add_argument("--stores", type=Path, default=Path("build/bench/namespaces"))
    options = parser.parse_args()
    if not (options.data / "vectors.npy").exists():
        sentences.build(options.data, SENTENCES, None)
    data, count = Data(options.data), options.namespaces
    options.stores.mkdir(parents=True, exist_ok=True)

    def asker(number: int) -> int:
        return int(number * 7919 % count)

    def row(mode: Mode) -> str:
        alone = timed(data.queries, lambda _, query: plain.search(query, K, mode=mode))
        among = timed(
            data.queries, lambda n, query: many.within(path_of(asker(n))).search(query, K, mode=mode)
        )
        return f"| {mode} | {alone} | {among} |"

    with (
        opened(options.stores / "0.db", data, 0) as plain,
        opened(options.stores / f"{count}.db", data, count) as many,
    ):
        print(
            f"| median search | of {SHARED:,} memories | within one of {count:,} namespaces |\n|---|---|---|"
        )
        print(row("hybrid"), row("vector"), sep="\n")
        print(f"\nRecall@{K} within a namespace: {recall(many, data, asker):.3f}")


if __name__ == "__main__":
    main()
