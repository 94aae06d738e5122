import pytest

from ltm import InvalidInput, MemId, NotFound, Reversal
from ltm.memory import versions
from ltm.store import database_of

PLAN, NOTE, BAD = "Ops:Shared:Plan", "Ops:Shared:Note", "Ops:Worker"


def live(store):
    return {memory.id.name: memory.text for memory in store.list()}


def in_cycle(store, cycle, text):
    by = versions.Author(BAD, cycle)
    database_of(store).write(lambda tx: versions.update(tx, MemId.parse(PLAN), text, by))


def test_the_log_tells_who_changed_what_in_order(store):
    first = store.create(PLAN, "Friday")
    fact = store.mention("Ziggy:Chat:Home", "Lisbon", author="Ziggy:Chat")
    second = store.update(PLAN, "Monday", author=BAD)
    [mention] = store.events(fact.id)
    assert store.log() == [first, fact, mention, second]
    assert store.log(PLAN) == store.log(agent="ops") == [first, second]
    assert store.log(author=BAD) == store.log(limit=1) == store.log(since=fact.committed_at) == [second]
    assert store.log(since=1, until=2) == [fact, mention]
    assert store.log(limit=0) == store.log(until=0) == []


def test_a_diff_shows_what_came_changed_and_faded(store, clock):
    store.create(PLAN, "Launch:\nFriday")
    start = store.mention("Ops:Chat:Mood", "Tired").commit
    store.update(PLAN, "Launch:\nMonday", meta={"sure": True})
    store.create(NOTE, "New")
    clock.advance(days=8)
    faded, came, changed = store.diff(start)
    assert (faded.before.text, faded.after, came.before, came.after.text) == ("Tired", None, None, "New")
    assert changed.patch.split("\n")[3:] == [
        " Launch:",
        "-Friday",
        "-(meta) {}",
        "+Monday",
        '+(meta) {"sure": true}',
    ]
    assert store.diff(start, agent="Other") == []


def test_restoring_adds_a_version_with_the_old_text_and_meta(store):
    first = store.create(PLAN, "Friday")
    store.update(PLAN, "Monday", meta={"sure": False})
    restored = store.restore(first.id)
    assert (restored.version, restored.text, restored.meta) == (3, "Friday", {})
    assert store.restore(PLAN, as_of=2).text == "Monday"
    with pytest.raises(InvalidInput, match="Say what to restore"):
        store.restore(PLAN)
    store.forget(PLAN)
    with pytest.raises(NotFound, match="Unforget it first"):
        store.restore(first.id)


def test_revert_undoes_revisions_creations_and_forgetting_in_one_commit(store):
    store.create(PLAN, "Friday")
    store.create(NOTE, "Keep me")
    store.update(PLAN, "Never", author=BAD)
    store.update(PLAN, "Never ever", author=BAD)
    store.forget(NOTE, author=BAD)
    last = store.create("Ops:Worker:Junk", "Junk", author=BAD).commit

    preview = store.revert(author=BAD, preview=True)
    assert live(store) == {"Plan": "Never ever", "Junk": "Junk"}
    assert store.revert(author=BAD) == preview
    assert live(store) == {"Plan": "Friday", "Note": "Keep me"}
    assert {entry.commit for entry in store.log(since=last)} == {last + 1}
    assert store.revert(author=BAD) == Reversal([], [])


def test_revert_leaves_and_reports_what_others_changed_since(store):
    store.create(PLAN, "Friday")
    store.update(PLAN, "Never", author=BAD)
    mended = store.update(PLAN, "Monday", author="Ops:Lead")
    store.mention(NOTE, "True after all", author=BAD)
    store.mention(NOTE, "True after all", author="Ops:Lead")
    assert store.revert(author=BAD) == Reversal([], [store.events(NOTE)[-1], mended])
    assert live(store) == {"Plan": "Monday", "Note": "True after all"}


def test_revert_goes_back_only_as_far_as_anothers_version(store):
    store.create(PLAN, "Never", author=BAD)
    mended = store.update(PLAN, "Monday", author="Ops:Lead")
    store.update(PLAN, "Never again", author=BAD)
    assert store.revert(author=BAD).contested == [mended]
    assert live(store) == {"Plan": "Monday"}


def test_cycles_can_be_reverted_one_after_another_from_the_last(store):
    store.create(PLAN, "Friday")
    in_cycle(store, 7, "Seven")
    in_cycle(store, 8, "Eight")
    assert store.revert(cycle=7).undone == []
    store.revert(cycle=8)
    assert live(store) == {"Plan": "Seven"}
    store.revert(cycle=7)
    assert live(store) == {"Plan": "Friday"}


def test_revert_touches_only_the_span_that_it_is_given(store):
    good = store.create(PLAN, "Friday", author=BAD)
    seen = store.update(PLAN, "Never", author=BAD)
    store.create(NOTE, "After the preview", author=BAD)
    store.revert(author=BAD, since=good.commit, until=seen.commit)
    assert live(store) == {"Plan": "Friday", "Note": "After the preview"}


@pytest.mark.parametrize(("replacer", "left"), [(BAD, {"Plan": "Friday"}), ("Ops:Lead", {"Plan2": "Monday"})])
def test_a_forgotten_fact_comes_back_only_if_its_keyword_is_free(store, replacer, left):
    store.mention(PLAN, "Friday")
    store.forget(PLAN, author=BAD)
    store.mention(PLAN, "Monday", author=replacer)
    assert bool(store.revert(author=BAD).contested) == (replacer != BAD)
    assert live(store) == left


def test_revert_does_not_bring_back_what_was_erased(store):
    store.create(PLAN, "Secret")
    store.forget(PLAN, author=BAD)
    store.erase(PLAN)
    assert store.revert(author=BAD) == Reversal([], [])


def test_revert_needs_to_know_whose_writes(store):
    store.create(PLAN, "Friday", author=BAD)
    with pytest.raises(InvalidInput, match="whose"):
        store.revert()
    with pytest.raises(NotFound, match=f"Did you mean {BAD}"):
        store.revert(author="Ops:Wroker")


@pytest.mark.parametrize("author", [BAD, "Équipe:Пётр", "Straße:Bot"])
def test_an_author_is_known_in_any_case_as_an_id_is(store, author):
    kept = store.create(PLAN, "launch on Friday")
    note = store.create(NOTE, "launch never", author=author)
    assert note.author == author
    for spelt in (author, author.lower(), author.title()):
        assert store.list(author=spelt) == store.log(author=spelt) == [note]
        assert [hit.item for hit in store.search("launch", author=spelt)] == [note]
    assert store.list(author="Émile") == []
    store.revert(author=author.lower())
    assert store.list() == [kept]


def test_revert_never_sets_a_timer_going_again(store, clock):
    store.mention(PLAN, "Friday")
    store.pin(PLAN, author=BAD)
    clock.advance(days=8)
    assert store.revert(author=BAD) == Reversal([], [])
    assert store.get(PLAN).tier == "salient"
