import time

import pytest
import trio

from brains import Brain, NoReply
from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM, StoreError
from tests.support.swarms import brain_of, said, swarm_of

COUNT = "Ops:Shared:Count"


async def count(cycle):
    await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))


async def echo(cycle):
    await cycle.reply(f"{cycle.address} heard {cycle.message.text}")


async def test_replicas_share_their_roles_messages_and_lose_no_update(location):
    workers = {"Worker": {"class": brain_of(count), "replicas": 8}}
    messages = [{"to": "Ops:Worker", "text": "tick"}] * 100
    with swarm_of(location, workers, memories={COUNT: "0"}, input=messages) as swarm:
        assert (await swarm.run()).cycles == 100
        history = swarm.store.history(COUNT)
    assert [memory.text for memory in history] == [str(n) for n in range(101)]
    assert {memory.author for memory in history[1:]} == {f"Ops:Worker{n}" for n in range(1, 9)}


async def test_input_and_memories_apply_once_for_each_store(location):
    config = {"memories": {COUNT: "0"}, "input": [{"to": "Ops:A", "text": "tick"}]}
    assert [(await swarm_of(location, {"A": count}, **config).run()).cycles for _ in range(2)] == [1, 0]
    config["input"].insert(0, {"to": "Ops:A", "text": "tock"})
    with swarm_of(location, {"A": count}, **config) as swarm:
        await swarm.run()
        assert swarm.store.get(COUNT).text == "2"


async def test_the_configs_input_comes_before_what_is_sent(location):
    swarm = swarm_of(location, {"A": echo}, input=[{"to": "Ops:A", "text": "notes"}])
    swarm.send("Ops:A", "question")
    assert said(await swarm.run()) == ["Ops:A heard notes", "Ops:A heard question"]


async def test_a_lone_worker_keeps_a_cycle_that_blocks_past_its_lease(location):
    attempts = []

    async def blocking(cycle):
        attempts.append(await cycle.scratch.set("x", 1))
        time.sleep(0.3)
        await trio.sleep(0.2)
        await cycle.say("done")

    swarm = swarm_of(location, {"A": blocking}, input=[{"to": "Ops:A", "text": "x"}], limits={"lease": 0.1})
    assert said(await swarm.run()) == ["done"]
    assert len(attempts) == 1


async def test_a_brain_takes_its_messages_in_order_and_one_at_a_time(location):
    events = []

    async def think(cycle):
        events.append(cycle.message.text)
        await cycle.scratch.set("x", 1)
        events.append(cycle.message.text)

    await swarm_of(location, {"A": think}, input=[{"to": "Ops:A", "text": text} for text in "abc"]).run()
    assert "".join(events) == "aabbcc"


async def test_a_busy_brain_does_not_starve_another(location):
    messages = [*({"to": "Ops:Busy", "text": "x"} for _ in range(30)), {"to": "Ops:Quiet", "text": "x"}]
    swarm = swarm_of(location, {"Busy": echo, "Quiet": echo}, input=messages, limits={"concurrency": 1})
    assert said(await swarm.run()).index("Ops:Quiet heard x") <= 2


async def test_a_model_gets_no_more_requests_at_once_than_it_takes(location):
    class Narrow(ScriptedModel):
        concurrency = 3
        inside = most = 0
        full = trio.Event()

        async def request(self, request, on_text):
            self.inside += 1
            self.most = max(self.most, self.inside)
            if self.inside == 3:
                self.full.set()
            await self.full.wait()
            await trio.sleep(0.02)
            self.inside -= 1
            return await super().request(request, on_text)

    model = Narrow(lambda request: "ok")
    messages = [{"to": "Ops:A", "text": "x"}] * 12
    assert (
        len(said(await swarm_of(location, {"A": {"replicas": 12}}, model=model, input=messages).run())) == 12
    )
    assert model.most == 3


async def test_queued_messages_appear_in_the_window_beside_their_replies(location):
    model = ScriptedModel("r1", "r2", "r3")
    await swarm_of(
        location, {"A": {}}, model=model, input=[{"to": "Ops:A", "text": f"m{n}"} for n in (1, 2, 3)]
    ).run()
    prompts = [[turn.text[-2:] for turn in request.turns[1:]] for request in model.requests]
    assert prompts == [["m1"], ["m1", "r1", "m2"], ["m1", "r1", "m2", "r2", "m3"]]


async def test_a_branch_shows_the_past_that_it_shares_and_no_more(location):
    model = ScriptedModel("r1", "r2", "r3")
    with swarm_of(location, {"A": {}}, model=model) as swarm:
        swarm.send("Ops:A", "m1")
        [reply] = (await swarm.run()).said
        swarm.send("Ops:A", "m2")
        await swarm.run()
        swarm.send("Ops:A", "m3", thread=swarm.store.timeline.branch(reply.id))
        await swarm.run()
    assert [turn.text[-2:] for turn in model.requests[-1].turns[1:]] == ["m1", "r1", "m3"]


