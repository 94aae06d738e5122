"""Does configs/quickstart.yaml work with other notes?

    python benchmarks/quickstart.py [--model NAME]

A set is right if a memory went from the old value to the new one, each other note has a memory of its own,
and the answer has the new value and the one from ROM, and not the old one. The sets are model-written.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import trio
from ruamel.yaml import YAML
from warm import WarmModel

from brains.models.base import Model
from runtime import Swarm

CONFIG = Path(__file__).parents[1] / "configs" / "quickstart.yaml"
SETS = Path(__file__).parent / "data" / "notes.yaml"


async def attempt(model: Model, case: dict[str, Any]) -> bool:
    notes = [{"to": "Office:Scribe", "text": note} for note in case["notes"]]
    question = {"to": "Office:Guide", "text": case["ask"], "wait": True}
    changes = {"rom": {"notice": case["rom"]}, "input": [*notes, question]}
    config = YAML(typ="safe").load(CONFIG) | changes
    with TemporaryDirectory() as folder:
        place = {"folder": CONFIG.parent, "store": Path(folder, "set.db")}
        with Swarm.from_dict(config, models={"default": model}, **place) as swarm:
            summary = await swarm.run()
            histories = [[old.text for old in swarm.store.history(m.id.latest)] for m in swarm.store.list()]
    answer = " ".join(block.text for block in summary.said if block.speaker == "Office:Guide")
    old, new, rom = case["old"], case["new"], case["from_rom"]
    corrected = any(old in texts[0] and new in texts[-1] and len(texts) == 2 for texts in histories)
    filed = corrected and len(histories) == len(notes) - 1
    right = filed and new in answer and rom in answer and old not in answer
    print("right" if right else "WRONG", f"{summary.seconds:.0f} s", repr(answer), histories, flush=True)
    return right


async def measure(options: WarmModel.Options) -> None:
    model, started = WarmModel(options), trio.current_time()
    await model.open()
    print(f"{options.model} loaded in {trio.current_time() - started:.0f} s", flush=True)
    results = [await attempt(model, case) for case in YAML(typ="safe").load(SETS)]
    print(f"{sum(results)} of {len(results)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WarmModel.Options().model)
    trio.run(measure, WarmModel.Options(model=parser.parse_args().model))


if __name__ == "__main__":
    main()
