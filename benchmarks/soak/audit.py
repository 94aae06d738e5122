"""Was everything that the crowd asked for done, and done once?"""

import re
import time
from collections import Counter
from collections.abc import Iterable

from benchmarks.soak.crowd import Crowd
from benchmarks.soak.site import PATIENCE, Fault, Site
from benchmarks.soak.team import CODE, COUNT, REFUNDS
from ltm import LTM, Memory


def settle(site: Site, crowd: Crowd) -> None:
    """Wait until the swarm has no work, and the stream has told of all of it."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        status = site.api("GET", "/status")
        if status["dead"]:
            raise Fault(f"There are dead letters: {failed_attempts(site)}")
        if all(brain["state"] == "idle" for brain in status["brains"]):
            latest = site.api("GET", "/timeline", limit=1)["items"][0]["commit"]
            while crowd.followed < latest:
                crowd.follow()
            return
        time.sleep(0.2)
    raise Fault("The swarm did not come to rest.")


def faults(site: Site, crowd: Crowd) -> list[str]:
    jobs, lockers = ([text for text in crowd.sent if text.startswith(kind)] for kind in ("Job", "Locker"))
    shelves = range(crowd.done["row"])
    served, kept = crowd.customers.served, crowd.customers.served[crowd.customers.erased :]
    files = b"".join(file.read_bytes() for file in site.folder.glob(f"{site.store.name}*") if file.is_file())
    with LTM(site.store) as store:
        blocks = [block for block in store.timeline.list() if block.namespace is None]
        versions = [entry for entry in store.log() if isinstance(entry, Memory) and entry.namespace is None]
        seen = [("block", block.id) for block in blocks if block.commit <= crowd.followed]
        seen += [("version", str(memory.id)) for memory in versions if memory.commit <= crowd.followed]

        def written(start: str) -> list[str]:
            return [memory.text for memory in versions if memory.text.startswith(start)]

        comparisons = {
            "counts": ([m.text for m in store.history(COUNT)], map(str, range(len(jobs) + 1))),
            "replies": ([b.text for b in blocks if b.recipient == "user"], crowd.sent + jobs),
            "filed jobs": (written("Job"), jobs),
            "facts from the chat": (written("Locker"), lockers),
            "imported rows": ([int(text.split()[1]) for text in written("Shelf")], shelves),
            "imported turns": ([int(b.text.split()[1]) for b in blocks if b.speaker == "Bo"], shelves),
            "streamed records": (crowd.streamed.elements(), seen),
            "refunds": (
                map(int, (site.folder / REFUNDS).read_text().split()),
                [customer.order for customer in served if customer.approved],
            ),
            "codes in the store's files": (
                set(re.findall(CODE, files.decode("latin-1"))),
                [customer.code for customer in kept],
            ),
        }
    return [fault for name, sides in comparisons.items() if (fault := _difference(name, *sides))]


def failed_attempts(site: Site) -> list[str]:
    """A failure that a retry got past shows nowhere but in its cycle."""
    failed, page = [], site.api("GET", "/cycles", limit=1000)
    while True:
        failed += [
            f"Cycle {c['id']} failed: {c['error']}" for c in page["items"] if c["error"] or c["attempts"]
        ]
        if page["next"] is None:
            return failed[:10]
        page = site.api("GET", "/cycles", limit=1000, before=page["next"])


def _difference(name: str, found: Iterable[object], expected: Iterable[object]) -> str | None:
    found, expected = Counter(found), Counter(expected)
    if found == expected:
        return None
    lost, extra = expected - found, found - expected
    return f"Of the {name}, {lost.total()} are lost and {extra.total()} extra: {[*lost][:3]}, {[*extra][:3]}."
