"""How long the inspector takes to find cycles among many.

    python -m benchmarks.finding_cycles [CYCLES [STORE]]

The cycles are written straight into a new store. Each has a message, an answer and three steps of 600 bytes.
"""

import statistics
import sys
import tempfile
import time
from functools import partial
from typing import Any

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.db.database import Transaction
from ltm.execution import cycles, inbox
from ltm.store import database_of
from ltm.timeline import blocks
from runtime.server.api.inspector_cycles import CycleQuery, list_exchanges

BRAINS, BATCH, ROUNDS = 200, 1000, 5
ANSWER = (
    "It left our warehouse yesterday, and should reach you on Thursday. You will get a text that morning."
)

SEARCHES: dict[str, dict[str, Any]] = {
    "the first page": {},
    "the last page": {"after": 0},
    "one brain": {"brain": "support:triage17"},
    "a state that no cycle has": {"state": "dead"},
    "a time before any cycle": {"until": "1 year ago"},
    "a common word": {"query": "warehouse"},
    "a word that one cycle has": {"query": "ord-000007"},
    "a Cyrillic word that none has": {"query": "посылка"},
}


def fill(tx: Transaction, first: int) -> None:
    for number in range(first, first + BATCH):
        brain, thread = f"Support:Triage{number % BRAINS + 1}", f"order-{number // 5}"
        message = blocks.append(tx, thread, "user", f"Where is ORD-{number:06}?", "user", recipient=brain)
        cycle = cycles.begin(tx, "", brain, message.id, inbox.OUTSIDE, state="done").id
        for step in range(1, 4):
            blocks.append(tx, None, brain, "step", "system", cycle=cycle, step=step, data="x" * 600)
        blocks.append(tx, thread, brain, ANSWER, "assistant", recipient="user", cycle=cycle, step=4)


def main(count: int, location: str) -> None:
    with LTM(location, embedder=WordEmbedder()) as store:
        for first in range(0, count, BATCH):
            database_of(store).write(partial(fill, first=first))
        for name, asked in SEARCHES.items():
            times = []
            for _ in range(ROUNDS):
                started = time.perf_counter()
                found = list_exchanges(store, CycleQuery(limit=40, **asked))
                times.append(time.perf_counter() - started)
            print(f"{name:32}{statistics.median(times) * 1000:7.0f} ms, {len(found.items)} found")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(
            int(sys.argv[1]) if sys.argv[1:] else 100_000,
            sys.argv[2] if sys.argv[2:] else f"{folder}/cycles.db",
        )
