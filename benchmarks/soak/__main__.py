"""A busy swarm with chat, customers, erasures, imports, searches, backups and the inspector, all at once.

    python -m benchmarks.soak [--minutes 20]

It fails on any error, on growth, on a WAL past its bound, on work that was lost or done twice, on text
that outlasts its erasure, and on a store that does not verify. After a failure its files are kept.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from benchmarks.soak import audit, gauges, team
from benchmarks.soak.crowd import FIRST_ROWS, Crowd
from benchmarks.soak.site import PATIENCE, Fault, Site
from tests.support.model_server import ModelServer

SAMPLES = 600


def soak(site: Site, crowd: Crowd, seconds: float) -> list[str]:
    """Keep the crowd at it until the time is up, or something fails. Returns the faults."""
    over, faults, samples = threading.Event(), [], []

    def repeat(habit: Callable[[], None], rest: float) -> None:
        try:
            habit()
            while not over.wait(rest):
                habit()
        except Exception as error:
            faults.append(f"{habit.__name__}: {error!r}")
            over.set()

    def measure() -> None:
        pids = {name: process.pid for name, process in site.residents.items()}
        samples.append(gauges.sample(pids, site.store, crowd.texts))

    habits = crowd.habits | {measure: seconds / SAMPLES}
    threads = [
        threading.Thread(target=repeat, args=h, name=h[0].__name__, daemon=True) for h in habits.items()
    ]
    for thread in threads:
        thread.start()
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not over.wait(min(left, 60)):
        print(dict(crowd.done), file=sys.stderr)
    over.set()
    timed = samples.copy()
    for thread in threads:
        thread.join(PATIENCE)
    if faults := faults + [f"{thread.name} is stuck." for thread in threads if thread.is_alive()]:
        raise Fault("\n".join(faults))
    audit.settle(site, crowd)
    rows, grown = gauges.judge(timed)
    print(*rows, sep="\n")
    return grown + audit.failed_attempts(site)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = parser.parse_args().minutes * 60
    site = Site(Path(tempfile.mkdtemp(prefix="soak-")))
    crowd, faults = Crowd(site), []
    try:
        with ModelServer(team.answer) as server:
            server.requests = server.headers = deque(maxlen=0)
            team.write_configs(site.folder, server.openai_url)
            try:
                crowd.import_files(FIRST_ROWS)
                site.open()
                faults += soak(site, crowd, seconds)
            finally:
                faults += site.close()
        faults += audit.faults(site, crowd)
        done = dict(crowd.done, customer=len(crowd.customers.served), erased=crowd.customers.erased)
        print(done, site.brains("store", "stats"), site.brains("store", "verify"), sep="\n", end="")
    except Fault as fault:
        faults.append(str(fault))
    if faults:
        print(*faults, f"The soak failed. Its files are in {site.folder}.", sep="\n")
        return 1
    shutil.rmtree(site.folder)
    print("The soak passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
