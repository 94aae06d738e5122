from datetime import UTC, datetime, timedelta

import pytest

from ltm.search import turns
from ltm.store import database_of
from ltm.timeline import exchanges

START = datetime(2025, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True, params=["ranked whole", "ranked around seeds"])
def _both_ways(request, monkeypatch):
    if request.param != "ranked whole":
        monkeypatch.setattr(turns, "WHOLE", 0)


def talk(store, day, *lines, thread="chat"):
    at = START + timedelta(days=day)
    return [store.timeline.append(thread, *line.split(": "), at=at) for line in lines]


def found(store, query, **options):
    return [hit.item for hit in store.timeline.search(query, **options)]


def test_an_answer_is_found_by_its_question_though_another_thread_came_between(store):
    for day in range(12):
        talk(store, day, "Bo: lovely weather", "Ana: quite lovely indeed")
    talk(store, 20, "Bo: which instrument do you play?")
    talk(store, 20, "Ana: the bus is late", thread="other")
    (answer,) = talk(store, 20, "Ana: the cello")
    for thread in ("chat", None):
        hit = store.timeline.search("which instrument does Ana play", thread=thread)[0]
        assert hit.item == answer
        assert hit.why["answer"] > 0 == hit.why["words"]
        assert hit.score == pytest.approx(sum(hit.why.values()))


def test_naming_a_speaker_favours_their_turns_and_a_filter_keeps_only_them(store):
    (ana,), (bo,) = talk(store, 0, "Ana Silva: I like chess"), talk(store, 1, "Bo: I like chess")
    assert found(store, "does ana like chess") == [ana, bo]
    assert found(store, "does Bo like chess") == [bo, ana]
    assert found(store, "does Bo like chess", speaker="Ana Silva") == [ana]


@pytest.mark.parametrize(
    "date",
    ["on 10 April 2025", "on April 10th", "in april", "Apr 2025", "2025-04-10", "10.4.2025", "on 8 April"],
)
def test_a_date_in_the_query_favours_the_turns_of_that_time(store, date):
    said = [talk(store, day, "Ana: I cooked soup")[0] for day in (0, 40, 80)]
    assert found(store, f"what was cooked {date}")[0] == said[1]


def test_a_question_about_when_favours_a_turn_that_says_when(store):
    (dated,), _ = talk(store, 0, "Ana: I moved house yesterday"), talk(store, 5, "Ana: I moved house")
    assert found(store, "when was the house move")[0] == dated


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_a_search_keeps_to_its_thread_its_shared_past_and_its_time(store, mode):
    first, second = talk(store, 0, "Ana: plan one", "Bo: plan two")
    talk(store, 0, "Ana: plan elsewhere", thread="other")
    (branched,) = talk(store, 0, "Bo: plan three", thread=store.timeline.branch(first.id, "what-if"))
    assert set(found(store, "plan", thread="chat", mode=mode)) == {first, second}
    assert set(found(store, "plan", thread="what-if", mode=mode)) == {first, branched}
    assert found(store, "plan", as_of=first.commit, mode=mode) == [first]
    assert len(found(store, "plan", mode=mode)) == 4
    assert found(store, "plan", thread="unknown", mode=mode) == []


def test_only_visible_turns_are_searched(store):
    secret, kept = talk(store, 0, "Ana: the code is 1234", "Bo: a code of conduct")
    store.timeline.append("chat", "Bot", "thinking of the code", kind="cognition")
    assert set(found(store, "code")) == {secret, kept}
    database_of(store).write(lambda tx: exchanges.hide(tx, 1, [secret.id]))
    (hit,) = store.timeline.search("code 1234")
    assert hit.item == kept


def test_a_long_turn_is_one_hit_and_is_found_by_its_end(store):
    (long,) = talk(store, 0, "Ana: " + "We talked and talked. " * 3000 + "The key is under the flowerpot.")
    talk(store, 9, "Ana: we talked", "Bo: a key point")
    assert found(store, "flowerpot key")[0] == long
    assert len(set(found(store, "talked", k=3, mode="vector"))) == 3


def test_relevant_leaves_out_turns_that_only_stand_nearby(store):
    _, bees = talk(store, 0, "Bo: good morning", "Ana: I keep bees")
    assert found(store, "bees", relevant=True) == [bees]
    assert found(store, "quantum physics", relevant=True) == []


def test_the_person_comes_before_the_assistant_unless_the_query_asks_what_that_said(store):
    (asked,) = talk(store, 0, "user: the budget is tight")
    advice = "A tight budget needs a budget app."
    answered = store.timeline.append("chat", "Helper", advice, kind="assistant", at=START + timedelta(days=9))
    assert found(store, "what about my budget", mode="keyword") == [asked, answered]
    assert found(store, "what did you say about my budget", mode="keyword") == [answered, asked]
