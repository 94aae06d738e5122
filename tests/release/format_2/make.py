"""Make the format-2 store, its export and a file of saved cycles, with every kind of record.

    python -m tests.release.format_2.make

They stand for what users have on disk. Once format 2 is released they are never made again: a later format
gets a folder of its own.
"""

import contextlib
import sqlite3
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import trio

from brains.testing import Clock, ScriptedModel
from ltm import LTM, MemId, tokens
from ltm.db import schema
from ltm.store import database_of, entered
from ltm.timeline import trace_contexts
from runtime.imports.chats import ChatReader
from runtime.imports.files import FileReader
from runtime.imports.memories import MemoryImport
from runtime.imports.rows import Columns
from runtime.imports.timeline import store_turns
from tests.release.format_2.team import (
    ANA,
    EXPORT,
    PRICE,
    REFUND,
    SAVED,
    START,
    STORE,
    answer,
    swarm,
    write_files,
)
from tests.support.cli import brains

TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
PLACES = [("blocks", "text"), ("blocks", "data"), ("cycles", "error"), ("marks", "value")]
"""The columns that may have a path of this machine."""


class Stalling(ScriptedModel):
    """Once it is told to stall, it streams for ever in place of a summary or a report."""

    stalls = False

    async def request(self, request, on_text):
        while self.stalls and any(word in request.turns[-1].text for word in ("Summarise", "Write a report")):
            await on_text("The report ")
            await trio.sleep(0.1)
        return await super().request(request, on_text)


def write_directly(path, clock):
    with LTM(path, clock=clock) as store:
        store.create(PRICE, "Steel costs 900.", meta={"team": "buying"})
        store.create("Shop:Notes:Index", f"See {MemId.parse(PRICE).delimited}.")
        store.create("Shop:Notes:Manual", "Oil the hinges. " * 70 + "\n\nThe stopcock is in the cellar.")
        store.restore(store.update(store.create("Shop:Notes:Gate", "Open.").id, "Shut.").id.with_version(1))
        moved = store.timeline.append("diary", "Bo", "I moved to Porto.", at="2024-12-24T18:00:00Z")
        store.timeline.append(store.timeline.branch(moved.id, "what-if"), "Cy", "Why not Braga?")
        for namespace in ("acme", "acme/ana", "acme/zed"):
            store.within(namespace).create("Shop:Notes:Profile", f"The profile of {namespace}.")
        store.erase_namespace("acme/zed")
        database_of(store).write(lambda tx: tokens.issue(tx, "acme/ana", may_write=True))
        import_files(entered(store, "acme"), *write_files(path.parent))


def import_files(store, document, log):
    """As the commands do, but on the store's own clock."""
    job = MemoryImport("Docs:Shared", FileReader(None))
    job.read([document], Columns())
    job.store(store, lambda *_: None)
    store_turns(store, list(ChatReader(FileReader(None), Columns(), None).read(log)), lambda *_: None)


async def settle(team):
    summary = await team.run()
    assert summary.ok, summary
    return summary.pending


def fill(team, namespace):
    """More turns than the window takes, so that the next message asks for a summary."""
    for number in range(14):
        text = f"Parcel {number} left the depot early, and went by road to the coast and then over the sea."
        team.store.within(namespace).timeline.append("chat", "Courier", text)


async def talk(team, clock):
    """Summaries, and three facts: one changes, one is forgotten and one is erased."""
    for _ in range(2):  # The second summary carries on the first.
        fill(team, "acme/cy")
        team.send("Shop:Triage", "Any news?", namespace="acme/cy", thread="chat")
        await settle(team)
    fill(team, ANA["namespace"])
    said = ["Ana lives in Leeds.", "Ana lives in York. Ana owns a kayak.", "The code is Zqxvolk."]
    for text in said:
        team.send("Shop:Triage", text, **ANA)
        await settle(team)
        clock.advance(minutes=1)
    ana = team.store.within(ANA["namespace"])
    ana.forget(ana.search("kayak", 1, mode="keyword")[0].item.id.latest)
    ana.erase(ana.search("Zqxvolk", 1, mode="keyword")[0].item.id.latest)


