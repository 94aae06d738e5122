"""`store.fork` and `brains store fork`."""

import os
import random
import signal
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest

from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM, Conflict, InvalidInput, NotFound, tokens
from ltm.db import schema, transfer
from ltm.db.opening import is_url
from ltm.db.temporary import Temporary
from ltm.forks import winding_back
from ltm.store import database_of
from tests.conftest import POSTGRES
from tests.support import postgres
from tests.support.cli import brains
from tests.support.crashing import PROCESSES
from tests.support.erasing import places_holding, rows_of, talk
from tests.support.literal_model import literal
from tests.support.steel import OFFER, PRICE
from tests.support.swarms import swarm_of

SEEDS = range(int(os.environ.get("BRAINS_TEST_ROUNDS", "1")))
HISTORY = ["commits", "memories", "versions", "events", "labels", "links", "statements", "periods", "blocks"]
RECORDS = ["cycles", "totals", "parts", "sights", "readings", "scratch_reads", "requests"]


@pytest.fixture
def target(tmp_path):
    """Where a fork may be made, on the back end that is being tested."""
    if POSTGRES:
        with postgres.new_schema(POSTGRES) as url:
            yield url
    else:
        (tmp_path / "forks").mkdir()
        yield str(tmp_path / "forks/what-if.db")


def head(store):
    return database_of(store).read(lambda tx: tx.head.number)


def dead_letters(location):
    return [each["message"]["text"] for each in brains("dead", "list", "--json", "--store", location).json]


def test_a_fork_has_a_rule_for_every_table():
    assert winding_back.LATER.keys() == schema.tables().keys()


def write_at_random(store, clock, chance, number):
    view = chance.choice([store, store, store.within("alice"), store.within(f"n{number}")])
    id, text = f"Ops:A:M{chance.randint(1, 4)}", f"Text {chance.randint(1, 4)} \x04Ops:A:M1\x04"
    dates = chance.choice([{}, {}, {"valid_from": clock() - timedelta(days=chance.randint(1, 99))}])
    clock.advance(hours=chance.choice([0, 1, 40]))
    with suppress(Conflict, NotFound, InvalidInput, PermissionError):
        chance.choice(
            [
                lambda: view.create(id, text, meta={"n": number}, **dates),
                lambda: view.update(id, text, **dates),
                lambda: view.mention(id, text, **dates),
                lambda: view.mention(id, text, **dates),
                lambda: view.restore(f"{id}:1"),
                lambda: view.forget(id),
                lambda: view.unforget(id),
                lambda: view.timeline.append("notes", "Ana", f"Turn {number}"),
            ]
        )()


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_fork_has_the_rows_that_the_store_had_then(location, clock, tmp_path, seed):
    async def clerk(cycle):
        await cycle.scratch.set(str(cycle.id), await cycle.scratch.get(str(cycle.id - 2)))
        await cycle.memory.create("Note", cycle.message.text, rename=True)
        await cycle.say((await cycle.request("Guide", cycle.message.text)).text)

    chance, moments = random.Random(seed), []
    team = {"Clerk": clerk, "Guide": {"tools": []}}
    model = ScriptedModel(lambda request: "Fine.")
    with swarm_of(location, team, model=model, clock=clock, durability="relaxed") as swarm:
        store = swarm.store
        for stage in range(4):
            swarm.rom.set("stage", str(stage))
            await talk(swarm, f"Text {stage}", to="Ops:Clerk")
            for number in range(30):
                write_at_random(store, clock, chance, number)
            moments.append((head(store), rows_of(store, HISTORY + RECORDS), store.namespaces()))
            clock.advance(seconds=1)

        for commit, rows, namespaces in moments:
            store.fork(tmp_path / f"{commit}.db", as_of=commit)
            with LTM(tmp_path / f"{commit}.db", clock=clock, embedder=WordEmbedder()) as fork:
                for table, found in rows_of(fork, HISTORY + RECORDS).items():
                    assert found == rows[table], (commit, table)
                assert (fork.namespaces(), fork.verify()) == (namespaces, [])


