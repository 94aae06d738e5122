"""What a cycle in a namespace has. `test_no_leaks.py` shows what it has not."""

import pytest
import trio

from brains.models.base import ToolCall
from brains.testing import Harness, ScriptedModel
from ltm import InvalidInput
from runtime import ConfigError
from runtime.server.mcp import ServedSession
from tests.support.literal_model import LiteralModel
from tests.support.swarms import brain_of, said, swarm_of

POLICY = "Ops:Shared:Policy"


def talk(swarm, namespace, text, **options):
    swarm.send("Ops:Desk", text, namespace=namespace, **options)
    return said(trio.run(swarm.run))


def test_names_ram_scratchpads_and_ledgers_work_in_every_namespace_and_are_apart(location):
    async def desk(cycle):
        if cycle.message.text == "what":
            found = [
                (await cycle.memory.get("Profile")).text,
                cycle.ram["Profile"].text,
                await cycle.scratch.get("note"),
                *(ledger.goal for ledger in await cycle.ledgers.list()),
                *(memory.text for memory in await cycle.memory.history("Profile")),
            ]
            await cycle.say(" ".join(found))
        elif cycle.message.kind == "user":
            await cycle.memory.create("Profile", "new")
            await cycle.ram.load("Profile")
            await cycle.memory.modify("Profile", lambda _: cycle.message.text)
            await cycle.scratch.set("note", cycle.message.text)
            await cycle.ledgers.open("Job", cycle.message.text, ["one"])
        else:
            woken.append((cycle.namespace, [ledger.goal for ledger in await cycle.ledgers.list()]))

    woken, people = [], {None: "all", "alice": "Leeds", "bob": "York"}
    with swarm_of(location, {"Desk": desk}) as swarm:
        for namespace, text in people.items():
            talk(swarm, namespace, text)
        for namespace, text in people.items():
            woken.clear()
            assert talk(swarm, namespace, "what") == [f"{text} {text} {text} {text} new {text}"]
            assert sorted(woken, key=str) == sorted(((n, [goal]) for n, goal in people.items()), key=str)


def test_a_forgotten_memory_gives_way_to_the_shared_one_of_its_name():
    async def desk(cycle):
        await cycle.ram.load("Profile")
        await cycle.memory.create("Profile", "hers")
        await cycle.ram.load("Profile")
        await cycle.memory.forget("Profile")
        await cycle.say(" ".join(m.text for m in [*await cycle.memory.history("Profile"), *cycle.ram]))

    with Harness(brain_of(desk), memories={"Test:Brain:Profile": "shared"}) as harness:
        assert [block.text for block in harness.run("Hi", namespace="alice").said] == ["shared shared"]


@pytest.mark.parametrize(("write_shared", "text"), [(False, "30 days"), (True, "never")])
def test_a_model_revises_a_shared_memory_only_with_write_shared(write_shared, text):
    model = ScriptedModel(ToolCall("revise", {"id": "Policy", "text": "never"}), "Done.")
    with Harness(
        model=model, memories={POLICY: "30 days"}, ram={"hold": [POLICY]}, write_shared=write_shared
    ) as harness:
        harness.run("Change it.", namespace="alice")
        assert [memory.text for memory in harness.store.list()] == [text]
    assert ("read-only" in model.requests[1].turns[-1].text) != write_shared


@pytest.mark.parametrize("id", ["City", "Test:Brain:City", "Test:Brain:City:1"])
def test_a_model_may_leave_out_the_tag_of_a_memory_that_it_was_shown(id):
    model = ScriptedModel(ToolCall("revise", {"id": id, "text": "Hull"}), "Done.")
    with Harness(model=model) as harness:
        harness.store.within("alice").create("Test:Brain:City", "Her city is Leeds")
        harness.run("Her city has changed", namespace="alice")
        assert [(memory.text, memory.namespace) for memory in harness.store.list()] == [("Hull", "alice")]


