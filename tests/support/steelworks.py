"""A swarm with every kind of brain and step, whose past the tests of replay ask about."""

import io
import re

import trio

from brains import NoReply, ToolError, tool
from brains.models import ToolCall
from brains.testing import ScriptedModel
from ltm import NotFound
from ltm.db import transfer
from ltm.store import database_of
from tests.support.swarms import swarm_of

PRICE = "Ops:Buyer:Price"
CHEAP = {PRICE: "Steel costs 90."}


def export_of(store):
    text = io.StringIO()
    database_of(store).read(lambda tx: transfer.dump(tx, text.write, lambda *_: None))
    return text.getvalue()


def replay(swarm, *arguments, **options):
    return trio.run(lambda: swarm.replay(*arguments, **options))


def texts(items):
    return [item.text for item in items]


def price_in(text):
    return next(iter(re.findall(r"Steel costs (\d+)", text)), "unknown")


def answer(request):
    """A model that acts on the last message, and on what its prompt says of the price."""
    prompt, last = "\n".join(turn.text for turn in request.turns), request.turns[-1]
    if last.role == "tool":
        results = [turn.text.splitlines()[-1] for turn in request.turns if turn.role == "tool"]
        return f"Done: {' '.join(results)}"
    asked = last.text.rpartition("# Message from")[2]
    if "Refund" in asked:
        return ToolCall("refund", {"order": 7})
    if "Ask around" in asked:
        return [ToolCall("delegate", {"to": to, "text": "What is steel at?"}) for to in ("Quoter", "Clerk")]
    if "Look it up" in asked:
        return ToolCall("search", {"query": "steel"})
    if "Note that" in asked:
        return ToolCall("remember", {"name": "Note", "text": asked.splitlines()[-1]})
    if "Order" in asked:
        return ToolCall("order", {"price": price_in(prompt)})
    return f"{'Ahoy' if 'pirate' in prompt else 'Steel'}: {price_in(prompt)}"


class Steelworks:
    """`ran` lists the calls of outside tools."""

    def __init__(self, location, clock):
        self.location, self.clock, self.ran = location, clock, []
        self.model = ScriptedModel(answer)

        def refund(order: int) -> str:
            """Give the money back."""
            self.ran.append("refund")
            return f"Refund {len(self.ran)} is made."

        def order(price: str) -> str:
            """Buy steel."""
            self.ran.append("order")
            return f"Order {len(self.ran)} is placed."

        def scales() -> str:
            """Weigh the stock."""
            self.ran.append("scales")
            raise ValueError("They are broken.")

        self.tools = {
            "refund": {"python": tool(refund), "approve": True},
            "order": {"python": tool(order)},
            "scales": {"python": tool(scales, idempotent=True)},
        }

    def swarm(self, rep=None, quoter=None, **config):
        brains = {
            "Rep": {"replicas": 2} | (rep or {}),
            "Clerk": {},
            "Quoter": quoter or quote,
            "Foreman": oversee,
        }
        return swarm_of(self.location, brains, model=self.model, clock=self.clock, tools=self.tools, **config)

    def work(self, swarm):
        """Leaves one cycle parked, and one dead."""
        swarm.store.create(PRICE, "Steel costs 900.")
        swarm.store.create("Ops:Foreman:Count", "0")
        swarm.store.mention("Ops:Buyer:Yard", "The steel yard is muddy.")
        for namespace in (None, "acme/alice", "acme/bob"):
            for text in ("What does steel cost?", "Note that steel rusts.", "Look it up.", "Ask around."):
                swarm.send("Ops:Rep", text, namespace=namespace)
            for thread, text in enumerate(["Refund it.", "Order steel."]):
                swarm.send("Ops:Rep", text, namespace=namespace, thread=f"t{thread}")
            swarm.send("Ops:Foreman", "Begin.", namespace=namespace)
        swarm.send("Ops:Foreman", "Break.")
        trio.run(swarm.run)
        approvals = [item for item in swarm.pending() if item.kind == "approval"]
        swarm.approve(approvals[0].id)
        swarm.deny(approvals[1].id, "Too late.")
        for item in swarm.pending():
            if item.kind == "question":
                swarm.answer(item.id, f"Go on, {item.id}.")
        trio.run(swarm.run)
        self.clock.advance(hours=2)
        trio.run(swarm.run)


async def quote(cycle):
    try:
        price = price_in((await cycle.memory.get(PRICE)).text)
    except NotFound:
        price = "unknown"
    made = await cycle.memory.create("Quote", f"A ton is {price}.", rename=True)
    await cycle.reply((await cycle.memory.get(made.id.latest)).text)


async def oversee(cycle):
    await cycle.scratch.set("seen", seen := await cycle.scratch.get("seen", 0) + 1)
    if cycle.message.text == "Break.":
        await cycle.call("scales")
    heard = []

    async def ask(brain):
        heard.append((await cycle.request(brain, "What is steel at?")).speaker)

    async with trio.open_nursery() as nursery:
        for brain in ("Clerk", "Quoter"):
            nursery.start_soon(ask, brain)
    with trio.move_on_after(0):
        await cycle.say("Never.")
    try:
        await cycle.call("scales")
    except (ToolError, NoReply) as error:
        heard.append(str(error))
    await cycle.ram.load((await cycle.memory.mention("Shift", f"Shift {seen} has begun.")).id.latest)
    heard += [await cycle.ask_person("Shall I?"), len(await cycle.memory.list()), await cycle.scratch.keys()]
    await cycle.sleep(3600)
    heard += [hit.item.id.name for hit in await cycle.memory.search("steel", 3)]
    await cycle.say(f"{heard} {len(await cycle.timeline.search('steel'))}")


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
