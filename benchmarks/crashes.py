"""Kill a swarm of eight brains with SIGKILL, over and over, and check that it did everything once.

python -m benchmarks.crashes [--kills 200] [--seed 1]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from tests.support.crashing import COUNT, LINKS, Chain

BACKLOG = 12


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, cut_off = random.Random(arguments.seed), []
    with tempfile.TemporaryDirectory() as folder, Chain(folder, str(Path(folder, "chain.db"))) as chain:
        for kill in range(1, arguments.kills + 1):
            chain.feed(BACKLOG)
            cut_off.append(chain.kill_at_work(chance))
            print(f"kill {kill}: {cut_off[-1]} cycles cut off", file=sys.stderr)
        chain.finish()
        print(
            f"{len(cut_off)} kills, {sum(map(bool, cut_off))} inside a cycle; {sum(cut_off)} cycles cut off"
        )
        print(f"count {chain.store.get(COUNT).text}, expected {LINKS * chain.sent}")
        print(f"{len(chain.server.requests)} requests, {len(chain.repeated)} after their reply was committed")
        faults = chain.faults()
    print("\n".join(faults) or "Every message was handled once.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
