"""When a long, rambling turn changes a value, is the new value live afterwards?

    python benchmarks/updates.py FOLDER [--model NAME]

FOLDER has the `beam-N.json` files that docs/benchmarks-recall.md describes. For each of their
`updates`, the compactor reads the turns with the old value and then the one with the new, in a new store.
The new value is the first number in BEAM's answer, and it must be in a live memory that the later turn
mentioned.
"""

import argparse
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import trio
from warm import WarmModel

from brains.models.base import Model
from ltm import Memory
from runtime import Swarm

CONFIG = {"agents": {"Test": {"brains": {"Listener": {"learn_from": ["old", "new"]}}}}}


def numbers(text: str) -> list[str]:
    return [number.replace(",", "").lstrip("0") for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


async def with_new_value(model: Model, update: dict[str, Any], turns: dict[int, str]) -> list[Memory]:
    """The turns are in two threads, as they are too far apart in the chat to be each other's context."""
    with (
        TemporaryDirectory() as folder,
        Swarm.from_dict(CONFIG, store=Path(folder, "a.db"), models={"default": model}) as swarm,
    ):
        store, value = swarm.store, numbers(update["answer"])[0]
        for thread in ("old", "new"):
            said = {store.timeline.append(thread, "user", turns[id]).id for id in update[thread]}
            if not (summary := await swarm.run()).ok:
                raise SystemExit(f"The run failed: {summary}")
        mentioned = [m for m in store.list() if said & {event.block for event in store.events(m.id.latest)}]
        return [memory for memory in mentioned if value in numbers(memory.text)]


async def measure(model: Model, folder: Path) -> None:
    found = []
    for file in sorted(folder.glob("beam-*.json")):
        chat = json.loads(file.read_text("utf-8"))
        turns = {turn["id"]: turn["text"] for turn in chat["turns"]}
        for update in chat["updates"]:
            found.append(memories := await with_new_value(model, update, turns))
            texts = [f"version {memory.version}: {memory.text}" for memory in memories]
            print("ok  " if memories else "MISS", update["answer"], *texts, sep=" | ", flush=True)
    print(f"the new value is live: {sum(map(bool, found))} of {len(found)}")
    print(f"as a new version of a memory: {sum(any(m.version > 1 for m in each) for each in found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=WarmModel.Options().model)
    arguments = parser.parse_args()
    trio.run(measure, WarmModel(WarmModel.Options(model=arguments.model)), arguments.folder)


if __name__ == "__main__":
    main()
