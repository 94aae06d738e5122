from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, Conflict, MemId, NotFound
from ltm.execution import cycles, inbox, journal, state
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.store import database_of
from ltm.timeline import blocks

HOME = "Ziggy:Chat:HomeCity"


def story(store, id):
    return [(event.kind, event.tier) for event in store.events(id)]


def exchange(store, said, reply, *, facts=(), shown=()):
    """One finished cycle, as a brain would leave it."""

    def write(tx):
        message = inbox.post(tx, "Ziggy:Chat", said, thread="chat")
        cycle = (taken := cycles.take(tx, "worker", "Ziggy:Chat", ["Ziggy:Chat"])).id
        journal.witness(tx, cycle, list(shown))
        note = {"cycle": cycle, "step": 1, "parent": message.id, "data": journal.dump({"result": reply})}
        blocks.append(tx, None, "Ziggy:Chat", reply, "cognition", **note)
        blocks.append(tx, "chat", "Ziggy:Chat", reply, "assistant", cycle=cycle, step=2)
        state.put_scratch(tx, "Ziggy:Chat", f"draft{cycle}", reply, cycle)
        for id, text in facts:
            tiers.mention(tx, MemId.parse(id), text, Author("Ziggy:Chat", cycle, message.id))
        cycles.end(tx, taken, "done")

    database_of(store).write(write)


def test_a_fact_said_once_is_gone_after_seven_days_with_nothing_running(store, clock):
    said = store.mention(HOME, "Lives in Lisbon.")
    clock.advance(days=6)
    assert store.get(HOME).tier == "fading"
    clock.advance(days=2)
    with pytest.raises(NotFound, match="gone"):
        store.update(HOME, "Lives in Porto.")
    assert store.get(HOME, as_of=said.commit).text == "Lives in Lisbon."
    assert story(store, HOME) == [("mention", "fading"), ("expire", "gone")]


def test_a_timer_counts_real_time_across_a_change_of_the_clocks(store, clock):
    lisbon = ZoneInfo("Europe/Lisbon")
    clock.now = datetime(2026, 3, 25, 12, tzinfo=lisbon)
    assert store.mention(HOME, "Lives in Lisbon.").expires_at == datetime(2026, 4, 1, 13, tzinfo=lisbon)


def test_the_timer_can_be_configured(location, clock):
    with LTM(location, clock=clock, embedder=WordEmbedder(), fade_after=timedelta(hours=1)) as store:
        assert store.mention(HOME, "Lives in Lisbon.").expires_at == clock.now + timedelta(hours=1)


def test_a_new_value_is_a_salient_version_of_the_same_memory(store):
    store.mention(HOME, "Lives in Lisbon.")
    moved = store.mention("Ziggy:Other:homecity", "Lives in Porto.")
    assert (str(moved.id), moved.tier) == (f"{HOME}:2", "salient")


def test_facts_that_only_look_alike_stay_apart(store):
    for keyword, text in [
        ("AlTea", "Al likes tea"),
        ("AlChess", "Al likes chess"),
        ("BoTea", "Bo likes tea"),
    ]:
        store.mention(f"Ziggy:Chat:{keyword}", text)
    assert len(store.list(tier="fading")) == 3


def test_a_mention_after_forgetting_starts_a_new_memory_that_blocks_the_old(store):
    store.mention(HOME, "Lives in Lisbon.")
    store.forget(HOME)
    again = store.mention(HOME, "Lives in Porto.")
    assert (again.id.name, again.keyword, again.tier) == ("HomeCity2", "HomeCity", "fading")
    with pytest.raises(Conflict, match="HomeCity2"):
        store.unforget(HOME)


def test_a_replayed_turn_is_not_a_second_mention(store):
    turn = store.timeline.append("chat", "Ana", "I live in Lisbon.")
    by = Author("Ziggy:Chat", block=turn.id)
    for _ in range(2):
        database_of(store).write(lambda tx: tiers.mention(tx, MemId.parse(HOME), "Lives in Lisbon.", by))
    assert story(store, HOME) == [("mention", "fading")]


def test_forgetting_hides_its_part_of_the_exchange_and_keeps_its_other_facts(store):
    facts = [(HOME, "Lives in Lisbon."), ("Ziggy:Chat:Pet", "Has a cat.")]
    exchange(store, "My cat and I live in Lisbon.", "Lisbon is lovely.", facts=facts)
    exchange(store, "What is two and two?", "Four.")
    store.forget(HOME)
    assert [block.text for block in store.timeline.list("chat")] == [
        "My cat […].",
        "What is two and two?",
        "Four.",
    ]
    assert store.timeline.search("Lisbon", mode="keyword") == []
    assert [memory.text for memory in store.list()] == ["Has a cat."]
    store.unforget(HOME)
    assert len(store.timeline.list("chat")) == 4


def files_holding(folder, word):
    return [
        file.name for file in Path(folder).rglob("*") if file.is_file() and word in file.read_bytes().lower()
    ]


def test_after_erase_a_word_of_the_memory_is_in_no_file_of_the_store(tmp_path):
    path, word = tmp_path / "store.db", b"zqxvolk"
    with LTM(path, embedder=WordEmbedder()) as store, LTM(path, embedder=WordEmbedder()) as other:
        facts = [(HOME, "Lives in Zqxvolk."), ("Ziggy:Chat:Pet", "Has a cat.")]
        exchange(store, "My cat and I live in Zqxvolk.", "Zqxvolk, noted.", facts=facts)
        long = store.update(HOME, "Some filler. " * 2000 + "Still zqxvolk.", meta={"city": "Zqxvolk"})
        exchange(store, "Where do I live?", "In Zqxvolk.", shown=[long])
        store.sync()
        assert other.search("zqxvolk", mode="keyword")
        assert files_holding(tmp_path, word)

        others = store.erase(HOME, author="operator")

        assert files_holding(tmp_path, word) == []
        assert [str(id) for id in others] == ["Ziggy:Chat:Pet"]
        assert [hit.item.text for hit in other.search("zqxvolk", all_versions=True)] in ([], ["Has a cat."])
        assert [memory.text for memory in store.history(HOME, as_of=long.commit)] == ["", ""]
        assert (store.events(HOME)[-1].kind, store.events(HOME)[-1].author) == ("erase", "operator")
        with pytest.raises(NotFound):
            store.get(HOME, as_of=long.commit)
        with pytest.raises(NotFound, match="erased"):
            store.unforget(HOME)
        assert store.verify() == []
    assert files_holding(tmp_path, word) == []
