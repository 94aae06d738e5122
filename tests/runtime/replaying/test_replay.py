"""A replay shows what recorded cycles would do now, and changes nothing."""

import asyncio
from collections import Counter
from functools import partial

import pytest
import trio

from brains import Cycle, tool
from brains.desk.layout import SUMMARY_TITLE
from brains.models import ModelError, ModelRefused, ToolCall
from brains.testing import ScriptedModel
from ltm import Conflict, InvalidInput, MemId, NotFound
from ltm.execution.pruning import prune
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.store import database_of
from tests.support.steelworks import PRICE, Steelworks, answer, export_of, price_in, quote, replay, texts
from tests.support.swarms import swarm_of

CHEAP = {PRICE: "Steel costs 90."}


@pytest.fixture
def works(location, clock):
    return Steelworks(location, clock)


def after_asking(works, *messages, rep=None, to="Ops:Rep", **sent):
    swarm = works.swarm(rep)
    swarm.store.create(PRICE, "Steel costs 900.")
    for text in messages:
        swarm.send(to, text, thread="t", **sent)
        trio.run(swarm.run)
    return swarm


def recorded(location, think, memories=(), **config):
    """One cycle of a function, and a way to replay it as another."""
    with swarm_of(location, {"Clerk": think}, **config) as swarm:
        for id, text in dict(memories).items():
            swarm.store.create(id, text)
        swarm.send("Ops:Clerk", "Go.")
        trio.run(swarm.run)

    def again(think=think, **options):
        with swarm_of(location, {"Clerk": think}, **config) as swarm:
            before = export_of(swarm.store)
            result = replay(swarm, [1], **options)[0]
            assert export_of(swarm.store) == before
            return result

    return again


def test_an_unchanged_swarm_replays_identically_and_for_free_after_its_memories_changed(works, tmp_path):
    with works.swarm() as swarm:
        works.work(swarm)
        swarm.store.update(PRICE, "Steel costs 95.")
        swarm.store.forget("Ops:Quoter:Quote")
        for number in range(30):
            swarm.store.create(f"Ops:Buyer:Steel{number}", f"What steel cost in week {number}.")
        works.clock.advance(days=30)
        swarm.store.sync()
        assert swarm.store.list(tier="gone")
        before, asked, ran = export_of(swarm.store), len(works.model.requests), list(works.ran)

        results = replay(swarm, save=tmp_path / "all.jsonl")
        from_file = replay(swarm, file=tmp_path / "all.jsonl")

        assert [(each.cycle, each.before, each.after) for each in results + from_file if each.changed] == []
        endings = Counter(each.after.ending for each in results)
        assert endings == {"done": 32, "dead": 1, "unfinished": 1}
        assert [texts(each.after.said) for each in from_file] == [texts(each.before.said) for each in results]
        assert {call.name for each in results for call in each.after.called} == {
            *("refund", "order", "scales", "delegate", "search", "remember")
        }
        assert (len(works.model.requests), works.ran, export_of(swarm.store)) == (asked, ran, before)

        # With the same text assumed, every desk is built anew and every write is made again.
        rebuilt = replay(swarm, assume={PRICE: "Steel costs 900."})
        assert [(each.cycle, each.before, each.after) for each in rebuilt if each.changed] == []
        assert (works.ran, export_of(swarm.store)) == (ran, before)


@pytest.mark.parametrize(
    ("rep", "message"),
    [
        ({}, "What does steel cost?"),
        ({"ram": {"hold": [PRICE]}}, "Well?"),
        ({"recall": {"tokens": 0}}, "Look it up."),
    ],
    ids=["recall", "ram", "tool"],
)
def test_an_assumption_reaches_the_model_wherever_the_memory_did(works, rep, message):
    with after_asking(works, message, rep=rep, namespace="alice") as swarm:
        swarm.store.update(PRICE, "Steel costs 5.")
        (cheap,), (lacking,) = replay(swarm, assume=CHEAP), replay(swarm, without=[PRICE])
    assert "900" in cheap.before.said[0].text
    assert (cheap.changed, cheap.requests) == (True, 1)
    assert cheap.after.said[0].text == cheap.before.said[0].text.replace("900", "90")
    assert lacking.changed
    assert not {"900", "5."} & set(lacking.after.said[0].text.split())