async def test_final_text_reaches_another_brain_only_by_a_route(location):
    async def listen(cycle):
        await cycle.say(f"got {cycle.message.text}")

    swarm = swarm_of(location, {"A": {"route": "Ops:C"}, "B": {}, "C": listen}, model=ScriptedModel("a", "b"))
    swarm.send("Ops:A", "go")
    assert said(await swarm.run()) == ["a", "got a"]
    swarm.send("Ops:B", "go")
    assert said(await swarm.run()) == ["b"]


async def test_a_store_that_is_asked_for_during_a_run_stays_open_until_close(location):
    stores = []

    async def think(cycle):
        stores.append(swarm.store)

    swarm = swarm_of(location, {"A": think}, memories={COUNT: "0"}, input=[{"to": "Ops:A", "text": "x"}])
    await swarm.run()
    assert stores[0].get(COUNT).text == "0"
    swarm.close()
    with pytest.raises(StoreError, match="is closed"):
        stores[0].get(COUNT)


async def test_ram_survives_a_restart_and_can_be_peeked_at(location):
    async def load(cycle):
        await cycle.ram.load(COUNT)

    async def peek(cycle):
        await cycle.say(" ".join(str(memory.id) for memory in await cycle.ram.peek("A")))

    for address, expected in (("Ops:A", []), ("Ops:B", [f"{COUNT}:1"])):
        swarm = swarm_of(location, {"A": load, "B": peek}, memories={COUNT: "0"})
        swarm.send(address, "go")
        assert said(await swarm.run()) == expected


async def test_a_running_swarm_finds_what_another_connection_writes(location):
    async def think(cycle):
        before = await cycle.memory.search("gate")
        with LTM(location, embedder=WordEmbedder()) as other:
            other.create("Far:Away:Gate", "The gate is open.")
        await cycle.say(f"{len(before)} {len(await cycle.memory.search('gate'))}")

    assert said(await swarm_of(location, {"A": think}, input=[{"to": "Ops:A", "text": "x"}]).run()) == ["0 1"]


async def test_an_open_ledger_is_picked_up_by_each_new_run_until_it_closes(location):
    async def think(cycle):
        ledgers = await cycle.ledgers.list() or [
            await cycle.ledgers.open("Move", "Move house", ["Pack", "Drive"])
        ]
        step = ledgers[0].remaining[0]
        await cycle.ledgers.update(ledgers[0].id, step.number, "done")
        await cycle.say(f"{cycle.message.speaker}: {step.text}")

    runs = [swarm_of(location, {"A": think}, input=[{"to": "Ops:A", "text": "x"}]) for _ in range(3)]
    assert [said(await swarm.run()) for swarm in runs] == [["user: Pack"], ["ledger: Drive"], []]


def asking(address, timeout=60):
    async def think(cycle):
        try:
            answer = (await cycle.request(address, "well?", timeout=timeout)).text
        except NoReply as error:
            answer = str(error)
        await cycle.reply(answer)

    return think


async def ask_a(location, brains, **config):
    return await swarm_of(location, brains, input=[{"to": "Ops:A", "text": "x"}], **config).run()


async def test_a_request_gets_its_reply_even_with_one_slot(location):
    summary = await ask_a(
        location, {"A": asking("B"), "B": asking("C"), "C": echo}, limits={"concurrency": 1}
    )
    assert said(summary) == ["Ops:C heard well?"]
    assert summary.cycles == 3


async def test_an_llm_brain_answers_a_request_and_not_the_person(location):
    assert said(await ask_a(location, {"A": asking("B"), "B": {}}, model=ScriptedModel("Yes."))) == ["Yes."]


async def test_a_circle_of_requests_is_refused_and_does_not_hang(location):
    [answer] = said(await ask_a(location, {"A": asking("B"), "B": asking("C"), "C": asking("A")}))
    assert "would deadlock" in answer


async def test_a_request_that_gets_no_reply_says_why(location):
    async def silent(cycle):
        pass

    async def broken(cycle):
        raise RuntimeError("oops")

    async def slow(cycle):
        await released.wait()

    async def impatient(cycle):
        await asking("B", timeout=0.01)(cycle)
        released.set()

    released = trio.Event()
    cases = [
        (asking("B"), silent, "without a reply"),
        (asking("B"), broken, "dead letter"),
        (impatient, slow, "within"),
    ]
    for asker, asked, reason in cases:
        swarm = swarm_of(location, {"A": asker, "B": asked})
        swarm.send("Ops:A", "go")
        assert reason in (await swarm.run()).said[0].text


async def test_a_dead_letter_names_the_line_of_the_brains_own_file(location):
    class Broken(Brain):
        async def think(self, cycle):
            await cycle.memory.get("Missing")

    [reason] = (await ask_a(location, {"A": {"class": Broken}})).dead.values()
    assert reason.endswith(f"(test_scheduler.py:{Broken.think.__code__.co_firstlineno + 1})")


async def test_a_cancelled_run_takes_no_more_messages_even_for_a_brain_that_awaits_nothing(location):
    scope, seen = trio.CancelScope(), []

    async def brief(cycle):
        seen.append(cycle.message.text)
        scope.cancel()

    with swarm_of(location, {"A": brief}) as swarm:
        for text in "abc":
            swarm.send("Ops:A", text)
        with scope:
            await swarm.run()
    assert seen == ["a"]
