"""What the processes hold, and whether that is flat.

The first quarter of a run is for loading models and filling caches. The last quarter is then compared with
the second: by their medians, or for objects, which a request in hand holds by the thousand, by their least.
Each gauge has a fixed slack. Memory may also grow by what the vector index needs for the texts that were
added in between. Nothing is allowed for cycles, requests or time.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

MB = 2**20
SLACK = {"heap": 8 * MB, "resident": 128 * MB, "objects": 6_000, "threads": 6, "handles": 10}
"""Of the objects, trio may keep 4,000 for time-outs that are over. `resident` includes what was freed."""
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
        held[name, "heap"] = inside["heap"]
        held[name, "resident"] = process.memory_info().rss
        held[name, "objects"] = inside["objects"]
        held[name, "threads"] = process.num_threads()
        held[name, "handles"] = process.num_fds()
    return Sample(held, texts, Path(f"{store}-wal").stat().st_size)


def judge(samples: Sequence[Sample]) -> tuple[list[str], list[str]]:
    """The rows of a table, and the faults."""

    def quarters(read: Callable[[Sample], int], of: Callable[..., float] = median) -> list[float]:
        size = len(samples) / 4
        return [of(map(read, samples[int(n * size) : int((n + 1) * size)])) for n in range(4)]

    texts = quarters(lambda sample: sample.texts)
    rows, faults = [f"{'':16}{'each quarter':>32}{'growth':>8}{'allowed':>8}"], []
    for key in samples[0].held:
        process, gauge = key
        levels = quarters(lambda sample, key=key: sample.held[key], min if gauge == "objects" else median)
        growth, allowed, unit = levels[3] - levels[1], SLACK[gauge], 1
        if gauge in ("heap", "resident"):
            allowed, unit = allowed + BYTES_PER_TEXT * (texts[3] - texts[1]), MB
        name = f"{process} {gauge}"
        rows.append(f"{name:16}" + "".join(f"{value / unit:8.0f}" for value in (*levels, growth, allowed)))
        if growth > allowed:
            faults.append(f"The {gauge} of brains {process} grew.")
    rows.append(f"{'texts':16}" + "".join(f"{value:8.0f}" for value in texts))
    rows.append(f"{'WAL MB':16}" + "".join(f"{size / MB:8.0f}" for size in quarters(lambda s: s.wal)))
    peak = max(sample.wal for sample in samples)
    rows.append(f"The WAL peaked at {peak / MB:.0f} MB, and may have {WAL_LIMIT // MB}.")
    if peak > WAL_LIMIT:
        faults.append("The WAL passed its bound.")
    return rows, faults