def test_an_assumption_reaches_every_kind_of_read(location):
    async def think(cycle):
        memory = cycle.memory
        found = [
            await memory.get(PRICE),
            await cycle.ram.load(PRICE),
            *await memory.history(PRICE),
            *await memory.list(brain="Buyer"),
            *await cycle.recall(),
            *(hit.item for hit in await memory.search("steel", 1)),
            *(hit.item for hit in await memory.similar("Ops:Yard:Steel", 1)),
        ]
        await cycle.say(" ".join(price_in(each.text) for each in found if each.id.name == "Price"))

    again = recorded(
        location, think, {PRICE: "Steel costs 900.", "Ops:Yard:Steel": "Iron costs 4 in the yard."}
    )
    result = again(assume=CHEAP)
    assert texts(result.before.said) == [" ".join(["900"] * 6)]
    assert texts(result.after.said) == [" ".join(["90"] * 6)]


def test_the_next_best_takes_the_place_of_a_memory_that_is_left_out(location):
    async def think(cycle):
        await cycle.say((await cycle.memory.search("steel costs", 1))[0].item.text)
        await cycle.say((await cycle.memory.list(limit=1))[0].text)

    again = recorded(
        location, think, {PRICE: "Steel costs 900.", "Ops:Yard:Steel": "Steel lies in the yard."}
    )
    assert texts(again(without=[PRICE]).after.said) == ["Steel lies in the yard."] * 2


def test_a_read_of_the_past_still_finds_what_the_replay_has_since_revised(location):
    async def think(cycle):
        await cycle.memory.update(PRICE, "Steel costs 1.")
        await cycle.say(str(texts(await cycle.memory.list(as_of=1))))

    result = recorded(location, think, {PRICE: "Steel costs 900."})(assume={f"{PRICE}:1": "Steel costs 90."})
    assert texts(result.after.said) == ["['Steel costs 90.']"]


def test_a_later_statement_that_added_no_version_is_no_part_of_the_past(location, clock):
    async def old(cycle):
        pass

    async def new(cycle):
        await cycle.say((await cycle.memory.mention("Home", "Oslo.", said_at="2015-01-01")).text)

    with swarm_of(location, {"Clerk": old}, clock=clock) as swarm:
        swarm.store.mention("Ops:Clerk:Home", "Leeds.", said_at="2010-01-01")
        swarm.send("Ops:Clerk", "Go.")
        trio.run(swarm.run)
        swarm.store.mention("Ops:Clerk:Home", "Leeds.", said_at="2020-01-01")
    with swarm_of(location, {"Clerk": new}, clock=clock) as swarm:
        assert texts(replay(swarm)[0].after.said) == ["Oslo."]


def test_a_memory_that_did_not_exist_is_recalled_only_where_it_bears_on_the_message(works):
    with works.swarm({"window": 0}) as swarm:
        for text in ("What does steel cost?", "Hello there."):
            swarm.send("Ops:Rep1", text)
        trio.run(swarm.run)
        swarm.store.create(PRICE, "Steel costs 5.")
        asked, greeted = replay(swarm, assume=CHEAP)
    assert (texts(asked.before.said), texts(asked.after.said)) == (["Steel: unknown"], ["Steel: 90"])
    assert (greeted.changed, greeted.requests) == (False, 0)


