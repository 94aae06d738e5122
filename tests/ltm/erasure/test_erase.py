"""`erase` and `timeline.erase` remove every copy, and nothing else."""

import json

import pytest
import trio

from brains.models import ToolCall
from brains.testing import ScriptedModel
from ltm import InvalidInput, MemId, NotFound
from ltm.execution import cycles, inbox, pruning
from ltm.store import database_of
from runtime.reports.trace import trace
from tests.support.erasing import places_holding, prompt_of, rows_of, talk, texts
from tests.support.swarms import brain_of, said, swarm_of

SECRET = "ZX9981QK"
PASSPORT = "Ops:Shared:Passport"
KNOWN = {PASSPORT: f"Ana's passport number is {SECRET}."}


def parrot(request):
    """Gives the secret away when it is asked and can see it."""
    if "pasta" in request.turns[-1].text.rpartition("# Message")[2]:
        return "Boil it for nine minutes."
    return f"It is {SECRET}." if SECRET in prompt_of(request) else "I do not know."


def dead_letters(store):
    return [cycle.error for cycle in database_of(store).read(cycles.dead_letters)]


async def test_a_reply_that_was_copied_from_the_window_goes_and_the_rest_of_the_chat_stays(location):
    model = ScriptedModel(parrot)
    with swarm_of(location, {"A": {}}, model=model, memories=KNOWN) as swarm:
        asked = ["What is Ana's passport number?", "Again?", "And pasta?", "Once more?"]
        await talk(swarm, *asked)
        before = rows_of(swarm.store)

        plan = swarm.store.erase(PASSPORT, preview=True)
        assert rows_of(swarm.store) == before
        done = swarm.store.erase(PASSPORT)

        assert (vars(plan), done, done.cycles, len(done.turns)) == (vars(done), [], [1, 2, 4], 3)
        assert places_holding(swarm.store, location, SECRET) == []
        assert texts(swarm.store) == [*asked[:3], "Boil it for nine minutes.", asked[3]]
        assert database_of(swarm.store).read(lambda tx: trace(tx, 3)).whole
        assert await talk(swarm, asked[0]) == ["I do not know."]
        assert swarm.store.verify() == []


async def test_what_was_sent_on_goes_and_a_memory_that_repeats_it_is_listed(location):
    async def front(cycle):
        await cycle.send("Back", f"Book a flight. {(await cycle.memory.get(PASSPORT)).text}")

    async def back(cycle):
        await cycle.memory.create("Booking", f"Flight booked on {cycle.message.text[-9:]}")
        await cycle.memory.create("Seat", "A window seat.")
        await cycle.say("Done.")

    with swarm_of(location, {"A": front, "Back": back}, memories=KNOWN) as swarm:
        store = swarm.store
        await talk(swarm, "Book me a flight")
        store.create("Ops:Shared:ByHand", f"Visa for {SECRET}")
        store.create("Ops:Shared:Rule", "A passport number has eight characters.")
        others = store.erase(PASSPORT)
        assert [id.name for id in others] == ["Booking", "Seat", "ByHand"]
        assert others.repeating == [MemId.parse("Ops:Back:Booking"), MemId.parse("Ops:Shared:ByHand")]
        for id in others.repeating:
            store.erase(id)
        assert places_holding(store, location, SECRET) == []
        assert texts(store) == ["Book me a flight", "Done."]


@pytest.mark.parametrize(
    ("told", "passed_on"),
    [
        ([f"My passport is {SECRET}"], f"passport {SECRET}"),
        (["We have just moved to Zqxvolk, at last."], "Ana lives in Zqxvolk."),
        (["We have just moved to Zqxvolk, at last.", "Pasta?", "File that."], "Ana lives in Zqxvolk."),
    ],
)
async def test_it_is_followed_back_to_the_person_who_said_it(location, told, passed_on):
    async def front(cycle):
        await cycle.ask()
        if cycle.message.text == told[-1]:
            await cycle.send("Clerk", passed_on)

    async def clerk(cycle):
        await cycle.memory.create("Fact", cycle.message.text)

    with swarm_of(location, {"A": front, "Clerk": clerk}, model=ScriptedModel(lambda _: "Fine.")) as swarm:
        await talk(swarm, "Where should one live?", *told)
        swarm.store.erase("Ops:Clerk:Fact")
        assert places_holding(swarm.store, location, SECRET, "Zqxvolk") == []
        assert texts(swarm.store) == ["Where should one live?", *told[1:]]