def test_a_fork_is_a_store_of_its_own(steel, location, target):
    store, before = steel.store, rows_of(steel.store, HISTORY + RECORDS)
    moment = store.get(PRICE).commit
    database_of(store).write(lambda tx: tokens.issue(tx, "alice", True))
    outcome = brains("store", "fork", target, "--as-of", moment, "--store", location)
    assert outcome.status == 0 and "Forked to" in outcome.out and "held back" not in outcome.out
    with LTM(target, embedder=WordEmbedder()) as fork:
        assert [hit.item for hit in fork.search("steel")] == fork.list() == [store.get(PRICE)]
        assert fork.update(PRICE, "Steel costs 90").commit == moment + 1
        assert (fork.verify(), rows_of(fork, ["tokens"])) == ([], {"tokens": []})
    assert rows_of(store, HISTORY + RECORDS) == before

    again = brains("store", "fork", target, "--store", location)
    assert again.status and ("has a store already" if is_url(target) else "exists. Remove it") in again.err


def test_a_fork_of_the_present_has_all_and_one_of_the_start_has_nothing(steel, target, tmp_path):
    steel.store.fork(target)
    steel.store.fork(tmp_path / "empty.db", as_of=0)
    with LTM(target) as whole, LTM(tmp_path / "empty.db") as empty:
        assert whole.why(OFFER) == steel.store.why(OFFER)
        assert not any(rows_of(empty, HISTORY + RECORDS).values())


def test_a_fork_that_cannot_be_made_leaves_nothing(steel, tmp_path):
    (place := tmp_path / "place").mkdir()
    (place / "old.db-wal").touch()
    for name, as_of, hint in [
        ("a.db", 9999, "no commit"),
        ("no/b.db", None, "folder"),
        ("old.db", None, "-wal"),
    ]:
        with pytest.raises(InvalidInput, match=hint):
            steel.store.fork(place / name, as_of=as_of)
    with pytest.raises(PermissionError):
        steel.store.within("alice").fork(place / "c.db")
    assert [path.name for path in place.iterdir()] == ["old.db-wal"]


async def test_what_was_erased_later_is_not_in_the_fork(location, target):
    model = ScriptedModel(lambda request: literal(request) if request.schema else "So it is zq4471.")
    with swarm_of(location, {"A": {"compactor": "people", "tools": []}}, model=model) as swarm:
        store = swarm.store
        await talk(swarm, "My passcode is zq4471.")
        store.within("zqalice").create("Ops:A:Profile", "Lives in Zqleeds.")
        turn, kept = store.timeline.append("t", "Ana", "Call Zqbob."), store.create("Ops:A:Kept", "Stays.")
        assert places_holding(store, location, "zq4471")
        store.erase("Ops:A:Key")
        store.erase_namespace("zqalice")
        store.timeline.erase(block=turn.id)
        store.fork(target, as_of=kept.commit)
    with LTM(target, embedder=WordEmbedder()) as fork:
        assert (fork.list(), fork.namespaces(), fork.verify()) == ([kept], [], [])
        assert turn.id not in [block.id for block in fork.timeline.list()]
        with pytest.raises(NotFound, match="erased"):
            fork.unforget("Ops:A:Key")
        assert places_holding(fork, target, "zq4471", "zqalice", "zqleeds", "zqbob") == []


async def test_turns_are_in_sight_as_they_were_then(location, tmp_path):
    def seen(as_of):
        store.fork(tmp_path / f"{as_of}.db", as_of=as_of)
        with LTM(tmp_path / f"{as_of}.db") as fork:
            assert head(fork) == as_of
            return any("Porto" in turn.text for turn in fork.timeline.list(thread="t"))

    with swarm_of(
        location, {"A": {"compactor": "people", "tools": []}}, model=ScriptedModel(literal)
    ) as swarm:
        store = swarm.store
        await talk(swarm, "Ana lives in Porto.", thread="t")
        known = head(store)
        store.forget("Ops:A:Home")
        assert seen(known)
        store.unforget("Ops:A:Home")
        assert not seen(known + 1)