def test_a_version_is_assumed_or_left_out_only_for_the_cycles_that_saw_it(works):
    with after_asking(works, "Quote.", to="Ops:Quoter") as swarm:
        swarm.store.update(PRICE, "Steel costs 800.")
        swarm.send("Ops:Quoter", "Quote.")
        trio.run(swarm.run)

        def quoted(**options):
            return [each.after.wrote[0].text.split()[-1] for each in replay(swarm, **options)]

        assert quoted(assume={f"{PRICE}:1": "Steel costs 1."}) == ["1.", "800."]
        assert quoted(without=[f"{PRICE}:2"]) == ["900.", "900."]
        assert quoted(assume={f"{PRICE}:-1": "Steel costs 1."}, saw=f"{PRICE}:-1") == ["1."]
        assert quoted(without=[PRICE]) == ["unknown.", "unknown."]
        assert quoted(saw=f"{PRICE}:2") == ["800."]
        (_, second) = replay(swarm, saw=PRICE, assume=CHEAP)
    assert (str(second.after.wrote[0].id), texts(second.after.said)) == (
        "Ops:Quoter:Quote2:1",
        ["A ton is 90."],
    )


def test_new_instructions_get_the_memory_window_and_rom_as_they_stood(works):
    with works.swarm(rom={"shift": "early"}) as swarm:
        swarm.store.create(PRICE, "Steel costs 900.")
        swarm.store.mention("Ops:Buyer:Yard", "The steel yard is muddy.")
        for text in ("First, my zebra.", "What does steel cost?", "Last, my yak."):
            swarm.send("Ops:Rep1", text)
        trio.run(swarm.run)
        then = works.model.requests[1]
        swarm.store.update(PRICE, "Steel costs 5.")
        swarm.store.forget("Ops:Buyer:Yard")
        works.clock.advance(days=30)
    with works.swarm({"instructions": "Be a pirate."}, rom={"shift": "late"}) as swarm:
        (result,) = replay(swarm, [2])
    now = works.model.requests[-1]
    assert texts(result.after.said) == ["Ahoy: 900"]
    assert now.turns[1:] == then.turns[1:]
    assert now.turns[0].text == f"Be a pirate.\n\n{then.turns[0].text}"


def test_a_new_desk_has_the_summary_and_the_dates_that_the_cycle_had(location, clock, tmp_path):
    model = ScriptedModel(lambda request: f"Reply {len(model.requests)}.")

    def swarm_with(instructions):
        brain = {"window": 200, "tools": [], "instructions": instructions}
        return swarm_of(location, {"Rep": brain}, model=model, clock=clock)

    with swarm_with("Be brief.") as swarm:
        for number in range(14):
            swarm.send("Ops:Rep", f"This is what I have to say on subject {number}.", thread="t")
            trio.run(swarm.run)
            clock.advance(hours=1)
    then = next(
        each
        for each in model.requests
        if "subject 9" in each.turns[-1].text and each.turns[0].text.startswith("Be")
    )
    assert SUMMARY_TITLE in "".join(texts(then.turns))
    clock.advance(days=30)
    with swarm_with("Be brief.") as swarm:
        assert replay(swarm, [10], save=tmp_path / "case.jsonl")[0].requests == 0
    with swarm_with("Be terse.") as swarm:
        before = export_of(swarm.store)
        for source in (None, tmp_path / "case.jsonl"):
            assert replay(swarm, [10], file=source)[0].requests == 1
            assert [text.replace("terse", "brief") for text in texts(model.requests[-1].turns)] == texts(
                then.turns
            )
        assert export_of(swarm.store) == before


def test_only_a_request_that_differs_or_is_live_goes_to_the_model(works):
    class Other(ScriptedModel):
        pass

    with after_asking(works, "What does steel cost?") as swarm:
        assert [replay(swarm, live=live)[0].requests for live in (False, True)] == [0, 1]
    with works.swarm({"window": 5_000}) as swarm:
        assert replay(swarm)[0].requests == 0
    with works.swarm({"recall": {"tokens": 0}}) as swarm:
        assert texts(replay(swarm)[0].after.said) == ["Steel: unknown"]
    works.model = Other("No idea.")
    with works.swarm() as swarm:
        (result,) = replay(swarm)
    assert (texts(result.after.said), result.usage.output_tokens > 0) == (["No idea."], True)