async def quote(team):
    """A quote rests on a price that is then corrected."""
    team.send("Shop:Rep", "How much is steel?", thread="sales")
    await settle(team)
    team.store.update(PRICE, "Steel costs 90.")


async def decide(team, clock):
    """The clerk gets an approval, a denial, no answer and an answer. It sleeps, and then asks again."""
    team.send("Shop:Clerk", "Count", namespace="acme", thread="office")
    team.send("Shop:Clerk", "Start", namespace="acme", thread="office")
    team.approve((await settle(team))[0].id, by="Bo")
    team.deny((await settle(team))[0].id, "Too old.", by="Bo")
    await settle(team)
    clock.advance(minutes=2)
    team.answer((await settle(team))[0].id, "Blue.")
    await settle(team)
    clock.advance(hours=1)
    await settle(team)


async def park(team):
    """A refund waits for approval, with the brain that delegated it and a later message behind it."""
    message = team.send("Shop:Triage", REFUND, **ANA, key="request-1")
    database_of(team.store).write(lambda tx: trace_contexts.put(tx, message.id, {"traceparent": TRACEPARENT}))
    team.send("Shop:Triage", "Is it done?", **ANA)
    team.send("Shop:Sleeper", "Sleep")
    await settle(team)


async def interrupt(team, model, copy):
    """Copy the store while a reply streams in and a summary is being written, as a crash would leave it."""
    db, model.stalls = database_of(team.store), True
    under_way = ["SELECT 1 FROM streams", "SELECT 1 FROM jobs WHERE kind = 'summary' AND finished_at IS NULL"]
    fill(team, "acme/bo")
    team.rom.set("shift", "early", "Shop")
    team.send("Shop:Triage", "Any news?", namespace="acme/bo", thread="chat")
    team.send("Shop:Writer", "Write a report.", thread="reports")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(team.run)
        with trio.fail_after(60):
            while not db.read(lambda tx: all(map(tx.row, under_way))):
                await trio.sleep(0.1)
        await trio.to_thread.run_sync(team.store.sync)
        db.backup(copy)
        nursery.cancel_scope.cancel()


def anonymise(path, places):
    """Take out this machine: its name, its real time, and its paths in tracebacks."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE workers SET host = 'elsewhere', pid = 1, pid_space = 'elsewhere', expires_at = 0")
        for place in places:
            for table, column in PLACES:
                db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '')", [f"{place}/"])
        db.execute("VACUUM")
    assert [place for place in places if place.encode() in path.read_bytes()] == []


async def make(folder):
    clock, model, path, copy = Clock(START), Stalling(answer), folder / "team.db", folder / "copy.db"
    write_directly(path, clock)
    with swarm(path, model, clock, folder, paid=[]) as team:
        await talk(team, clock)
        since = clock.advance(minutes=1) - timedelta(seconds=1)
        await quote(team)
        await decide(team, clock)
        await park(team)
        await team.replay(since=since, save=folder / "cycles.jsonl")
        team.send("Shop:Fragile", "Break")
        assert (await team.run()).dead
        await interrupt(team, model, copy)
    anonymise(copy, [sys.prefix, sys.base_prefix, str(Path(__file__).parents[3]), str(folder)])
    STORE.write_bytes(copy.read_bytes())
    SAVED.write_bytes((folder / "cycles.jsonl").read_bytes())
    export = brains("store", "export", "--store", copy)
    assert export.status == 0, export.err
    EXPORT.write_text(export.out, "utf-8")


if __name__ == "__main__":
    if schema.FORMAT != 2:
        sys.exit("This code writes a later format than 2.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trio.run(make, Path(folder).resolve())
