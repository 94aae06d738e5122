"""Make the format-1 store and its export, with every kind of record.

    python -m tests.release.format_1.make

They stand for what users have on disk. Once format 1 is released they are never made again: a later format
gets a folder of its own.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import trio

from brains.models import Reply, ToolCall
from brains.models.openai import OpenAIModel
from brains.testing import Clock, ScriptedModel
from ltm import LTM, MemId
from ltm.backend import cycles, database_of, inbox, schema
from tests.release.format_1.team import EXPORT, PLAN, START, STORE, swarm
from tests.support.cli import brains
from tests.support.model_server import Call, ModelServer, Say


class Stalling(ScriptedModel):
    """When its script has run out, it streams for ever."""

    async def request(self, request, on_text) -> Reply:
        if not self.requests:
            return await super().request(request, on_text)
        while True:
            await on_text("The roof ")
            await trio.sleep(0.1)


def companion(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Say("Noted.", thinking="Nothing to add.")
    if "tools" in body:
        return Call("search", {"query": "Ana"})
    speaker, _, said = last["content"].partition(": ")
    if speaker == "Old":
        return json.dumps({"relation": "separate"})
    fact = said.splitlines()[0]
    return json.dumps({"facts": [{"fact": fact, "keyword": fact.rstrip(".").split()[-1]}]})


def write_by_hand(path, clock, folder):
    with LTM(path, clock=clock, workspace=folder, fade_after=timedelta(days=36_500)) as store:
        store.create(PLAN, "Mend the roof on Friday.", meta={"team": "ops"})
        store.mention("Ops:Notes:Lunch", "Lunch is at noon.")
        clock.advance(hours=1)
        store.update(PLAN, "Mend the roof on Monday.", author="Bo")
        with store.batch() as batch:
            batch.create("Ops:Shared:Index", f"See {MemId.parse(PLAN).delimited}.")
            batch.create("Ops:Notes:部署", "今天讨论了部署方案 🎉")
            batch.create("Ops:Notes:Manual", "Oil the hinges. " * 70 + "\n\nThe stopcock is in the cellar.")
        store.forget(store.create("Ops:Notes:Gate", "The gate is open.").id)
        store.unforget("Ops:Notes:Gate")
        first = store.timeline.append("diary", "Ana", "I moved to Porto.", at="2024-12-24T18:00:00Z")
        store.timeline.append("diary", "Bo", "Since when?", kind="assistant")
        store.timeline.append(store.timeline.branch(first.id, "what-if"), "Bo", "Why not Braga?")


async def talk(team, clock):
    """Four facts: one expires, one is forgotten, one is erased, and one is said twice."""
    for text in ("Ana likes tea.", "Ana owns a kayak.", "Ana hides in Zqxvolk.", *["Ana plays chess."] * 2):
        team.send("Home:Companion", text, thread="chat")
        assert (await team.run()).ok
        clock.advance(minutes=1)
    team.store.forget("Home:Companion:Kayak")
    team.store.erase("Home:Companion:Zqxvolk")
    clock.advance(days=8)


async def fail(team):
    """Three dead letters. One is dropped, and one is returned, to be retried once nothing runs."""
    for text in ("dropped", "retried", "dead"):
        team.send("Ops:Fragile", text)
    dropped, retried, _ = (await team.run()).dead
    database_of(team.store).write(lambda tx: cycles.drop(tx, dropped))
    return retried


async def interrupt(team, copy):
    """Copy the store while the foreman waits and the writer's reply streams in, as a crash would leave it."""
    db = database_of(team.store)
    team.rom.set("shift", "early", "Ops")
    team.send("Ops:Foreman", "Start")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(team.run)
        with trio.fail_after(600):
            while not db.read(lambda tx: tx.row("SELECT 1 FROM streams")) or db.read(_fragile_has_work):
                await trio.sleep(0.1)
        team.send("Ops:Foreman", "Report")
        await trio.to_thread.run_sync(team.store.sync)
        db.backup(copy)
        nursery.cancel_scope.cancel()


def _fragile_has_work(tx):
    return "Ops:Fragile" in (*inbox.counts(tx), *cycles.holders(tx))


def anonymise(path, places):
    """Take out this machine: its name, its real time, and its paths in tracebacks."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE workers SET host = 'elsewhere', pid = 1, expires_at = 0")
        for place in places:
            for table, column in (("blocks", "text"), ("blocks", "data"), ("cycles", "error")):
                db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '')", [f"{place}/"])
        db.execute("VACUUM")
    assert [place for place in places if place.encode() in path.read_bytes()] == []


def commit_workspace(folder):
    person = ["-c", "user.name=Ops", "-c", "user.email=ops@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "--quiet"], [*person, "commit", "--quiet", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


async def make(folder):
    clock, path, copy = Clock(START), folder / "team.db", folder / "copy.db"
    commit_workspace(folder)
    write_by_hand(path, clock, folder)
    with ModelServer(companion) as server:
        models = {
            "default": OpenAIModel(OpenAIModel.Options(model="m", base_url=server.openai_url)),
            "foreman": ScriptedModel(ToolCall("weather", {"town": "Porto"}), {"answer": True}, "Ready."),
            "writer": Stalling(ToolCall("remember", {"name": "Tiles", "text": "Ten tiles are cracked."})),
        }
        with swarm(path, models, clock, folder) as team:
            await talk(team, clock)
            letter = await fail(team)
            await interrupt(team, copy)
    with LTM(copy, clock=clock) as store:
        database_of(store).write(lambda tx: cycles.retry(tx, letter, fresh=False))
    anonymise(copy, [sys.prefix, sys.base_prefix, str(Path(__file__).parents[3]), str(folder)])
    STORE.write_bytes(copy.read_bytes())
    export = brains("store", "export", "--store", copy)
    assert export.status == 0, export.err
    EXPORT.write_text(export.out, "utf-8")


if __name__ == "__main__":
    if len(schema.MIGRATIONS) != 1:
        sys.exit("This code writes a later format than 1.")
    with tempfile.TemporaryDirectory() as folder:
        trio.run(make, Path(folder).resolve())