def test_only_a_new_request_needs_the_models_key(works):
    class Hosted(ScriptedModel):
        key = "a key"

        async def open(self):
            if not self.key:
                raise ModelRefused("It needs a key.")

    works.model = Hosted(answer)
    with after_asking(works, "Look it up.") as swarm:
        works.model.key = None
        (free,), (live,) = replay(swarm), replay(swarm, live=True)
    assert (free.after.ending, free.changed) == ("done", False)
    assert (live.after.ending, "needs a key" in live.after.reason) == ("stopped", True)


def test_a_call_that_has_no_record_stops_the_cycle_and_is_not_made(works):
    with after_asking(works, "Order steel.") as swarm:
        (live,), (cheap,) = replay(swarm, live=True), replay(swarm, assume=CHEAP)
    assert (live.changed, live.requests) == (False, 2)
    assert (cheap.changed, cheap.after.ending, cheap.after.said) == (True, "unrecorded", [])
    assert cheap.after.called == [ToolCall("order", {"price": "90"})]
    assert "order" in cheap.after.reason
    assert works.ran == ["order"]


def test_people_and_brains_answer_from_the_record_after_the_prompt_has_changed(works):
    with after_asking(works, "Ask around.", "Refund it.") as swarm:
        swarm.approve(swarm.pending()[0].id)
        trio.run(swarm.run)
    with works.swarm({"instructions": "Be brief."}) as swarm:
        results = replay(swarm, brain="Ops:Rep")
        assert swarm.pending() == []
    assert [(each.changed, each.requests) for each in results] == [(False, 2)] * 2
    assert works.ran == ["refund"]


@pytest.mark.parametrize("step", ["tool", "person", "brain", "peek", "scratch"])
def test_new_code_cannot_reach_the_world(location, step):
    ran = []

    @tool
    def launch() -> str:
        """Launch."""
        return ran.append(1)

    async def old(cycle):
        await cycle.scratch.set("key", 1)

    async def new(cycle):
        await {
            "tool": lambda: cycle.call(launch),
            "person": lambda: cycle.ask_person("May I?"),
            "brain": lambda: cycle.request("Clerk", "Hello."),
            "peek": lambda: cycle.ram.peek("Clerk"),
            "scratch": lambda: cycle.scratch.get("key"),
        }[step]()

    result = recorded(location, old)(new)
    assert (result.after.ending, result.changed, ran) == ("unrecorded", True, [])


def test_new_code_reads_its_own_writes_and_not_those_that_it_left_out(location):
    async def old(cycle):
        await cycle.memory.create("Old", "An old steel note.")
        await cycle.memory.update(PRICE, "Steel costs 1.")
        await cycle.scratch.set("key", "old")
        await cycle.say("Written.")
        await cycle.say(str([hit.item.text for hit in await cycle.memory.search("steel")]))

    async def new(cycle):
        await cycle.say("Written.")
        await cycle.memory.modify("Ops:Clerk:Count", lambda text: text + "1")
        await cycle.memory.mention("New", "A new steel note.")
        await cycle.memory.forget("Ops:Clerk:Spare")
        await cycle.scratch.set("key", "new")
        with pytest.raises(Conflict):
            await cycle.memory.create(PRICE, "Again.")
        await cycle.say(
            str(sorted(hit.item.text for hit in await cycle.memory.search("steel", relevant=True)))
        )
        await cycle.say(f"{texts(await cycle.memory.list())} {await cycle.scratch.get('key')}")

    memories = {PRICE: "Steel costs 900.", "Ops:Clerk:Count": "1", "Ops:Clerk:Spare": "Spare steel."}
    after = recorded(location, old, memories)(new).after
    assert texts(after.said)[1:] == [
        "['A new steel note.', 'Steel costs 900.']",
        "['Steel costs 900.', '11', 'A new steel note.'] new",
    ]
    assert [str(memory.id) for memory in after.wrote] == ["Ops:Clerk:Count:2", "Ops:Clerk:New:1"]
    assert after.other == ["forget Ops:Clerk:Spare", 'scratch.set key = "new"']


