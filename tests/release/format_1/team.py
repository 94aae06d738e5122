"""The swarm of the format-1 store. Its journals record these calls, so they must stay as they are."""

import math
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from brains import Brain, tool
from brains.models import Request, Turn
from ltm import NotFound
from runtime import Swarm

STORE = Path(__file__).with_name("store.sqlite3")
EXPORT = Path(__file__).with_name("export.jsonl")

START = datetime(2025, 3, 1, 9, tzinfo=UTC)
PLAN, COUNT = "Ops:Shared:Plan", "Ops:Shared:Count"


def copy_to(folder):
    """Opening a store writes beside it, so the committed one is never opened."""
    return shutil.copyfile(STORE, Path(folder, "copy.db"))


@tool
def weather(town: str) -> str:
    """The weather in a town."""
    return f"Dry in {town}."


class Foreman(Brain):
    """Takes every kind of step, and then waits for the writer. What it says needs each recorded result."""

    async def think(self, cycle):
        if cycle.message.text != "Start":
            await cycle.say(f"Tally {await cycle.scratch.get('tally')}")
            return
        memory = cycle.memory
        with suppress(NotFound):
            await memory.get("Missing")
        count = await memory.modify(COUNT, lambda n: str(int(n) + 1))
        tools = await memory.update((await memory.create("Tools", "A ladder.")).id, "A ladder and a saw.")
        await memory.pin((await memory.mention("Yard", "The yard is muddy.")).id)
        await memory.forget((await memory.create("Draft", "Scribbles.")).id)
        found = [
            (await memory.get(PLAN)).version,
            len(await memory.history(PLAN)),
            (await memory.search("roof", 1, mode="keyword"))[0].item.id.name,
            len(await memory.similar(PLAN, 2)),
            len(await memory.list(brain="Shared", agent="Ops")),
            (await cycle.timeline.get((await cycle.timeline.search("Porto", 1))[0].item.id)).speaker,
        ]
        await cycle.ram.load(tools.id.latest, hold=True)
        await cycle.ram.unload((await cycle.ram.load(count.id)).id)
        await cycle.ram.peek("Ops:Writer")
        await cycle.recall()
        await cycle.scratch.set("tally", await cycle.scratch.get("tally", 0) + 1)
        await cycle.scratch.delete("nothing")
        found.append(await cycle.scratch.keys())
        ledger = await cycle.ledgers.open("Repair", "Mend the roof", ["Buy tiles", "Lay them"])
        await cycle.ledgers.update(ledger.id, 1, "done")
        found.append(await cycle.ask("Is it dry?", result=bool, tools=[weather]))
        found.append((await cycle.model.request(Request((Turn("user", "Say ready."),)))).text)
        await cycle.send("Ops:Fragile", "fine")
        await cycle.say("Asking the writer.")
        report = await cycle.request("Ops:Writer", "Write up the roof.", timeout=math.inf)
        await cycle.ledgers.update(ledger.id, 2, "done")
        await cycle.say(f"{report.text} {count.text} {cycle.rom['shift']} {found}")


class Fragile(Brain):
    class Options(Brain.Options):
        mended: bool

    async def think(self, cycle):
        await cycle.scratch.set("handled", await cycle.scratch.get("handled", 0) + 1)
        await cycle.ram.load(PLAN)
        if cycle.message.text != "fine" and not self.options.mended:
            raise ValueError("It broke.")
        await cycle.say(f"Handled {cycle.message.text}")


def swarm(store, models, clock, folder, mended=False):
    brains = {
        "Foreman": {"class": Foreman, "model": "foreman"},
        "Writer": {"model": "writer", "compactor": "off", "ram": {"hold": [PLAN]}},
        "Fragile": {"class": Fragile, "options": {"mended": mended}},
    }
    config = {
        "limits": {"retries": 0, "run": {"tokens": 1_000_000}},
        "models": {
            name: {"provider": "local", "price": {"input": 1, "output": 2}}
            for name in ("default", "foreman", "writer")
        },
        "rom": {"rules": "Be brief.", "now": {"clock": "UTC"}},
        "agents": {"Ops": {"brains": brains}, "Home": {"brains": {"Companion": {}}}},
        "memories": {COUNT: "0"},
        "input": [{"to": "Ops:Fragile", "text": "fine"}],
    }
    return Swarm.from_dict(config, folder=folder, store=store, models=models, clock=clock)
