"""What replaying one cycle costs in a store of 1,000 cycles, and in one of 100,000.

    python -m benchmarks.what_if [--cycles 100000] [--rounds 30] [--folder DIR]

Each store is filled by a real run. Every cycle reads a memory and answers, and one in ten adds a memory. The
cycle that is replayed is an LLM brain's, from the middle of that run: it recalls, searches, writes and says.
Its model is scripted. Figures are milliseconds of this process's CPU, with the store open: the median of the
rounds, which alternate between the stores. With --folder, the stores are kept there for the next time.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import trio

from brains import Cycle
from brains.models import Request, ToolCall
from brains.testing import ScriptedModel
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.store import database_of
from runtime import Swarm
from tests.support.swarms import brain_of, swarm_of

SMALL = 1_000
PRICE = "Ops:Buyer:Price"
CASES: dict[str, tuple[str, dict[str, Any], bool]] = {
    "unchanged": ("", {}, False),
    "new instructions": ("Be brief.", {}, False),
    "a memory assumed": ("", {"assume": {PRICE: "Steel costs 90."}}, True),
}
"""For each, the instructions, the arguments of `replay`, and whether the cycle should change."""


async def work(cycle: Cycle) -> None:
    price = await cycle.memory.get(PRICE)
    if cycle.id % 10 == 0:
        await cycle.memory.create(
            f"Order{cycle.id}", f"Order {cycle.id} is for {cycle.id % 97} tons of steel."
        )
    await cycle.say(price.text)


def answer(request: Request) -> str | ToolCall:
    results = [turn.text for turn in request.turns if turn.role == "tool"]
    if not results:
        return ToolCall("search", {"query": "steel costs"})
    quote = "A ton is 900." if "costs 900" in results[0] else "A ton is 90."
    return ToolCall("remember", {"name": "Quote", "text": quote}) if len(results) == 1 else quote


def swarm_at(path: Path, instructions: str = "") -> Swarm:
    brains = {"Hand": {"class": brain_of(work), "replicas": 100}, "Rep": {"instructions": instructions}}
    swarm: Swarm = swarm_of(path, brains, model=ScriptedModel(answer))
    return swarm


def fill(path: Path, cycles: int) -> None:
    def post(tx: Transaction) -> None:
        for _ in range(cycles // 2):
            inbox.post(tx, "Ops:Hand", "Go.")

    with swarm_at(path) as swarm:
        swarm.store.create(PRICE, "Steel costs 900.")
        for half in range(2):
            database_of(swarm.store).write(post)
            assert trio.run(swarm.run).ok
            swarm.store.sync()
            if not half:
                swarm.send("Ops:Rep", "What does steel cost?")
                assert trio.run(swarm.run).ok
        swarm.store.update(PRICE, "Steel costs 95.")
        swarm.store.sync()


def cost_of(swarm: Swarm, cycle: int, options: dict[str, Any], changes: bool) -> float:
    started = time.process_time()
    (result,) = trio.run(partial(swarm.replay, [cycle], **options))
    spent = time.process_time() - started
    assert (result.brain, result.after.ending, result.changed) == ("Ops:Rep", "done", changes), result
    return spent * 1000


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cycles", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(given.folder or folder, f"{size}.db") for size in (SMALL, given.cycles)}
        for size, path in paths.items():
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                fill(path, size)
        print(f"| ms of CPU | {SMALL:,} cycles | {given.cycles:,} cycles | times |\n|---|---|---|---|")
        for name, (instructions, options, changes) in CASES.items():
            with ExitStack() as stack:
                swarms = {
                    size: stack.enter_context(swarm_at(path, instructions)) for size, path in paths.items()
                }
                rounds = [
                    [cost_of(swarm, size // 2 + 1, options, changes) for size, swarm in swarms.items()]
                    for _ in range(given.rounds)
                ]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |")
        print(
            f"The first with an assumption, which loads the index: {rounds[0][0]:.0f} and {rounds[0][1]:.0f}."
        )


if __name__ == "__main__":
    main()
