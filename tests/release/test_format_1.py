"""A store or an export that the first release wrote opens whole, and its swarm goes on."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

from brains.models import Request, ToolSpec, Turn
from brains.testing import Clock, ScriptedModel
from brains.trace import ModelCall
from ltm import LTM, Block, Event, Memory, NotFound
from ltm.store import database_of
from tests.release.format_1.team import COUNT, EXPORT, PLAN, START, STORE, copy_to, swarm
from tests.support.cli import brains

LATER = START + timedelta(days=9)
CHESS, TEA, KAYAK, ERASED = (f"Home:Companion:{name}" for name in ("Chess", "Tea", "Kayak", "Zqxvolk"))


@pytest.fixture
def copy(tmp_path):
    return copy_to(tmp_path)


@pytest.fixture
def imported(location):
    outcome = brains("store", "import", EXPORT, "--store", location)
    assert outcome.status == 0, outcome.err
    return location


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def schema_of(path):
    LTM(path).close()
    rows = query(path, "SELECT name, coalesce(sql, '') FROM sqlite_master")
    return {name: re.findall(r"\w+|[^\s\"]", re.sub("--.*", "", sql)) for name, sql in rows}


def names(hits):
    return [hit.item.id.name for hit in hits]


def check_memories(store):
    first, second = store.history(PLAN)
    assert (first.text, first.meta, first.committed_at) == (
        "Mend the roof on Friday.",
        {"team": "ops"},
        START,
    )
    assert (second.text, second.author) == ("Mend the roof on Monday.", "Bo")
    assert store.get(PLAN, as_of=START + timedelta(minutes=30)) == first
    assert store.list(meta={"team": "ops"}) == [second]
    assert [memory.id.name for memory in store.backlinks(PLAN)] == ["Index"]
    assert store.get("ops:notes:部署").text == "今天讨论了部署方案 🎉"
    assert [memory.keyword for memory in store.list(tier="fading")] == ["Lunch"]
    assert {id: [event.kind for event in store.events(id)] for id in (CHESS, TEA, KAYAK, ERASED)} == {
        CHESS: ["mention", "mention"],
        TEA: ["mention", "expire"],
        KAYAK: ["mention", "forget"],
        ERASED: ["mention", "erase"],
    }
    for id in (TEA, KAYAK, ERASED):
        with pytest.raises(NotFound):
            store.get(id)
    assert [store.history(id)[0].text for id in (KAYAK, ERASED)] == ["Ana owns a kayak.", ""]


def check_timeline(store):
    moved, instead = store.timeline.list("what-if")
    assert (moved.text, moved.at) == ("I moved to Porto.", datetime(2024, 12, 24, 18, tzinfo=UTC))
    assert (instead.parent, len(instead.git)) == (moved.id, 40)
    told = [block.text for block in store.timeline.list("chat", speaker="user")]
    assert told == ["Ana likes tea.", "Ana plays chess.", "Ana plays chess."]


def check_search(store):
    by_meaning = store.search("When do we eat?", k=1, mode="vector", wait=0)
    assert (names(by_meaning), by_meaning.pending) == (["Lunch"], 0)
    assert names(store.search("部署", mode="keyword")) == ["部署"]
    assert names(store.search("stopcocks", mode="keyword")) == ["Manual"]
    assert "Friday" in store.search("roof", k=1, as_of=START)[0].item.text
    assert store.search("kayak zqxvolk", mode="keyword") == []
    assert store.timeline.search("Portugal", k=1, mode="vector", thread="diary")[0].item.speaker == "Ana"


def check_whole(location):
    with LTM(location, clock=Clock(LATER)) as store:
        for check in (check_memories, check_timeline, check_search):
            check(store)
        assert store.verify() == []
        cycles = {block.cycle for block in store.timeline.list()} - {None}
    traces = [brains("trace", cycle, "--store", location, "--json").json for cycle in cycles]
    assert {trace["cycle"]["state"] for trace in traces} == {"open", "done", "dead", "retried", "dropped"}
    bodies = [step["call"]["body"] for trace in traces for step in trace["steps"] if step["call"]]
    assert any("Ana likes tea." in json.dumps(body) for body in bodies)


async def check_resumed(location, folder):
    [letter] = brains("dead", "list", "--store", location, "--json").json
    assert brains("dead", "retry", letter["id"], "--store", location).status == 0
    writer = ScriptedModel("The roof needs ten tiles.")
    models = {"default": ScriptedModel(), "foreman": ScriptedModel(), "writer": writer}
    with swarm(location, models, Clock(LATER), folder, mended=True) as team:
        summary = await team.run()
        assert summary.ok, summary
        assert Counter(block.text for block in summary.said if block.text != "Asking the writer.") == {
            "The roof needs ten tiles. 1 early [2, 2, 'Plan', 2, 3, 'Ana', ['tally'], True, 'Ready.']": 1,
            "Tally 1": 1,
            "Handled retried": 1,
            "Handled dead": 1,
        }
        [request] = writer.requests
        assert "Ops:Writer:Tiles" in request.turns[-1].text and "on Monday" in str(request.turns)
        assert (team.store.get(COUNT).text, len(team.store.list(brain="Writer"))) == ("1", 1)
        assert team.store.get("Ops:Foreman:Repair").text.count("[done]") == 2
        sent_once = [block.text for block in team.store.timeline.list("Ops:Foreman~Ops:Fragile")]
        assert sent_once == ["fine", "Handled fine"]
        assert team.store.verify() == []


def test_the_store_has_every_kind_of_record_and_nothing_of_a_machine(copy):
    tables = [name for (name,) in query(copy, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert [table for table in tables if not query(copy, f"SELECT 1 FROM {table} LIMIT 1")] == []
    assert query(copy, "SELECT version FROM store_format") == [(1,)]
    with LTM(copy, clock=Clock(LATER)) as store:
        memories = [*store.list(), *store.list(tier="gone")]
        events = [event for memory in memories for event in store.events(memory.id)]
        for record, field, found in [
            (Memory, "tier", memories),
            (Event, "kind", events),
            (Block, "kind", store.timeline.list()),
        ]:
            assert {getattr(each, field) for each in found} == set(get_args(record.__annotations__[field]))
    for file in (STORE, EXPORT):
        assert re.findall(rb'File \\?"/|/(?:home|Users|root|work|tmp|usr|opt)/', file.read_bytes()) == []


def test_a_new_store_has_the_schema_of_the_old_one_once_that_is_migrated(copy, tmp_path):
    assert schema_of(tmp_path / "new.db") == schema_of(copy), "A released format changes only by a migration."


async def test_the_store_opens_whole_and_its_swarm_resumes(copy, tmp_path):
    check_whole(copy)
    await check_resumed(copy, tmp_path)


async def test_the_export_imports_whole_and_its_swarm_resumes(imported, tmp_path):
    check_whole(imported)
    await check_resumed(imported, tmp_path)


@pytest.mark.parametrize("provider", ["openai:OpenAIModel", "anthropic:AnthropicModel"])
def test_a_request_of_format_1_is_traced_with_its_schemas_as_they_were_sent(provider):
    schema = {"properties": {"p": {"$ref": "#/$defs/P"}}, "$defs": {"P": {"type": "integer"}}}
    request = Request((Turn("user", "Look."),), (ToolSpec("look", "Look.", schema),))
    model = {"class": f"brains.models.{provider}", "options": {"model": "m"}}
    assert "$ref" in str(ModelCall(model, request).body())
    assert "$ref" not in str(ModelCall(model | {"avoided": []}, request).body())


def test_who_read_whose_scratchpad_value_is_recovered_from_the_old_journals(tmp_path):
    with LTM(copy_to(tmp_path)) as store:
        steps = [block for block in store.timeline.list() if block.text.startswith("scratch.")]
        writers, expected = {}, set()
        for step in steps:
            op, _, key = step.text.partition(" ")
            if op == "scratch.set":
                writers[step.speaker, key] = step.cycle
            elif op == "scratch.get" and writers.get((step.speaker, key), step.cycle) != step.cycle:
                expected.add((writers[step.speaker, key], step.cycle))
        found = database_of(store).read(lambda tx: tx.rows("SELECT writer, cycle FROM scratch_reads"))
    assert set(found) == expected != set()
