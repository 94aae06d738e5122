"""The long run of the replay's property test: `python -m benchmarks.replay FIRST_SEED LAST_SEED`.

It uses PostgreSQL when it is run by `python -m tests.support.postgres`.
"""

import os
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests.support import postgres
from tests.support.programs import faults


def main(first: int, last: int) -> bool:
    failed, server = 0, os.environ.get(postgres.VARIABLE)
    for seed in range(first, last + 1):
        with (
            tempfile.TemporaryDirectory() as folder,
            postgres.new_schema(server) if server else nullcontext(str(Path(folder, "s.db"))) as location,
        ):
            if found := faults(seed, location, folder):
                failed += 1
                print(f"Seed {seed}: {'; '.join(found)}", flush=True)
    print(f"{last + 1 - first - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
