from datetime import UTC, datetime, timedelta, timezone

import pytest

from ltm import LTM, Conflict, InvalidInput, MemId, NotFound, StoreError
from ltm.limits import MAX_DEPTH, MAX_TEXT

PLAN = "Ops:Shared:Plan"


def test_a_stale_revision_is_refused_with_the_current_text(store):
    shown = store.create(PLAN, "Friday")
    store.update(shown.id, "Monday", author="B")
    with pytest.raises(Conflict) as refusal:
        store.update(shown.id, "Sunday", author="A")
    assert refusal.value.current.text == "Monday"
    assert [(m.text, m.author) for m in store.history(PLAN)] == [("Friday", "user"), ("Monday", "B")]


def test_a_taken_name_conflicts_in_any_case_unless_it_may_be_changed(store):
    store.create("Ops:Shared:Straße", "one")
    with pytest.raises(Conflict):
        store.create("ops:shared:STRASSE", "two")
    assert len({store.create("Ops:Shared:Straße", "more", rename=True).id for _ in range(20)}) == 20


def test_an_id_is_not_reused_after_its_memory_is_gone(store):
    store.erase(store.create(PLAN, "one").id)
    with pytest.raises(Conflict):
        store.create(PLAN, "two")


@pytest.mark.parametrize("version", [0, -1])
@pytest.mark.parametrize("write", ["update", "mention", "pin", "forget", "unforget", "erase", "restore"])
def test_writes_refuse_relative_versions(store, write, version):
    store.create(PLAN, "one")
    with pytest.raises(InvalidInput, match="relative"):
        getattr(store, write)(f"{PLAN}:{version}", *["two"] * (write in ("update", "mention")))


def test_an_event_causes_no_conflict(store):
    shown = store.mention(PLAN, "Friday")
    store.pin(PLAN)
    assert store.update(shown.id, "Monday").version == 2


def test_a_batch_that_raises_writes_nothing(store):
    with pytest.raises(ZeroDivisionError), store.batch() as batch:
        batch.create(PLAN, "one")
        batch.create("Ops:Shared:Other", str(1 / 0))
    assert store.list() == []


def test_one_instant_gives_one_answer_however_it_is_written(store, clock):
    store.create(PLAN, "one")
    between = clock.now + timedelta(minutes=1)
    clock.advance(minutes=2)
    store.update(PLAN, "two")
    tokyo, local = between.astimezone(timezone(timedelta(hours=9))), between.astimezone().replace(tzinfo=None)
    for as_of in (between, f"{between:%Y-%m-%dT%H:%M:%SZ}", tokyo.isoformat(), local, local.isoformat(), 1):
        assert store.get(PLAN, as_of=as_of).text == "one"


def test_commit_times_rise_while_the_clock_stands_or_goes_back(store, clock):
    times = [store.create(PLAN, "one").committed_at, store.update(PLAN, "two").committed_at]
    clock.now = datetime(1999, 1, 1, tzinfo=UTC)
    times.append(store.update(PLAN, "three").committed_at)
    assert times[0] < times[1] < times[2]


def test_backlinks_follow_the_live_version(store):
    store.create(PLAN, "Friday")
    note = store.create("Ops:Shared:Note", f"See {MemId.parse(f'{PLAN}:1').delimited}.")
    assert store.backlinks(PLAN) == [note]
    store.update(note.id, "See nothing.")
    assert store.backlinks(PLAN) == []
    assert store.backlinks(PLAN, as_of=note.commit) == [note]


def test_pages_of_a_list_cover_each_memory_once(store):
    for number in range(7):
        store.create(f"Ops:Shared:N{number}", "text")
    first = store.list(limit=4)
    assert first + store.list(after=first[-1].id) == store.list()


@pytest.mark.parametrize("text", ["", "a\0b", "'; DROP TABLE versions; --", "😀\r\n\x04", "{0} %s ?"])
def test_any_text_comes_back_as_it_was_written(store, text):
    store.create(PLAN, text, meta={text: text})
    assert [(m.text, m.meta) for m in store.list(meta={text: text})] == [(text, {text: text})]


def test_a_lone_surrogate_is_replaced(store):
    assert store.create(PLAN, "a\ud800b").text == store.get(PLAN).text == "a\ufffdb"


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.update(PLAN, "x" * (MAX_TEXT + 1)), "Split or shorten"),
        (lambda s: s.update(PLAN, b"bytes"), "must be a str"),
        (lambda s: s.update(PLAN, meta={"big": "x" * 1_000_001}), "Split or shorten"),
        (lambda s: s.update(PLAN, meta=nested(MAX_DEPTH + 1)), "nested"),
        (lambda s: s.update(PLAN, meta={"n": float("nan")}), "plain JSON"),
        (lambda s: s.update(PLAN, meta=["a"]), "must be a dict"),
        (lambda s: s.update(PLAN, "x", author=" "), "author is empty"),
        (lambda s: s.modify(PLAN, len), "must be a str"),
        (lambda s: s.create(f"{PLAN}2:3", "x"), "starts at version 1"),
        (lambda s: s.get(PLAN, as_of="soon"), "not a time"),
        (lambda s: s.get(PLAN, as_of=1.5), "not a time"),
        (lambda s: s.get(PLAN, as_of=10**30), "no commit"),
        (lambda s: s.list(limit=-1), "whole number"),
        (lambda s: s.list(tier="warm"), "not a tier"),
        (lambda s: s.timeline.append("t" * 501, "Ana", "x"), "Split or shorten"),
        (lambda s: s.timeline.append("chat", "Ana", "x", kind="shout"), "not a kind"),
        (lambda s: s.timeline.list(cycle=10**30, speaker=5), "speaker must be a str"),
    ],
)
def test_bad_input_is_refused_by_its_cause_and_changes_nothing(store, call, cause):
    before = store.create(PLAN, "one")
    with pytest.raises(InvalidInput, match=cause):
        call(store)
    assert store.log() == [before]


def test_a_missing_version_names_the_latest(store):
    store.create(PLAN, "one")
    with pytest.raises(NotFound, match=f"latest is {PLAN}:1"):
        store.get(f"{PLAN}:2")


def test_a_closed_store_says_so(location):
    with LTM(location) as store:
        pass
    with pytest.raises(StoreError, match="closed"):
        store.list()


def test_a_batch_keeps_each_meta_as_it_was_given(store):
    meta = {"tags": []}
    with store.batch() as batch:
        for name in ("One", "Two"):
            meta["tags"].append(name)
            batch.create(f"Ops:Shared:{name}", name, meta=meta)

    assert [memory.meta["tags"] for memory in batch.results] == [["One"], ["One", "Two"]]