def test_tasks_end_in_their_recorded_order_and_time_outs_fall_where_they_did(location):
    @tool(idempotent=True)
    async def wait(seconds: float) -> str:
        """Wait."""
        await trio.sleep(seconds)
        return str(seconds)

    async def think(cycle):
        ended, first_is_over = [], trio.Event()

        @tool(idempotent=True)
        async def work(name: str) -> str:
            """Work."""
            if name == "slow":
                await first_is_over.wait()
            if name == "endless":
                await trio.sleep_forever()
            return name

        async def run(name):
            ended.append(await cycle.call(work, name=name))
            first_is_over.set()
            if len(ended) == 2:
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            for name in ("endless", "slow", "fast"):
                nursery.start_soon(run, name)
        with trio.move_on_after(0.1):
            ended.append(await cycle.call(wait, seconds=60))
        await cycle.say(str(ended))

    result = recorded(location, think)()
    assert (texts(result.after.said), result.changed) == (["['fast', 'slow']"], False)


def test_a_long_tool_loop_that_was_compacted_replays_for_free_under_asyncio(location):
    def page(number: int) -> str:
        """Read a page."""
        return f"Page {number}. " + "word " * 400

    def reader(request):
        number = len(model.requests)
        return ToolCall("page", {"number": number}) if request.tools and number < 12 else "Read."

    model = ScriptedModel(reader, context=3_000)
    with swarm_of(
        location, {"Rep": {"tools": ["page"]}}, model=model, tools={"page": {"python": page}}
    ) as swarm:
        swarm.send("Ops:Rep", "Read the book.")
        trio.run(swarm.run)
        (result,) = asyncio.run(swarm.replay())
    assert "read_block(block=" in "".join(texts(model.requests[-1].turns))
    assert (texts(result.after.said), result.changed, result.requests) == (["Read."], False, 0)


def test_a_failure_is_the_same_until_the_code_is_mended(location):
    async def think(cycle):
        await cycle.say(await cycle.ask())

    async def mended(cycle):
        try:
            await think(cycle)
        except ModelError:
            await cycle.say("Sorry.")

    again = recorded(location, think, model=ScriptedModel(ModelError("Too long.")))
    same, better = again(), again(mended)
    assert (same.changed, same.after.ending, same.after.reason) == (False, "dead", "ModelError: Too long.")
    assert (better.changed, texts(better.after.said), better.requests) == (True, ["Sorry."], 0)


def test_a_cycle_that_ran_out_of_time_in_a_tool_is_the_same_unless_it_calls_otherwise(location):
    @tool
    async def hang(reason: str) -> str:
        """Never return."""
        await trio.sleep_forever()

    async def think(cycle, reason="old"):
        await cycle.call(hang, reason=reason)

    again = recorded(location, think, limits={"retries": 0, "cycle": {"timeout": 0.5}})
    same, other = again(), again(partial(think, reason="new"))
    assert [(each.after.ending, each.changed) for each in (same, other)] == [
        ("dead", False),
        ("unrecorded", True),
    ]


def test_a_cycle_that_is_parked_at_its_last_step_is_the_same(location):
    async def think(cycle):
        await cycle.sleep(3600)

    result = recorded(location, think)()
    assert (result.after.ending, result.changed) == ("unfinished", False)


