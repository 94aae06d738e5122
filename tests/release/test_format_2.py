"""A store, an export or saved cycles that the second release wrote open whole, and their swarm goes on."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

from brains.testing import Clock, ScriptedModel
from ltm import LTM, Block, NotFound
from ltm.store import database_of
from ltm.timeline import trace_contexts
from tests.release.format_2.team import (
    ANA,
    EXPORT,
    PRICE,
    QUOTE,
    REFUND,
    SAVED,
    START,
    STORE,
    answer,
    copy_to,
    swarm,
    write_files,
)
from tests.release.test_format_1 import query, schema_of
from tests.support.cli import brains

LATER = START + timedelta(days=2)
CLERK_SAYS = "[1, 'The office is in Leeds.', [3], True, 'Bo', 'Paid 1.', 'Blue.', 'Large.']"

EMPTY = {}
"""A table that has no row must be here, with the reason."""


def check_memories(store):
    ana, acme = store.within("acme/ana"), store.within("acme")
    assert store.namespaces() == ["acme", "acme/ana", "acme/bo", "acme/cy"]
    assert [view.get("Shop:Notes:Profile").text for view in (acme, ana)] == [
        "The profile of acme.",
        "The profile of acme/ana.",
    ]
    assert [memory.text for memory in ana.history("Shop:Triage:Home")] == [
        "Ana lives in Leeds.",
        "Ana lives in York.",
    ]
    with pytest.raises(NotFound):
        acme.get("Shop:Triage:Home")
    assert sorted(memory.text for memory in store.list(tier="gone")) == ["", "", "Ana owns a kayak."]
    assert [memory.id.name for memory in store.backlinks(PRICE)] == ["Index"]
    assert [memory.version for memory in store.list(meta={"team": "buying"})] == [2]
    leeds, york, hull = acme.history("Shop:Clerk:Office")
    moved = datetime(2024, 1, 1, tzinfo=UTC)
    assert (leeds.valid_until, hull.valid_from, york.valid_from) == (moved, moved, york.valid_until)
    assert acme.get("Shop:Clerk:Office", valid_at="2021-01-01T00:00Z") == leeds


def check_timeline(store):
    told = [block.text for block in store.within("acme/ana").timeline.list("chat", speaker="Ana")]
    assert told[:2] == ["Ana lives in Leeds.", "Ana lives in York. […]."]
    assert "Zqxvolk" not in str(store.timeline.list())
    assert [block.speaker for block in store.timeline.list("what-if")] == ["Bo", "Cy"]
    [asked] = [block for block in store.timeline.list("chat") if block.text == REFUND]
    assert "traceparent" in database_of(store).read(lambda tx: trace_contexts.find(tx, asked.id, None))


def check_search(store):
    [hit] = store.search("Where do I turn off the water?", k=1, mode="vector")
    assert (hit.item.id.name, "stopcock" in hit.passage) == ("Manual", True)
    assert [len(store.within(name).search("York", mode="keyword")) for name in ("acme/ana", "acme/bo")] == [
        1,
        0,
    ]


def check_lineage(store):
    assert f"{PRICE}:1" in [str(memory.id) for memory in store.why(QUOTE).saw]
    assert "Steel costs 900. Noted." in [turn.text for turn in store.impact(f"{PRICE}:1").said]
    assert store.within("acme/ana").why("Shop:Triage:Home:1").message.text == "Ana lives in Leeds."
    assert "copied" in [edge.kind for edge in store.why("Shop:Notes:Gate").edges]


def check_whole(location):
    with LTM(location, clock=Clock(LATER)) as store:
        for check in (check_memories, check_timeline, check_search, check_lineage):
            check(store)
        assert store.verify() == []
        cycles = {block.cycle for block in store.timeline.list()} - {None}
    traces = [brains("trace", cycle, "--store", location, "--json").json for cycle in cycles]
    states = {(trace["cycle"]["state"], trace["cycle"]["parked"]) for trace in traces}
    assert states == {("done", False), ("dead", False), ("open", False), ("open", True)}
    requests = [step["call"]["request"] for trace in traces for step in trace["steps"] if step["call"]]
    assert any("They spoke of parcels." in str(request) for request in requests)
    assert "compactor" in [job["kind"] for trace in traces for job in trace["jobs"]]


async def check_resumed(location, folder):
    model, paid = ScriptedModel(answer), []
    with swarm(location, model, Clock(LATER), folder, paid) as team:
        question, approval = team.pending()
        assert (question.text, approval.arguments, approval.namespace) == (
            "Which size?",
            {"order": 7},
            "acme/ana",
        )
        assert team.send("Shop:Triage", REFUND, **ANA, key="request-1").committed_at < START + timedelta(
            days=1
        )
        team.approve(approval.id)
        team.answer(question.id, "Large.")
        summary = await team.run()
        assert (summary.ok, summary.parked, summary.waiting, paid) == (True, 0, 0, [7]), summary
        assert Counter((block.thread, block.text) for block in summary.said) == {
            ("chat", "Your refund is paid."): 1,
            ("chat", "Noted."): 1,
            ("reports", "Noted."): 1,
            ("office", CLERK_SAYS): 1,
            ("Shop:Sleeper~user", "Awake."): 1,
        }
        in_order = [block.text for block in summary.said if block.thread == "chat"]
        assert in_order == ["Your refund is paid.", "Noted."]
        summarised = database_of(team.store).read(lambda tx: tx.column("SELECT namespace FROM summaries"))
        assert set(summarised) == {"acme/ana", "acme/bo", "acme/cy"}
        assert len(team.store.within("acme").history("Shop:Clerk:Office")) == 3
        assert team.store.verify() == []


def check_imported_once(location, folder):
    document, log = write_files(folder)
    options = ["--namespace", "acme", "--no-embed", "--store", location, "--json"]
    assert len(brains("mem", "import", document, "--owner", "Docs:Shared", *options).json["unchanged"]) == 1
    assert brains("timeline", "import", log, *options).json["unchanged"] == 1


def test_the_store_has_every_kind_of_record_and_nothing_of_a_machine(tmp_path):
    copy = copy_to(tmp_path)
    tables = [name for (name,) in query(copy, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert {table for table in tables if not query(copy, f"SELECT 1 FROM {table} LIMIT 1")} == EMPTY.keys()
    assert query(copy, "SELECT version FROM store_format") == [(2,)]
    for sql, expected in {
        "SELECT kind FROM blocks": get_args(Block.__annotations__["kind"]),
        "SELECT state FROM cycles": ["open", "parked", "done", "dead"],
        "SELECT decision FROM waits": [None, "approved", "denied", "answered", "expired"],
        "SELECT kind FROM jobs": ["compactor", "summary"],
    }.items():
        assert {value for (value,) in query(copy, sql)} == set(expected)
    for file in (STORE, EXPORT, SAVED):
        assert re.findall(rb'File \\?"/|/(?:home|Users|root|work|tmp|usr|opt)/', file.read_bytes()) == []


def test_a_new_store_has_the_schema_of_the_committed_one(tmp_path):
    assert schema_of(tmp_path / "new.db") == schema_of(copy_to(tmp_path)), (
        "A released format changes only by a migration."
    )


async def test_the_store_opens_whole_and_its_parked_cycles_go_on(tmp_path):
    copy = copy_to(tmp_path)
    check_whole(copy)
    await check_resumed(copy, tmp_path)
    check_imported_once(copy, tmp_path)


async def test_the_export_imports_whole_and_its_parked_cycles_go_on(location, tmp_path):
    outcome = brains("store", "import", EXPORT, "--store", location)
    assert outcome.status == 0, outcome.err
    check_whole(location)
    await check_resumed(location, tmp_path)
    check_imported_once(location, tmp_path)


async def test_the_saved_cycles_replay_as_they_went_and_follow_an_assumption(tmp_path):
    paid = []
    team = swarm(tmp_path / "unused.db", ScriptedModel(answer), Clock(LATER), tmp_path, paid)
    results = await team.replay(file=SAVED)
    assert Counter(result.after.ending for result in results) == {"done": 2, "unfinished": 4}
    assert ([result.cycle for result in results if result.changed], paid) == ([], [])
    [quoted] = await team.replay(file=SAVED, brain="Shop:Rep", assume={PRICE: "Steel costs 9."})
    assert [side.said[0].text for side in (quoted.before, quoted.after)] == [
        "Steel costs 900. Noted.",
        "Steel costs 9. Noted.",
    ]