@pytest.mark.parametrize("pruned", [False, True])
async def test_it_is_followed_through_a_scratchpad_even_once_that_is_overwritten(location, pruned):
    async def keeper(cycle):
        match cycle.message.text:
            case "keep":
                await cycle.scratch.set(
                    "copy", json.dumps({"a": "\n" + (await cycle.memory.get("Home")).text})
                )
                await cycle.scratch.set("page", 12)
            case "move":
                await cycle.scratch.set("moved", await cycle.scratch.get("copy"))
                await cycle.scratch.delete("copy")
            case "tell":
                await cycle.say(json.loads(await cycle.scratch.get("moved"))["a"])
            case _:
                await cycle.say(str(await cycle.scratch.keys()))

    with swarm_of(location, {"A": keeper}, memories={"Ops:A:Home": "Жлобин"}) as swarm:
        for text in ("keep", "move", "tell"):
            await talk(swarm, text, thread=text)
        if pruned:
            pruning.prune(database_of(swarm.store), 2**60)
        assert swarm.store.erase("Ops:A:Home").scratch == 1
        assert places_holding(swarm.store, location, "Жлобин", "u0416") == []
        assert await talk(swarm, "list") == ["['page']"]


async def test_a_scratchpads_key_that_holds_it_is_followed_to_whoever_listed_the_keys(location):
    async def keeper(cycle):
        if cycle.message.text == "keep":
            await cycle.scratch.set((await cycle.memory.get(PASSPORT)).text[-9:], True)
        else:
            await cycle.scratch.keys()

    with swarm_of(location, {"A": keeper}, memories=KNOWN) as swarm:
        await talk(swarm, "keep", "list")
        swarm.store.erase(PASSPORT)
        assert places_holding(swarm.store, location, SECRET) == []


async def test_waiting_messages_stay_unless_they_carry_it_and_those_become_dead_letters(location):
    async def dispatch(cycle):
        extra = cycle.ram[PASSPORT].text if cycle.message.text == "3" else ""
        await cycle.send("Billing", f"Invoice {cycle.message.text} {extra}".strip())

    async def bill(cycle):
        await cycle.say(cycle.message.text)

    brains = {
        "A": {"class": brain_of(dispatch), "ram": {"hold": [PASSPORT]}},
        "Billing": {"class": brain_of(bill), "limits": {"brain": {"steps": 1}}},
    }
    with swarm_of(location, brains, memories=KNOWN) as swarm:
        for number in range(5):
            swarm.send("Ops:A", str(number))
        assert (await swarm.run()).waiting == 4
        [lost] = swarm.store.erase(PASSPORT).dead_letters
        assert swarm.store.timeline.get(lost).recipient == "Ops:Billing"
        assert dead_letters(swarm.store) == [f"its message was erased with {PASSPORT}"]
        assert database_of(swarm.store).read(inbox.counts) == {"Ops:Billing": 3}
    with swarm_of(location, {"A": dispatch, "Billing": bill}) as swarm:
        assert [block.text for block in (await swarm.run()).said] == ["Invoice 1", "Invoice 2", "Invoice 4"]


async def test_a_running_cycle_that_has_only_read_it_is_stopped_and_can_be_retried(location):
    async def slow(cycle):
        text = (await cycle.memory.get(PASSPORT)).text
        if text:
            await trio.to_thread.run_sync(swarm.store.erase, PASSPORT)
        await cycle.say(f"[{text}]")

    with swarm_of(location, {"A": slow}, memories=KNOWN) as swarm:
        swarm.send("Ops:A", "go")
        assert "using text that was erased" in (await swarm.run()).dead[1]
        database_of(swarm.store).write(lambda tx: cycles.retry(tx, 1, fresh=False))
        assert said(await swarm.run()) == ["[]"]


