"""Kill the two workers of a support desk with SIGKILL, over and over, around the approval of refunds.

    python -m benchmarks.approvals [--kills 200] [--seed 1] [--postgres]

With --postgres it starts a server of its own, so PostgreSQL and pgvector must be on the PATH.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.support.postgres import Server
from tests.support.refunds import Desk


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        location = stack.enter_context(Server()).url if options.postgres else str(Path(folder, "desk.db"))
        desk = stack.enter_context(Desk(folder, location))
        for _ in range(options.kills):
            desk.kill_at_work(chance)
        desk.finish()
        verdicts, faults = Counter(desk.decided.values()), desk.faults()
        interrupted = desk.interrupted()
    before, after = desk.cut_off["before"], desk.cut_off["after"]
    print(f"{options.kills} kills cut off {before} cycles before their decision, and {after} after it.")
    print(f"{desk.orders} refunds: {verdicts['approved']} approved, and {verdicts['denied']} denied.")
    print(f"{interrupted} approved calls were cut off, and reported as interrupted.")
    print("\n".join(faults) or "None ran twice or unapproved, and every decided one was answered once.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
