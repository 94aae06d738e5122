"""Does the compactor tell repeats and corrections from look-alikes?

    python benchmarks/compactor.py [--model NAME] [--pairs FILE]

Each pair of model-labelled statements is said in a new store, and the store's events give the outcome.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import trio
from warm import WarmModel

from brains.models.base import Model
from ltm import LTM
from runtime import Swarm

PAIRS = Path(__file__).parent / "data" / "pairs.tsv"
CONFIG = {"agents": {"Test": {"brains": {"Listener": {"learn_from": "chat"}}}}}


async def outcome(model: Model, pair: dict[str, str]) -> tuple[str, list[str]]:
    """What became of the second statement, and the text of every version."""
    with (
        TemporaryDirectory() as folder,
        Swarm.from_dict(CONFIG, store=Path(folder, "pair.db"), models={"default": model}) as swarm,
    ):
        store = swarm.store
        store.timeline.append("chat", pair["speaker"], pair["first"])
        store.timeline.append("chat", pair["speaker"], pair["second"])
        if not (summary := await swarm.run()).ok:
            raise SystemExit(f"The run failed: {summary}")
        return _read(store), [old.text for memory in store.list() for old in store.history(memory.id)]


def _read(store: LTM) -> str:
    events = [event for memory in store.list() for event in store.events(memory.id)]
    causes = {event.cause for event in events}
    if "new value" in causes:
        return "correction"
    if "said again" in causes:
        return "repeat"
    return "different" if len({event.block for event in events}) == 2 else "no fact"


async def measure(options: WarmModel.Options, file: Path) -> None:
    pairs = list(csv.DictReader(file.read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    model, started = WarmModel(options), trio.current_time()
    counts: Counter[tuple[str, str]] = Counter()
    for pair in pairs:
        found, texts = await outcome(model, pair)
        counts[pair["kind"], found] += 1
        print("ok  " if found == pair["kind"] else "MISS", pair["kind"], "->", found, texts, flush=True)
    total = Counter(pair["kind"] for pair in pairs)
    lost = counts["different", "repeat"] + counts["different", "correction"]
    print(f"repeats caught: {counts['repeat', 'repeat']} of {total['repeat']}")
    print(f"corrections caught: {counts['correction', 'correction']} of {total['correction']}")
    print(f"look-alikes merged or overwritten: {lost} of {total['different']}")
    print(f"{options.model}, {trio.current_time() - started:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WarmModel.Options().model)
    parser.add_argument("--pairs", type=Path, default=PAIRS)
    arguments = parser.parse_args()
    trio.run(measure, WarmModel.Options(model=arguments.model), arguments.pairs)


if __name__ == "__main__":
    main()
