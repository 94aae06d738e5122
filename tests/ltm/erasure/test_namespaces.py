"""Erasing a namespace leaves nothing of it, and no erasure reaches another's."""

import pytest
import trio

from brains.models import ToolCall
from brains.testing import ScriptedModel, WordEmbedder
from ltm import InvalidInput, tokens
from ltm.db import schema
from ltm.db.keyvalue import KeyValue
from ltm.db.opening import is_url
from ltm.execution import jobs, journal, summaries_due
from ltm.store import database_of, transactions_of
from ltm.timeline import summaries
from runtime.reports.cycles import dead_letters
from runtime.reports.status import status
from runtime.reports.trace import trace
from tests.support.erasing import files_holding, places_holding, prompt_of, rows_of, talk, texts
from tests.support.swarms import brain_of, swarm_of

HOLD_TEXT = {"memories", "versions", "events", "namespaces", "blocks", "cycles", "branches", "readings"}
HOLD_TEXT |= {"inbox", "ram", "scratch", "waits", "parts", "marks", "tokens", "links", "streams"}
HOLD_TEXT |= {"jobs", "job_steps", "summaries", "summaries_due"}
"""The tables that may hold a person's words or names. The test below puts some in each."""

HOLD_NONE = {"commits", "hidden", "labels", "requests", "scratch_reads", "sights"}
HOLD_NONE |= {"job_turns", "job_memories", "job_summaries", "job_totals"}
HOLD_NONE |= {"statements", "periods", "rom", "spending", "totals", "workers"}
"""These have only numbers, times, digests, and what is the operator's."""


def test_every_table_is_accounted_for():
    assert set(schema.tables()) == HOLD_TEXT | HOLD_NONE, (
        "Make erasing reach the new table, and list it here."
    )


async def busy(cycle):
    """Puts the person's mark wherever a cycle can."""
    if cycle.message.kind == "system":
        return
    mark = cycle.message.text.split()[0]
    if cycle.message.text.endswith("wait"):
        await cycle.ask_person(f"May I, {mark}?")
        for _ in range(2):
            await cycle.send("Later", f"{mark} sends", thread=f"{mark}-aside")
        await cycle.request("Later", f"{mark} asks")
    note = await cycle.memory.create(f"{mark}Note", f"{mark} note", meta={mark: mark}, rename=True)
    await cycle.memory.mention(f"{mark}Fact", f"{mark} fact about {note.id.delimited}")
    await cycle.ram.load(note.id.latest)
    await cycle.scratch.set(mark, [await cycle.scratch.get(mark), mark])
    await cycle.ledgers.open(f"{mark}Plan", mark, [mark])
    await cycle.say(await cycle.ask(tools=cycle.tools))
    if cycle.message.text.endswith("fail"):
        raise ValueError(mark)


async def later(cycle):
    await cycle.ask_person("Well?")


async def serve(swarm, person, namespace):
    where = {"namespace": namespace, "thread": f"{person}-chat", "speaker": person.title()}
    for ending in ("hello", "fail", "wait", "queued"):
        swarm.send("Ops:A", f"{person} {ending}", **where)
    await swarm.run()
    [question] = [item for item in swarm.pending() if person in item.text]
    swarm.answer(question.id, f"Yes, {person}", by=person)
    await swarm.run()
    view = swarm.store.within(namespace)
    view.pin(view.create(f"{person}:{person}:{person}", f"{person} by hand", author=person).id, author=person)
    view.timeline.branch(view.timeline.list(where["thread"])[0].id, f"{person}-branch")

    turns = view.timeline.list(where["thread"])

    def leave_more(tx):
        jobs.add_step(tx, jobs.begin(tx, "Ops:A", "compactor", turns), {"note": person})
        summaries.add(tx, summaries.Summary(0, where["thread"], turns[0].id, turns[0].id, 0, 0, 0, person))
        summaries_due.add(tx, summaries_due.Due(namespace, where["thread"], "Ops:Gone", turns[0].id), 1)
        tokens.issue(tx, namespace, True)
        KeyValue("test:", str, per_namespace=True).put(tx, person, person)
        journal.add_chunk(tx, question.cycle, 99, person)
        part = journal.put_part(tx, question.cycle, person)
        journal.amend(tx, journal.steps(tx, question.cycle)[0], part=part)

    transactions_of(view).write(leave_more)


def seen_by(store, namespace):
    view = store.within(namespace)
    memories = [(view.history(memory.id), view.events(memory.id)) for memory in view.list()]
    return memories, view.timeline.list(), view.timeline.threads()


