"""Several worker processes on one PostgreSQL store: what a cycle costs, and what faults do.

    python -m benchmarks.workers cost [--messages 2000]
    python -m benchmarks.workers faults [--messages 10000]

It starts a server of its own, so PostgreSQL and pgvector must be on the PATH. CPU times need Linux.
"""

import argparse
import os
import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ltm import LTM
from tests.support import fleet
from tests.support.postgres import Server, new_schema


def cpu_seconds(server: Server) -> float:
    """Of all the server's processes, including those that have ended."""
    pid, ticks = server.pid, 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            if pid in (int(file.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def measure(server: Server, workers: int, messages: int) -> str:
    """Each cycle stores a memory and replies. Message, memory and reply are all indexed for search."""
    rng = random.Random(0)
    texts = [" ".join(f"w{int(rng.paretovariate(0.3)) % 5000}" for _ in range(12)) for _ in range(messages)]
    with (
        new_schema(server.url) as url,
        LTM(url, embedder=fleet.EMBEDDER) as store,
        fleet.fleet(url, workers, fleet.note) as processes,
    ):
        before, started = cpu_seconds(server), time.monotonic()
        fleet.post(store, texts)
        fleet.until(lambda: fleet.done(store) == messages, messages, pause=0.5)
        store.sync()
        seconds, cpu = time.monotonic() - started, cpu_seconds(server) - before
        reports = [fleet.finish(process) for process in processes]
    trips, own = (sum(report[name] for report in reports) / messages for name in ("round_trips", "cpu"))
    shares = " ".join(f"{report['cycles'] / messages:.0%}" for report in reports)
    costs = f"{cpu / messages * 1000:11.1f}{own * 1000:11.1f}{trips:13.1f}"
    return f"{workers:7}{costs}{messages / seconds:10.0f}  {shares}"


def cost(server: Server, messages: int) -> bool:
    print("For each cycle:\nworkers  server ms  worker ms  round trips  cycles/s  shares")
    for workers in (1, 2, 4):
        print(measure(server, workers, messages), flush=True)
    return True


def faults(server: Server, messages: int) -> bool:
    count, answered, problems = fleet.endure(server, server.url, messages, lease=5)
    times = Counter(answered)
    once = sum(times[str(number)] == 1 for number in range(messages))
    print(f"{messages:,} messages: the count is {count:,}, and {once:,} were answered exactly once.")
    print("\n".join(problems) or "The store is sound.")
    return count == once == len(answered) == messages and not problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["cost", "faults"])
    parser.add_argument("--messages", type=int)
    options = parser.parse_args()
    run, messages = {"cost": (cost, 2000), "faults": (faults, 10_000)}[options.what]
    with Server(durable=True) as server:
        raise SystemExit(not run(server, options.messages or messages))


if __name__ == "__main__":
    main()