def test_a_cycle_that_a_fork_cut_off_replays_as_far_as_it_had_come(location, tmp_path):
    async def think(cycle):
        await cycle.say("One.")
        await cycle.say("Two.")

    with swarm_of(location, {"Clerk": think}) as swarm:
        swarm.send("Ops:Clerk", "Go.")
        swarm.store.fork(tmp_path / "fork.db", as_of=trio.run(swarm.run).said[0].commit)
    with swarm_of(tmp_path / "fork.db", {"Clerk": think}) as fork:
        (result,) = replay(fork)
    assert (result.after.ending, texts(result.after.said), result.changed) == ("unfinished", ["One."], False)


def test_what_an_outside_tool_did_through_the_cycle_is_part_of_its_answer(location):
    @tool(idempotent=False)
    async def file(cycle: Cycle) -> str:
        """File a note."""
        return str((await cycle.memory.create("Note", "Filed.", rename=True)).id)

    async def think(cycle):
        await cycle.say(await cycle.call(file))

    result = recorded(location, think)()
    assert (result.changed, texts(result.after.wrote), texts(result.after.said)) == (
        False,
        ["Filed."],
        ["Ops:Clerk:Note:1"],
    )


def test_a_replay_sees_no_other_namespace_even_by_assumption(works):
    with works.swarm() as swarm:
        secret = swarm.store.within("alice").create("Ops:Buyer:Secret", "Steel costs 7.").id.latest
        for namespace in ("alice", "bob"):
            swarm.send("Ops:Rep", "What does steel cost?", namespace=namespace)
            trio.run(swarm.run)
    with works.swarm({"instructions": "Be brief.", "recall": {"k": 3}}) as swarm:
        results = replay(swarm, assume={str(secret): "Steel costs 8."})
        assert [texts(each.after.said) for each in results] == [["Steel: 8"], ["Steel: unknown"]]
        (alice,) = replay(swarm, namespace="alice", assume={"Ops:Buyer:Secret": "Steel costs 9."})
        assert texts(alice.after.said) == ["Steel: 9"]
        with pytest.raises(NotFound):
            replay(swarm, [1], namespace="bob")


def test_the_cycles_of_a_namespace_are_chosen_by_a_memory_above_it(works):
    with after_asking(works, "What does steel cost?", namespace="acme/alice") as swarm:
        (result,) = replay(swarm, namespace="acme", saw=PRICE, without=[PRICE])
    assert texts(result.after.said) == ["Steel: unknown"]


def test_pruned_and_erased_cycles_and_those_of_a_former_brain_are_reported(works):
    with after_asking(works, "Hello.") as swarm:
        swarm.send("Ops:Clerk", "What does steel cost?")
        trio.run(swarm.run)
        works.clock.advance(days=1)
        swarm.send("Ops:Foreman", "Break.")
        trio.run(swarm.run)
        swarm.store.erase(PRICE)
        prune(database_of(swarm.store), int(works.clock.now.timestamp() - 60) * 10**6)
    with swarm_of(works.location, {"Quoter": quote}) as swarm:
        results = replay(swarm)
        with pytest.raises(NotFound, match="erased"):
            replay(swarm, assume=CHEAP)
    assert [(each.after.ending, each.changed) for each in results] == [
        ("pruned", False),
        ("erased", False),
        ("skipped", False),
    ]


def test_a_replay_keeps_to_the_budgets_of_a_run(works):
    after_asking(works, *["What does steel cost?"] * 3).close()
    with works.swarm(limits={"run": {"requests": 2}}) as swarm:
        seen = []
        results = replay(swarm, live=True, progress=lambda *count: seen.append(count))
    assert sorted(each.after.ending for each in results) == ["done", "done", "stopped"]
    assert "limits.run.requests" in "".join(each.after.reason or "" for each in results)
    assert (len(works.model.requests), seen) == (5, [(1, 3), (2, 3), (3, 3)])
    assert not any(each.changed for each in results)