async def test_nothing_is_left_of_the_person_and_everybody_else_is_unchanged(location):
    model = ScriptedModel(lambda request: f"Well, {request.turns[-1].text.split()[-2]}.")
    brains = {"A": {"class": brain_of(busy), "replicas": 2}, "Later": later}
    with swarm_of(location, brains, model=model, memories={"Ops:Shared:Hours": "Open at nine."}) as swarm:
        store, db = swarm.store, database_of(swarm.store)
        people = {"zqxa": "zqxa@x", "zqxb": "zqxa@x/zqxb", "wvka": "wvka", "wvkb": "wvka/wvkb"}
        for person, namespace in people.items():
            await serve(swarm, person, namespace)
        store.sync()
        assert store.search("zqxa") and store.timeline.search("zqxa")
        assert set(places_holding(store, location, "zqx")) >= HOLD_TEXT
        vector = (WordEmbedder().encode(["zqxa by hand"])[0] * 32767).round().astype("<i2")[:16].tobytes()
        assert is_url(location) or files_holding(location, vector)
        others = [seen_by(store, people[person]) for person in ("wvka", "wvkb")]
        before = rows_of(store)

        plan = store.erase_namespace("zqxa@x", preview=True)
        assert rows_of(store) == before
        done = store.erase_namespace("zqxa@x")

        assert vars(done) == vars(plan) and len(done.dead_letters) >= 10
        assert places_holding(store, location, "zqx") == []
        assert is_url(location) or files_holding(location, vector) == []
        assert [seen_by(store, people[person]) for person in ("wvka", "wvkb")] == others
        after = rows_of(store)
        for table in HOLD_TEXT:
            assert [row for row in before[table] if "wvk" in repr(row) and row not in after[table]] == []
        assert len(after["inbox"]) * 2 == len(before["inbox"]) > 0
        assert (store.namespaces(), store.verify()) == (["wvka", "wvka/wvkb"], [])
        assert {letter.error for letter in db.read(dead_letters) if "wvk" not in letter.error} == {
            "its message was erased with its namespace"
        }
        db.read(lambda tx: (status(tx), [trace(tx, row[0]) for row in after["cycles"]]))

        swarm.send("Ops:A", "new hello", namespace="zqxa@x")
        assert [block.text for block in (await swarm.run()).said] == ["Well, new."]
        assert not vars(store.erase_namespace("nobody"))["turns"]


def test_only_that_path_and_those_below_it_go(store):
    paths = ["al", "al/x", "al2", "Al", "al%", "a_", "al0", "al.", "x/al"]
    for path in paths:
        store.within(path).create("Ops:A:Profile", path)
    gone = store.erase_namespace("al", "a_").memories
    assert store.namespaces() == sorted(set(paths) - {"al", "al/x", "a_"})
    assert store.within("al").create("Ops:A:Profile", "again").id.latest not in gone
    for wrong in ([], [""], [None], ["/"], [["al"]]):
        with pytest.raises(InvalidInput):
            store.erase_namespace(*wrong)
    with pytest.raises(PermissionError):
        store.within("x").erase_namespace("x/al")


async def test_a_cycle_that_is_running_leaves_nothing_behind(location):
    async def overtaken(cycle):
        if cycle.namespace == "alice":
            await cycle.memory.create("Before", "zqx")
            await trio.to_thread.run_sync(swarm.store.erase_namespace, "alice")
            await cycle.memory.create("After", "zqx")
        await cycle.say("Hello.")

    with swarm_of(location, {"A": overtaken}) as swarm:
        for name in ("alice", "bob"):
            swarm.send("Ops:A", "hi", namespace=name)
        summary = await swarm.run()
        assert (summary.dead, len(summary.said)) == ({1: "its message was erased with its namespace"}, 1)
        assert places_holding(swarm.store, location, "zqx", "alice") == []


async def test_what_its_cycles_wrote_for_all_stays_and_is_listed(location):
    async def publish(cycle):
        await cycle.memory.update("Ops:Shared:Board", cycle.message.text)

    brains = {"A": {"class": brain_of(publish), "write_shared": True}}
    with swarm_of(location, brains, memories={"Ops:Shared:Board": "Empty."}) as swarm:
        await talk(swarm, "Alice was here.", namespace="alice")
        [board] = swarm.store.erase_namespace("alice")
        assert swarm.store.get(board).text == "Alice was here."


@pytest.mark.parametrize("remove", ["view", "tool"])
async def test_forgetting_within_a_namespace_touches_nothing_of_another(location, remove):
    def script(request):
        if request.turns[-1].text.endswith("Forget it."):
            return ToolCall("forget", {"id": "Ops:Shared:Code"})
        return "It is 7731." if "7731" in prompt_of(request) else "No idea."

    brains = {"A": {"write_shared": True, "ram": {"hold": ["Ops:Shared:Code"]}}}
    memories = {"Ops:Shared:Code": "The code is 7731."}
    with swarm_of(location, brains, model=ScriptedModel(script), memories=memories) as swarm:
        store = swarm.store
        for name in ("alice", "alice/work", "bob"):
            await talk(swarm, "Code?", namespace=name, thread="chat")
        alice = store.within("alice", write_shared=True)
        if remove == "tool":
            await talk(swarm, "Forget it.", namespace="alice", thread="chat")
        else:
            alice.forget("Ops:Shared:Code")
        assert "It is 7731." not in texts(alice)
        assert [block.namespace for block in store.timeline.list("chat") if "7731" in block.text] == [
            "alice/work",
            "bob",
        ]
        store.erase("Ops:Shared:Code")
        assert "It is 7731." not in texts(store)


def test_erasing_within_a_namespace_touches_and_names_nothing_of_another(store):
    store.create("Ops:Shared:Hours", "Open at nine.")
    for name in ("alice", "alice/work", "bob"):
        view = store.within(name)
        for id in ("Ops:A:Code", "Ops:A:Copy"):
            view.create(id, "The code is 7731.")
        view.timeline.append("chat", name, "The code is 7731.")
    alice = store.within("alice", write_shared=True)
    assert alice.erase("Ops:A:Code") == [alice.get("Ops:A:Copy").id.latest]
    assert len(alice.timeline.erase(thread="chat").turns) == 1
    assert [block.speaker for block in store.timeline.list("chat")] == ["alice/work", "bob"]
    with pytest.raises(PermissionError, match="operator"):
        alice.erase("Ops:Shared:Hours")
