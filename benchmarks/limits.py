"""What each kind of input costs at a usual size, at ten times that, and at its limit.

    python -m benchmarks.limits [KIND ...]

Each job runs in a new process, after a run at the usual size that loads its code. The figures are its CPU
time and what it adds to the peak memory, and include making the input. The embedder needs no model.
"""

import contextlib
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from tests.release.inputs import KINDS


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def cost(name: str, size: int) -> str:
    kind = KINDS[name]
    for each in (kind.usual, size):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            started, before = time.process_time(), peak_mb()
            kind.job(each)
    return f"{time.process_time() - started:.2f} s, {peak_mb() - before:,.0f} MB"


def main() -> None:
    print("| input | usual size | cost | at ten times | at the limit |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in sys.argv[1:] or KINDS:
            kind = KINDS[name]
            print(f"| {name.replace('_', ' ')} | {kind.usual:,} |", end="")
            for size in (kind.usual, min(10 * kind.usual, kind.limit), kind.limit):
                print(f" {pool.submit(cost, name, size).result()} |", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