async def test_an_approval_that_holds_it_goes_and_one_that_does_not_still_waits(location):
    async def booker(cycle):
        number = (await cycle.memory.get(PASSPORT)).text if cycle.message.text == "flight" else "table 5"
        await cycle.say(f"{await cycle.ask_person(f'Book with {number}?')}, then.")

    brains = {"A": {"class": brain_of(booker), "ram": {"hold": [PASSPORT]}}}
    with swarm_of(location, brains, memories=KNOWN) as swarm:
        for text in ("flight", "dinner"):
            swarm.send("Ops:A", text, thread=text)
        swarm.send("Ops:A", "hotel", thread="flight")
        assert len((await swarm.run()).pending) == 2
        assert swarm.store.erase(PASSPORT).dead_letters == [1]
        assert places_holding(swarm.store, location, SECRET) == []
        assert dead_letters(swarm.store) == [f"its journal was erased with {PASSPORT}"]
        [dinner] = swarm.pending()
        swarm.answer(dinner.id, "Yes")
        summary = await swarm.run()
        assert (said(summary), [item.thread for item in summary.pending]) == (["Yes, then."], ["flight"])


async def test_wide_also_takes_a_paraphrase_even_after_a_plain_erase(location):
    model = ScriptedModel("By the Tagus.", "As I said, by that river.", "Hello.")
    memories = {"Ops:A:Home": "Ana lives in Lisbon."}
    with swarm_of(location, {"A": {}}, model=model, memories=memories) as swarm:
        await talk(swarm, "Ana lives where?", "Sorry?")
        await talk(swarm, "Hi", thread="other")
        assert swarm.store.erase("Ops:A:Home").turns == []
        swarm.store.erase("Ops:A:Home", wide=True)
        assert places_holding(swarm.store, location, "Tagus", "river") == []
        assert texts(swarm.store) == ["Ana lives where?", "Sorry?", "Hi", "Hello."]


async def test_a_turn_that_never_became_a_memory_can_be_erased_with_its_echoes(location):
    with swarm_of(location, {"A": {}}, model=ScriptedModel(parrot)) as swarm:
        await talk(swarm, f"Oops, {SECRET}", "Question 1 on pasta", "Again?", "Question 2 on pasta")
        swarm.store.timeline.erase(block=1)
        assert places_holding(swarm.store, location, SECRET) == []
        first = swarm.store.timeline.search("Question 1", mode="keyword")[0].item
        assert swarm.store.timeline.erase(block=first.id).turns == [first.id]
        answer = "Boil it for nine minutes."
        assert texts(swarm.store) == [answer, "Again?", "Question 2 on pasta", answer]


async def test_erasing_a_thread_lists_its_memories_and_leaves_other_threads(location):
    model = ScriptedModel(ToolCall("remember", {"name": "Pet", "text": "Has a cat."}), "Zqxvolk!", "Hello.")
    with swarm_of(location, {"A": {}}, model=model) as swarm:
        await talk(swarm, "My cat and I left Zqxvolk.", thread="one")
        await talk(swarm, "Hi", thread="two")
        swarm.send("Ops:A", "Still there?", thread="one")
        done = swarm.store.timeline.erase(thread="one")
        assert (done, len(done.dead_letters)) == ([MemId.parse("Ops:A:Pet")], 1)
        assert places_holding(swarm.store, location, "Zqxvolk", "Still there") == []
        assert (texts(swarm.store), swarm.store.verify()) == (["Hi", "Hello."], [])


async def test_what_cannot_be_erased_is_refused_with_the_cure(location):
    with swarm_of(location, {"A": {}}, model=ScriptedModel("Hello.")) as swarm:
        await talk(swarm, "Hi")
        swarm.store.within("alice").timeline.append("hers", "Alice", "Hi")
        timeline = swarm.store.timeline
        for arguments, error, hint in [
            ({}, InvalidInput, "either block="),
            ({"block": 1, "thread": "t"}, InvalidInput, "either block="),
            ({"block": 2}, InvalidInput, "message, block 1"),
            ({"block": 999}, NotFound, "no block 999"),
            ({"thread": "nope"}, NotFound, "no thread 'nope'"),
            ({"thread": "hers"}, NotFound, "which namespace"),
        ]:
            with pytest.raises(error, match=hint):
                timeline.erase(**arguments)
        with pytest.raises(PermissionError):
            swarm.store.within("alice").timeline.erase(block=1)
