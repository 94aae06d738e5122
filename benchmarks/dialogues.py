"""Does the store end right after a short dialogue?

    python benchmarks/dialogues.py [--model NAME] [--part aside|tuning] [--kind KIND] [--verbose]

Each dialogue of `data/dialogues.yaml` is read by the compactor in a new store. Every third one is set aside,
and its failures are shown only with --verbose, so that nobody tunes on them by chance.
"""

import argparse
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import trio
from ruamel.yaml import YAML
from warm import WarmModel

from brains.models.base import Model
from brains.testing import Clock
from ltm import Memory
from runtime import Swarm

DIALOGUES = Path(__file__).parent / "data" / "dialogues.yaml"
CONFIG = {"agents": {"Test": {"brains": {"Listener": {"learn_from": "chat"}}}}}
TURN = re.compile(r"(?:(?P<day>\d{4}-\d\d-\d\d) )?(?P<speaker>[^:]+): (?P<text>.*)")


@dataclass
class Dialogue:
    """The data file explains the fields."""

    kind: str
    turns: list[str]
    language: str = "en"
    live: list[str] = field(default_factory=list)
    may: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    salient: list[str] = field(default_factory=list)
    fading: list[str] = field(default_factory=list)

    def faults(self, memories: list[Memory]) -> list[str]:
        """What is wrong with these as the live memories at its end."""

        def matching(*patterns: str) -> list[Memory]:
            return [memory for memory in memories if any(_matches(each, memory.text) for each in patterns)]

        found = [f"missing {pattern}" for pattern in self.live if not matching(pattern)]
        found += [f"stale {memory.text}" for memory in matching(*self.never)]
        found += [f"unwanted {m.text}" for m in memories if m not in matching(*self.live, *self.may)]
        for tier, patterns in (("salient", self.salient), ("fading", self.fading)):
            found += [f"not {tier} {p}" for p in patterns if tier not in {m.tier for m in matching(p)}]
        return found

    def lost(self, memories: list[Memory], replaced: list[Memory]) -> bool:
        """Whether a fact that should be live was stored, and then overwritten."""
        return any(
            any(_matches(pattern, old.text) for old in replaced)
            and not any(_matches(pattern, memory.text) for memory in memories)
            for pattern in self.live
        )


def _matches(pattern: str, text: str) -> bool:
    return all(re.search(part, text, re.IGNORECASE) for part in pattern.split(" & "))


def load(part: str) -> list[Dialogue]:
    entries = YAML(typ="safe").load(DIALOGUES.read_text("utf-8"))
    return [Dialogue(**entry) for n, entry in enumerate(entries, 1) if (n % 3 == 0) == (part == "aside")]


async def hear(model: Model, dialogue: Dialogue) -> tuple[list[Memory], list[Memory]]:
    """The live memories, and their earlier versions. Each turn is learned before the next is said."""
    clock = Clock(Clock().now + timedelta(days=1))
    with (
        TemporaryDirectory() as folder,
        Swarm.from_dict(CONFIG, store=Path(folder, "a.db"), models={"default": model}, clock=clock) as swarm,
    ):
        store = swarm.store
        for line in dialogue.turns:
            turn = TURN.fullmatch(line)
            assert turn, line
            at = f"{turn['day']}T12:00Z" if turn["day"] else None
            clock.advance(minutes=1)
            if turn["speaker"] == "Bot":
                store.timeline.append("chat", "Test:Listener", turn["text"], kind="assistant", at=at)
                continue
            store.timeline.append("chat", turn["speaker"], turn["text"], at=at)
            if not (summary := await swarm.run()).ok:
                raise SystemExit(f"The run failed: {summary}")
        live = store.list()
        return live, [old for memory in live for old in store.history(memory.id)[:-1]]


async def measure(model: Model, dialogues: list[Dialogue], verbose: bool) -> None:
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    lost = 0
    for dialogue in dialogues:
        live, replaced = await hear(model, dialogue)
        faults = dialogue.faults(live)
        group = "English" if dialogue.language == "en" else "other languages"
        total[group] += 1
        right[group] += not faults
        lost += dialogue.lost(live, replaced) or (
            dialogue.kind == "look-alike" and any(fault.startswith("missing") for fault in faults)
        )
        if verbose:
            texts = [memory.text for memory in live]
            print("MISS" if faults else "ok  ", dialogue.kind, texts, *faults, sep=" | ", flush=True)
    for group, count in total.items():
        print(f"{group}: the store ended right in {right[group]} of {count}")
    print(f"lost a true fact to a look-alike: {lost} of {len(dialogues)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WarmModel.Options().model)
    parser.add_argument("--part", choices=["aside", "tuning"], default="aside")
    parser.add_argument("--kind", action="append")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    chosen = [each for each in load(arguments.part) if each.kind in (arguments.kind or [each.kind])]
    model = WarmModel(WarmModel.Options(model=arguments.model))
    trio.run(measure, model, chosen, arguments.verbose or arguments.part == "tuning")


if __name__ == "__main__":
    main()
