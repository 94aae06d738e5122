"""Brains act at random, and note in a plain graph what they had been given at each write and turn.

Every text is a unique label, so the graph is made from texts alone, and from none of the store's records.
"""

import os
import random
import re
from collections import defaultdict
from contextlib import suppress
from itertools import count

import pytest

from brains import NoReply
from brains.testing import ScriptedModel
from ltm.execution import pruning
from ltm.store import database_of
from tests.support.swarms import brain_of, swarm_of

SEEDS = range(int(os.environ.get("BRAINS_TEST_ROUNDS", "2")))
BRAINS = ["A", "B", "C"]
ACTS = "get get load create create update say say send request window search set read"
LABEL = re.compile(r"\b[mt]\d+x\b")


class Play:
    def __init__(self, seed):
        self.seed = seed
        self.numbers = count()
        self.given = defaultdict(set)
        """By cycle, the labels that it has been given so far."""
        self.sources = {}
        """By label, those that its maker had been given."""
        self.makers = {}
        self.told = set()
        self.texts = defaultdict(list)
        """By memory, the labels of its versions."""

    def label(self, kind, cycle=None):
        label = f"{kind}{next(self.numbers)}x"
        self.sources[label], self.makers[label] = set(self.given[cycle]), cycle
        return label

    def note(self, cycle, *texts):
        labels = {label for text in texts for label in LABEL.findall(text)}
        self.given[cycle.id] |= {label for label in labels if self.makers[label] != cycle.id}

    async def think(self, cycle):
        chance = random.Random(f"{self.seed} {cycle.message.text}")
        self.note(cycle, cycle.message.text, *(memory.text for memory in cycle.ram))
        for _ in range(chance.randint(2, 5)):
            await self.act(cycle, chance)
        if cycle.requested:
            await cycle.reply(self.label("t", cycle.id))

    async def act(self, cycle, chance):
        id, key = chance.choice(sorted(self.texts)), chance.choice("kl")
        later = BRAINS[BRAINS.index(cycle.address[-1]) + 1 :]
        match chance.choice(ACTS.split()):
            case "get":
                self.note(cycle, (await cycle.memory.get(id)).text)
            case "load":
                self.note(cycle, (await cycle.ram.load(id)).text)
                if chance.random() < 0.7:
                    await cycle.ram.unload(id)
            case "create":
                self.wrote(await cycle.memory.create(f"N{next(self.numbers)}", self.label("m", cycle.id)))
            case "update":
                self.wrote(await cycle.memory.update(id, self.label("m", cycle.id)))
            case "say":
                self.told.add((await cycle.say(self.label("t", cycle.id))).text)
            case "send" if later:
                await cycle.send(chance.choice(later), self.label("t", cycle.id))
            case "request" if later:
                with suppress(NoReply):
                    self.note(
                        cycle, (await cycle.request(chance.choice(later), self.label("t", cycle.id))).text
                    )
            case "window":
                self.note(cycle, await cycle.ask("Repeat the labels."))
            case "search":
                turns = [label for label in self.sources if label[0] == "t"]
                hits = await cycle.timeline.search(" ".join(chance.sample(turns, 2)), mode="keyword")
                self.note(cycle, *(hit.item.text for hit in hits))
            case "set":
                await cycle.scratch.set(key, cycle.id)
            case "read":
                if (writer := await cycle.scratch.get(key)) not in (None, cycle.id):
                    self.given[cycle.id] |= {f"scratch {writer}", *self.given[writer]}

    def wrote(self, memory):
        self.texts[str(memory.id.latest)].append((memory.version, memory.text))

    def after(self, label):
        """All that rests on a label. Labels are made in order, so one pass finds them."""
        found = {label}
        for other, sources in self.sources.items():
            found.update([other] * bool(sources & found))
        return found - {label}

    def before(self, label):
        found = {label}
        for other in reversed(self.sources):
            found |= self.sources[other] if other in found else set()
        return (found - {label}) & self.sources.keys()


def labels(lineage):
    return {record.text for record in [*lineage.memories, *lineage.turns]}


@pytest.mark.parametrize("seed", SEEDS)
async def test_why_impact_and_the_cascade_agree_with_the_graph(location, seed):
    play, chance = Play(seed), random.Random(seed)
    model = ScriptedModel(lambda request: " ".join(LABEL.findall(repr(request.turns))) or "None.")
    keys = {"class": brain_of(play.think), "tools": [], "recall": {"tokens": 0}, "window": 90, "write": "any"}
    with swarm_of(location, dict.fromkeys(BRAINS, keys), model=model, durability="relaxed") as swarm:
        store = swarm.store
        for number in range(6):
            play.wrote(store.create(f"Ops:Shared:Seed{number}", play.label("m")))
        for _ in range(4):
            for _ in range(7):
                swarm.send(
                    f"Ops:{chance.choice(BRAINS)}", play.label("t"), thread=f"chat{chance.randint(1, 6)}"
                )
            assert (await swarm.run()).ok
        if seed % 2:
            db = database_of(store)
            assert pruning.prune(db, db.read(lambda tx: tx.now) + 1).cycles > 20

        versions = [(f"{id}:{number}", label) for id, each in play.texts.items() for number, label in each]
        for id, label in versions:
            impact, expected = store.impact(id), play.after(label)
            assert labels(impact) == expected, id
            assert {turn.text for turn in impact.said} == expected & play.told
            assert set(impact.cycles) == {c for c, given in play.given.items() if given & {label, *expected}}
            assert labels(store.why(id)) == play.before(label), id
        assert max(len(play.after(label)) for _, label in versions) > 5

        writers = sorted({play.makers[label] for _, label in versions} - {None})
        for cycle in writers:
            check_cascade(store, play, cycle, preview=True)
        check_cascade(store, play, writers[len(writers) // 4], preview=False)


def check_cascade(store, play, cycle, preview):
    """A memory goes back to its last version that does not rest on the cycle, unless a later one does not."""
    start = {label for label, maker in play.makers.items() if maker == cycle}
    wrong = start.union(*map(play.after, [*start, f"scratch {cycle}"]))
    wanted, changed, contested = {}, set(), set()
    for id, versions in play.texts.items():
        texts = [label for _, label in sorted(versions)]
        while texts and texts[-1] in wrong:
            changed.add(id)
            texts.pop()
        wanted[id] = texts[-1] if texts else None
        contested.update([id] * bool(wrong & set(texts)))

    reversal = store.revert(cycle=cycle, cascade=True, preview=preview)
    assert {str(step.id): step.after and step.after.text for step in reversal.undone} == {
        id: wanted[id] for id in changed
    }
    assert {str(entry.id.latest) for entry in reversal.contested} == contested
    assert {turn.text for turn in reversal.said} == wrong & play.told
    assert reversal.dependents == []
    if not preview:
        assert {str(each.id.latest): each.text for each in store.list()} == {
            id: text for id, text in wanted.items() if text
        }
