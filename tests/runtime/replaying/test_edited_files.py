"""A saved file is kept among a user's tests, where it may be edited or merged by mistake."""

import json
import random

import trio

from brains.testing import ScriptedModel
from ltm import InvalidInput
from tests.support.steelworks import PRICE, answer, replay
from tests.support.swarms import swarm_of

JUNK = [None, -1, 0, 7, 2**70, 1.5, "", "x", "{}", "[]", '{"op": 1}', [], {}]


def test_whichever_value_is_changed_the_file_is_replayed_or_refused(tmp_path):
    async def think(cycle):
        await cycle.memory.create("Quote", await cycle.ask("Quote it."))
        await cycle.say("Quoted.")

    chance, file, outcomes = random.Random(1), tmp_path / "case.jsonl", set()
    with swarm_of(tmp_path / "a.db", {"Rep": think}, model=ScriptedModel(answer)) as swarm:
        swarm.store.create(PRICE, "Steel costs 900.")
        swarm.send("Ops:Rep", "What does steel cost?")
        trio.run(swarm.run)
        replay(swarm, save=file)
        saved = file.read_text().splitlines()
        for _ in range(25):
            header, *lines = map(json.loads, saved)
            (row,) = chance.choice(lines).values()
            column = chance.choice([*row])
            row[column] = chance.choice([each for each in JUNK if type(each) is type(row[column])] or JUNK)
            file.write_text("".join(f"{json.dumps(line)}\n" for line in [header, *lines]))
            try:
                outcomes |= {result.after.ending for result in replay(swarm, file=file)}
            except InvalidInput as refusal:
                outcomes.add("refused")
                assert "case.jsonl: " in str(refusal) or "has been edited" in str(refusal)
    assert {"done", "refused"} <= outcomes