def test_a_private_memory_cannot_take_the_place_of_one_that_the_config_holds():
    model = ScriptedModel("Hello.")
    with Harness(
        model=model, memories={POLICY: "30 days"}, ram={"hold": [POLICY]}, recall={"tokens": 0}
    ) as harness:
        harness.store.within("alice").create(POLICY, "always")
        harness.run("Hi", namespace="alice")
    desk = model.requests[0].turns[-1].text
    assert ("30 days" in desk, "always" in desk) == (True, False)


def test_the_compactor_corrects_a_fact_only_in_the_namespace_that_stated_it(location):
    with swarm_of(
        location, {"Desk": {"compactor": "people", "write_shared": True}}, model=LiteralModel()
    ) as swarm:
        for namespace, city in [(None, "Paris"), ("alice", "Leeds"), ("bob", "York"), ("alice", "Hull")]:
            talk(swarm, namespace, f"The user lives in {city}.")
        found = {memory.namespace: (memory.text[18:-1], memory.version) for memory in swarm.store.list()}
    assert found == {None: ("Paris", 1), "alice": ("Hull", 2), "bob": ("York", 1)}


def test_one_persons_wait_does_not_hold_up_anothers_thread_of_that_name(location):
    async def desk(cycle):
        await cycle.say((await cycle.request("Clerk", cycle.message.text)).text)

    async def clerk(cycle):
        asks = cycle.message.text == "ask"
        await cycle.reply(await cycle.ask_person("Sure?") if asks else cycle.namespace)

    with swarm_of(location, {"Desk": desk, "Clerk": clerk}) as swarm:
        assert talk(swarm, "alice", "ask", thread="t1") == []
        assert talk(swarm, "bob", "go", thread="t1") == ["bob"]
        [pending] = swarm.pending()
        assert (pending.namespace, pending.thread) == ("alice", "t1")
        swarm.answer(pending.id, "yes")
        assert [(block.text, block.namespace) for block in trio.run(swarm.run).said] == [("yes", "alice")]
        assert swarm.store.verify() == []


def test_a_deadlock_through_two_namespaces_is_found(location):
    both = {"A": trio.Event(), "B": trio.Event()}

    async def ask_other(cycle):
        if not cycle.requested:
            me, other = ("A", "B") if cycle.namespace == "alice" else ("B", "A")
            both[me].set()
            await both[other].wait()
            await cycle.request(other, "Hi", timeout=30)
        else:
            await cycle.reply("Hello")

    with swarm_of(location, {"A": ask_other, "B": ask_other}) as swarm:
        swarm.send("Ops:A", "go", namespace="alice")
        swarm.send("Ops:B", "go", namespace="bob")
        [reason] = trio.run(swarm.run).dead.values()
    assert "deadlock" in reason


def test_input_and_knowledge_take_a_namespace(location, tmp_path):
    async def desk(cycle):
        texts = [memory.text for memory in await cycle.memory.list()]
        await cycle.say(f"{cycle.message.speaker} {cycle.namespace} {texts}")

    (tmp_path / "terms.md").write_text("Net 30")
    hello = {"to": "Ops:Desk", "text": "Hi"}
    config = {
        "input": [hello | {"namespace": "acme/alice", "speaker": "Alice"}, hello | {"namespace": "bob"}],
        "knowledge": [{"path": "terms.md", "namespace": "acme"}],
    }
    with swarm_of(location, {"Desk": desk}, folder=tmp_path, **config) as swarm:
        assert said(trio.run(swarm.run)) == ["Alice acme/alice ['Net 30']", "user bob []"]
        assert said(trio.run(swarm.run)) == []
        for bad in ({"namespace": ""}, {"speaker": "Ops:Desk"}):
            with pytest.raises(InvalidInput):
                swarm.send("Ops:Desk", "Hi", **bad)
            with pytest.raises(ConfigError, match=next(iter(bad))):
                swarm_of(location, {"Desk": desk}, input=[hello | bad])


def test_an_mcp_client_has_its_namespace(store):
    async def calls():
        alice, bob = (ServedSession(store, "Me:Editor", name) for name in ("alice", "bob"))
        await alice.call("remember", {"name": "City", "text": "I live in Leeds"})
        return [await session.call("search", {"query": "live"}) for session in (alice, bob)]

    hers, his = trio.run(calls)
    assert ("Leeds" in hers, his) == (True, "Nothing found.")
