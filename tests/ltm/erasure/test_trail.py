"""Brains pass secrets around at random. `erase` and `forget` must take exactly what holds one."""

import random

import pytest

from brains.testing import ScriptedModel
from ltm.execution import inbox, pruning
from ltm.store import database_of
from tests.support.erasing import prompt_of, rows_of, tables_holding
from tests.support.swarms import brain_of, said, swarm_of

SECRETS = {"Code": "ZX9981QK", "Word": "xylophone", "Town": "Жлобин", "City": "哈尔滨"}
"""Each is in a memory of that name. None but the code would count in a text that is off the trail."""

SMALL_TALK = [
    "It is as it was.",
    "Das ist nicht für mich.",
    "这是我的。",
    "Order 12 is the one.",
    "И она там.",
]
BRAINS = ["A", "B", "C"]


def found_in(text):
    return [secret for secret in SECRETS.values() if secret in text]


def gossip_of(seed):
    async def gossip(cycle):
        chance = random.Random(f"{seed} {cycle.id}")
        known = [cycle.message.text]

        def remark():
            secrets = found_in(" ".join(known))
            return " ".join(
                [chance.choice(SMALL_TALK), *chance.sample(secrets, chance.randint(0, len(secrets)))]
            )

        for _ in range(4):
            key = chance.choice("xyz")
            match chance.randrange(9):
                case 0:
                    known.append((await cycle.memory.get(f"Ops:Shared:{chance.choice([*SECRETS])}")).text)
                case 1:
                    known.append(await cycle.scratch.get(key, ""))
                case 2:
                    known.append(await cycle.ask())
                case 3:
                    known += [
                        hit.item.text for hit in await cycle.timeline.search("order", 2, mode="keyword")
                    ]
                case 4:
                    await cycle.scratch.set(key, remark())
                case 5 if chance.random() < 0.8:
                    await cycle.send(chance.choice(BRAINS), remark(), thread=f"talk{chance.randrange(9)}")
                case _:
                    await cycle.say(remark())

    return brain_of(gossip)


async def gossiped(location, seed):
    """A swarm that has run, and has been stopped with messages still waiting."""
    brains = {name: {"class": gossip_of(seed), "recall": {"tokens": 0}} for name in BRAINS}
    memories = {f"Ops:Shared:{name}": f"Ana whispered {secret} to Ben." for name, secret in SECRETS.items()}
    model = ScriptedModel(lambda request: " ".join(found_in(prompt_of(request))) or "Nothing.")
    swarm = swarm_of(location, brains, model=model, memories=memories, durability="relaxed")
    chance = random.Random(seed)
    for _ in range(50):
        swarm.send(
            f"Ops:{chance.choice(BRAINS)}", chance.choice(SMALL_TALK), thread=f"t{chance.randrange(9)}"
        )
    said(await swarm.run())
    for _ in range(5):
        swarm.send("Ops:A", chance.choice(SMALL_TALK), thread=f"t{chance.randrange(9)}")
    if seed % 2:
        pruning.prune(database_of(swarm.store), 2**60)
    return swarm


def turns_of(store):
    return {block.id: block.text for block in store.timeline.list() if block.thread}


def journals_of(store):
    steps = {}
    sql = "SELECT cycle, text, data FROM blocks WHERE cycle IS NOT NULL ORDER BY id"
    for cycle, *step in database_of(store).read(lambda tx: tx.rows(sql)):
        steps.setdefault(cycle, []).append(step)
    return steps


@pytest.mark.parametrize("seed", range(3))
async def test_what_holds_a_secret_goes_and_all_else_stays(location, seed):
    with await gossiped(location, seed) as swarm:
        store, removed = swarm.store, 0
        for name, secret in SECRETS.items():
            id, escaped = f"Ops:Shared:{name}", ascii(secret)[2:7]
            turns, journals = turns_of(store), journals_of(store)
            scratch = rows_of(store, ["scratch"])["scratch"]
            clean = {block: text for block, text in turns.items() if secret not in text}
            removed += len(turns) - len(clean)

            store.forget(id)
            assert turns_of(store) == clean
            store.unforget(id)
            assert turns_of(store) == turns

            done = store.erase(id)
            assert (turns_of(store), done.dead_letters) == (clean, [])
            assert tables_holding(store, secret, *[escaped] * (not secret.isascii())) == []
            kept = [row for row in scratch if secret not in row[-1] and escaped not in row[-1]]
            assert rows_of(store, ["scratch"])["scratch"] == kept
            messages = dict(database_of(store).read(lambda tx: tx.rows("SELECT id, message FROM cycles")))
            for cycle, steps in journals_of(store).items():
                held = repr([journals[cycle], turns.get(messages[cycle])])
                assert steps == journals[cycle] or secret in held or escaped in held
        assert removed > 4 and store.verify() == []
        assert database_of(store).read(inbox.counts) == {"Ops:A": 5}