def test_the_store_takes_writes_while_the_model_answers_and_a_running_swarm_keeps_its_model(works):
    class Model(ScriptedModel):
        closed = 0

        async def close(self):
            self.closed += 1

    def meddle(request):
        swarm.store.create("Ops:Rep:Meanwhile", "Written.", rename=True)
        return answer(request)

    works.model = Model(meddle)
    with works.swarm() as swarm, swarm.running():
        swarm.ask_sync("Ops:Rep", "Hello.")
        assert replay(swarm, live=True)[0].requests == 1
        assert (works.model.closed, len(swarm.store.list())) == (0, 2)


def test_a_saved_file_has_only_what_its_cycles_saw_and_needs_no_store(works, tmp_path):
    with after_asking(works, "My zebra is ill.", "What does steel cost?", "My yak is well.") as swarm:
        swarm.store.update(PRICE, "Steel costs 555.")
        swarm.store.create("Ops:Buyer:Other", "Unseen.")
        replay(swarm, [2], save=(file := tmp_path / "case.jsonl"))
        with pytest.raises(InvalidInput, match="another name"):
            replay(swarm, [2], save=file)
        with pytest.raises(NotFound, match="no cycle 1"):
            replay(swarm, [1], file=file)
    assert file.stat().st_mode & 0o077 == 0
    assert [word in file.read_text() for word in ("zebra", "900", "yak", "costs 555", "Unseen")] == [
        1,
        1,
        0,
        0,
        0,
    ]
    works.location = str(tmp_path / "absent.db")
    (result,) = replay(works.swarm({"instructions": "Be a pirate."}), file=file, assume=CHEAP)
    assert texts(result.after.said) == ["Ahoy: 90"]
    assert works.model.requests[-1].turns[1:3] == works.model.requests[1].turns[1:3]
    with pytest.raises(NotFound, match="no store"):
        replay(works.swarm())
    assert not (tmp_path / "absent.db").exists()


def test_a_saved_file_lacks_what_was_forgotten_before_and_is_refused_once_edited(works, tmp_path):
    with after_asking(works, "I keep a zebra. I live in Leeds.") as swarm:
        for name, text in (("Pet", "I keep a zebra."), ("Home", "I live in Leeds.")):
            mention = partial(
                tiers.mention, id=MemId("Ops", "Rep", name), text=text, by=Author("Ops:Rep", None, 1)
            )
            database_of(swarm.store).write(mention)
        swarm.store.forget("Ops:Rep:Pet")
        swarm.send("Ops:Rep", "Hello.", thread="t")
        trio.run(swarm.run)
        assert not replay(swarm, [1])[0].requests
        replay(swarm, [2], save=(file := tmp_path / "case.jsonl"))
        assert ("Leeds" in file.read_text(), "zebra" in file.read_text()) == (True, False)
        assert not replay(swarm, file=file)[0].requests
        file.write_text(file.read_text().replace('"hash":"', '"hash":"0'))
        with pytest.raises(InvalidInput, match="edited"):
            replay(swarm, file=file)


def test_mistakes_are_refused_by_name(works):
    with after_asking(works, "Hello.") as swarm:
        for options, error, words in [
            ({"cycles": [9]}, NotFound, "no cycle 9"),
            ({"cycles": 1}, InvalidInput, "list of numbers"),
            ({"brain": "Ops:Rap"}, NotFound, "Did you mean Ops:Rep"),
            ({"saw": "Ops:Buyer:Nothing"}, NotFound, "no memory"),
            ({"without": ["Ops:Buyer:Nothing"]}, NotFound, "no memory"),
            ({"without": PRICE}, InvalidInput, "without=\\["),
            ({"assume": {f"{PRICE}:7": "x"}}, NotFound, "no version"),
            ({"assume": CHEAP, "without": [PRICE]}, InvalidInput, "twice"),
            ({"file": __file__}, InvalidInput, "not from"),
        ]:
            with pytest.raises(error, match=words):
                replay(swarm, **options)