async def test_no_work_runs_twice_unless_a_person_retries_it(location, target):
    handled = []

    async def clerk(cycle):
        await cycle.say("Looking.")
        if cycle.message.text == "parked":
            await cycle.ask_person("May I?")
        handled.append(cycle.message.text)
        await cycle.say("Done.")

    config = {"input": [{"to": "Ops:Clerk", "text": "input"}]}
    with swarm_of(location, {"Clerk": clerk}, **config) as swarm:
        swarm.send("Ops:Clerk", "parked")
        await swarm.run()
        swarm.send("Ops:Clerk", "waiting", thread="t")
        moment = swarm.send("Ops:Clerk", "behind", thread="t").commit
        swarm.answer(swarm.pending()[0].id, "Yes.")
        swarm.send("Ops:Clerk", "later", key="k")
        await swarm.run()
        swarm.send("Ops:Clerk", "still waiting")
    assert "3 messages" in brains("store", "fork", target, "--as-of", moment, "--store", location).out
    assert dead_letters(target) == ["parked", "waiting", "behind"]

    handled.clear()
    with swarm_of(target, {"Clerk": clerk}, **config) as fork:
        assert ((await fork.run()).ok, fork.pending(), handled) == (True, [], [])
        fork.send("Ops:Clerk", "new", thread="t", key="k")
        for letter in brains("dead", "list", "--json", "--store", target).json:
            assert brains("dead", "retry", letter["id"], "--store", target).status == 0
        summary = await fork.run()
        assert sorted(handled) == ["behind", "new", "waiting"]
        assert [item.text for item in summary.pending] == ["May I?"]


async def test_a_request_that_was_waiting_is_retried_as_one_with_its_rom(location, target):
    async def asker(cycle):
        await cycle.say((await cycle.request("Clerk", "Which shift?")).text)

    async def clerk(cycle):
        await cycle.reply(cycle.rom["shift"])

    team, config = {"Asker": asker, "Clerk": clerk}, {"rom": {"shift": "early"}}
    with swarm_of(location, team, **config) as swarm:
        await talk(swarm, "Go.", to="Ops:Asker")
        (request,) = [turn for turn in swarm.store.timeline.list() if turn.recipient == "Ops:Clerk"]
        swarm.store.fork(target, as_of=request.committed_at)
    with swarm_of(target, team, **config) as fork:
        assert (await fork.replay([2]))[0].after.ending == "skipped"
        for cycle in (1, 2):
            assert brains("dead", "retry", cycle, "--store", target).status == 0
        assert [turn.text for turn in (await fork.run()).said] == ["early"]


async def test_a_fact_that_was_learned_only_later_is_learned_in_the_fork(location, target):
    team = {"A": {"compactor": "people", "tools": []}}
    with swarm_of(location, team, model=ScriptedModel(literal)) as swarm:
        for text in ("Ana lives in Porto.", "Ana keeps bees."):  # Together, they would be one commit.
            await talk(swarm, text)
        facts = swarm.store.list()
        swarm.store.fork(target, as_of=facts[1].commit - 1)
    with swarm_of(target, team, model=ScriptedModel(literal)) as fork:
        assert fork.store.list() == facts[:1]
        assert (await fork.run()).ok
        assert [(each.text, each.tier) for each in fork.store.list()] == [
            (each.text, "fading") for each in facts
        ]


def test_a_log_that_was_imported_later_can_be_imported_into_the_fork(store, location, target, tmp_path):
    def added(where):
        return brains("timeline", "import", log, "--no-embed", "--json", "--store", where).json["added"]

    (log := tmp_path / "log.json").write_text('[{"speaker": "Ana", "text": "Hello."}]')
    moment = store.create(PRICE, "900").commit
    assert added(location) == 1
    store.fork(target, as_of=moment)
    store.fork(tmp_path / "now.db")
    assert (added(target), added(tmp_path / "now.db")) == (1, 0)


def fork_and_die(location, target):
    """It is killed once the rows have been written to the new store, before they commit."""
    copy = transfer.copy

    def dying(source, tx):
        copy(source, tx)
        tx.flush()
        if not isinstance(tx.db, Temporary):
            os.kill(os.getpid(), signal.SIGKILL)

    transfer.copy = dying
    LTM(location).fork(target)


def test_a_killed_fork_leaves_no_store(steel, location, target):
    (process := PROCESSES.Process(target=fork_and_die, args=(location, target))).start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert is_url(target) or not Path(target).exists()
    steel.store.fork(target)
    assert is_url(target) or [path.name for path in Path(target).parent.iterdir()] == ["what-if.db"]
    with LTM(target) as fork:
        assert fork.list() == steel.store.list()
