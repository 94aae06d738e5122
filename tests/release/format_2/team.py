"""The swarm of the format-2 store. Its journals record these calls, so they must stay as they are."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from brains import Brain, NoReply, ToolError, tool
from brains.models import ToolCall
from runtime import Swarm
from tests.support.literal_model import literal

STORE = Path(__file__).with_name("store.sqlite3")
EXPORT = Path(__file__).with_name("export.jsonl")
SAVED = Path(__file__).with_name("cycles.jsonl")

START = datetime(2026, 3, 1, 9, tzinfo=UTC)
PRICE, QUOTE = "Shop:Buyer:Price", "Shop:Rep:Quote"
ANA = {"namespace": "acme/ana", "thread": "chat", "speaker": "Ana"}
REFUND = "Please refund order 7?"


def write_files(folder):
    """A document and a chat log, which the store has imported into the namespace acme."""
    document, log = Path(folder, "returns.md"), Path(folder, "log.jsonl")
    document.write_text("# Returns\n\nGoods may come back within 30 days.\n")
    log.write_text('{"speaker": "Di", "text": "The boiler is new.", "at": "2025-06-01T12:00Z"}\n')
    return document, log


def copy_to(folder):
    """Opening a store writes beside it, so the committed one is never opened."""
    return shutil.copyfile(STORE, Path(folder, "copy.db"))


def answer(request):
    """The one model of all brains, of the compactor and of summaries."""
    last, tools = request.turns[-1], [tool.name for tool in request.tools]
    if request.schema:
        return literal(request)
    if "Summarise" in last.text:
        return "They spoke of parcels."
    if last.role == "tool":
        return "Your refund is paid." if "delegate" in tools else "Refund paid."
    if tools == ["refund"]:
        return ToolCall("refund", {"order": 7})
    if "delegate" in tools and REFUND in last.text.rpartition("# Message")[2]:
        return ToolCall("delegate", {"to": "Shop:Billing", "text": "Refund order 7."})
    return "Noted."


class Rep(Brain):
    async def think(self, cycle):
        price = await cycle.ram.load(PRICE, hold=True)
        await cycle.memory.create(QUOTE, f"Quoted: {price.text}")
        await cycle.scratch.set("quoted", price.version)
        await cycle.say(f"{price.text} {await cycle.ask('Any remark?')}")


class Clerk(Brain):
    """Takes each kind of step that format 1 lacks. What it says at the end needs each recorded result."""

    async def think(self, cycle):
        if cycle.message.text != "Start":
            await cycle.scratch.set("tally", await cycle.scratch.get("tally", 0) + 1)
            return
        memory = cycle.memory
        await memory.create(
            "Office", "The office is in Leeds.", meta={"floor": 3}, valid_from="2020-01-01T00:00Z"
        )
        await memory.update("Office", "The office is in York.", valid_from="2024-01-01T00:00Z")
        await memory.update("Office", "The office is in Hull.", correction=True)
        await memory.mention("Van", "The van is red.", said_at="2026-02-28T00:00Z")
        await cycle.ram.load("Office", hold=True)
        [hit] = await memory.search("stopcock", 1, mode="keyword", agent="Shop")
        found = [
            await cycle.scratch.get("tally"),
            (await memory.get("Office", valid_at="2021-01-01T00:00Z")).text,
            [each.version for each in await memory.list(meta={"floor": {"$gte": 3}}, brain="Clerk")],
            "stopcock" in hit.passage and hit.span[0] > 0,
            (await cycle.timeline.search("Porto", 1, said_until="2025-01-01T00:00Z"))[0].item.speaker,
            await cycle.call("refund", order=1),
        ]
        with suppress(ToolError):
            found.append(await cycle.call("refund", order=2))
        with suppress(NoReply):
            found.append(await cycle.ask_person("Anybody there?", timeout=60))
        found.append(await cycle.ask_person("Which colour?"))
        await cycle.sleep(timedelta(hours=1))
        found.append(await cycle.ask_person("Which size?"))
        await cycle.say(str(found))


class Sleeper(Brain):
    async def think(self, cycle):
        await cycle.sleep(timedelta(days=1))
        await cycle.say("Awake.")


class Fragile(Brain):
    async def think(self, cycle):
        raise ValueError("It broke.")


def swarm(store, model, clock, folder, paid):
    """Each refund that is made is added to `paid`."""

    @tool
    def refund(order: int) -> str:
        """Pay an order back."""
        paid.append(order)
        return f"Paid {order}."

    plain = {"compactor": "off", "tools": []}
    roles = {
        "Triage": {"tools": ["delegate"], "window": 300, "recall": {"k": 2}},
        "Billing": plain | {"description": "Refunds.", "tools": ["refund"]},
        "Writer": plain,
        "Rep": {"class": Rep},
        "Clerk": {"class": Clerk, "tools": ["refund"]},
        "Sleeper": {"class": Sleeper},
        "Fragile": {"class": Fragile},
    }
    config = {
        "limits": {"retries": 0, "run": {"tokens": 1_000_000}},
        "models": {"default": {"provider": "local", "price": {"input": 1, "output": 2}}},
        "tools": {"refund": {"python": refund, "approve": True}},
        "agents": {"Shop": {"brains": roles}},
    }
    return Swarm.from_dict(config, folder=folder, store=store, models={"default": model}, clock=clock)
