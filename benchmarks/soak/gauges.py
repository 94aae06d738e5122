"""What the processes hold, and whether that is flat.

The first quarter of a run is for loading models and filling caches. The median of the last quarter is then
compared with that of the second. Each gauge has a fixed slack. Memory, which leaves out SQLite's page cache,
may also grow by what the vector index needs for the texts that were added in between. Nothing is allowed
for cycles, requests or time.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

MB = 2**20
SLACK = {"memory": 16 * MB, "objects": 6_000, "threads": 6, "handles": 10}
"""Of the objects, trio may keep 4,000 for time-outs that are over."""
BYTES_PER_TEXT = 1536
WAL_LIMIT = 128 * MB


@dataclass(frozen=True)
class Sample:
    """`held` is by process and gauge. `texts` counts what is searchable."""

    held: Mapping[tuple[str, str], int]
    texts: int
    wal: int


def sample(pids: Mapping[str, int], store: Path, texts: int) -> Sample:
    held = {}
    for name, pid in pids.items():
        process, inside = psutil.Process(pid), json.loads(store.with_name(f"{name}.held").read_text())
        held[name, "memory"] = process.memory_info().rss - inside["pages"]
        held[name, "objects"] = inside["objects"]
        held[name, "threads"] = process.num_threads()
        held[name, "handles"] = process.num_fds()
    return Sample(held, texts, Path(f"{store}-wal").stat().st_size)


def judge(samples: Sequence[Sample]) -> tuple[list[str], list[str]]:
    """The rows of a table, and the faults."""

    def quarters(read: Callable[[Sample], int]) -> list[float]:
        size = len(samples) / 4
        return [median(map(read, samples[int(n * size) : int((n + 1) * size)])) for n in range(4)]

    texts = quarters(lambda sample: sample.texts)
    rows, faults = [f"{'':16}{'median of each quarter':>32}{'growth':>8}{'allowed':>8}"], []
    for key in samples[0].held:
        medians, (process, gauge) = quarters(lambda sample, key=key: sample.held[key]), key
        growth, allowed, unit = medians[3] - medians[1], SLACK[gauge], 1
        if gauge == "memory":
            allowed, unit = allowed + BYTES_PER_TEXT * (texts[3] - texts[1]), MB
        name = f"{process} {'MB' if unit == MB else gauge}"
        rows.append(f"{name:16}" + "".join(f"{value / unit:8.0f}" for value in (*medians, growth, allowed)))
        if growth > allowed:
            faults.append(f"The {gauge} of brains {process} grew.")
    rows.append(f"{'texts':16}" + "".join(f"{value:8.0f}" for value in texts))
    rows.append(f"{'WAL MB':16}" + "".join(f"{size / MB:8.0f}" for size in quarters(lambda s: s.wal)))
    peak = max(sample.wal for sample in samples)
    rows.append(f"The WAL peaked at {peak / MB:.0f} MB, and may have {WAL_LIMIT // MB}.")
    if peak > WAL_LIMIT:
        faults.append("The WAL passed its bound.")
    return rows, faults
