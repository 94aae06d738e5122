"""What a desk says about time."""

from datetime import UTC, datetime

import pytest

from brains.desk.days import named_in
from brains.desk.fitting import size_of
from brains.testing import Harness, ScriptedModel
from brains.trace import trace
from ltm.execution import journal
from ltm.store import database_of

HOME = "A:B:Home"


def harness(**settings):
    return Harness(model=ScriptedModel(lambda request: "ok"), **settings)


def last_part(h):
    return h.model.requests[-1].turns[-1].text


def headings(request):
    lines = "\n".join(turn.text for turn in request.turns).splitlines()
    return [line.removeprefix("# Message from user") for line in lines if line.startswith("# Message")]


def test_pauses_and_new_days_are_marked_and_time_leaves_the_earlier_prompt_as_it_was():
    with harness() as h:
        for hours in (0, 1, 13.5, 1, 72):
            h.clock.advance(hours=hours)
            h.run("hello")
    *_, before, last = h.model.requests
    assert headings(last) == [
        " (Sunday 2026-03-01 09:00 UTC)",
        "",
        " (Sunday 2026-03-01 23:30 UTC, 13 hours later)",
        " (Monday 2026-03-02 00:30 UTC)",
        " (Thursday 2026-03-05 00:30 UTC, 3 days later)",
    ]
    assert "# Today is Thursday 2026-03-05 (UTC)\n" in last.turns[-1].text
    assert last.turns[: len(before.turns) - 1] == before.turns[:-1]


def test_a_window_with_a_pause_before_every_message_keeps_to_its_budget():
    with harness(window=400) as h:
        for _ in range(12):
            h.clock.advance(days=12)
            h.run("hello")
    assert 250 < size_of(h.model.requests[-1].turns[1:-1], h.model.count_tokens) <= 400


def test_a_recalled_memory_comes_with_its_dates_and_the_values_that_were_true_before():
    with harness() as h:
        h.store.create(HOME, "Ana lives in Leeds.", valid_from="2015-01-01T12:00Z")
        h.store.update(HOME, "Ana lives in Oslo.", valid_from="2019-05-01T12:00Z")
        h.store.update(HOME, "Ana lives in Bergen.", correction=True)
        porto = h.store.update(HOME, "Ana lives in Porto.", valid_from="2022-06-01T12:00Z")
        h.store.update(HOME, "Ana lives in Atlantis.")
        latest = h.store.restore(porto.id)
        assert [memory.id for memory in h.run("Where did Ana live before Porto?").recalled] == [latest.id]
    assert last_part(h).partition("\n\n")[0].splitlines() == [
        "# Recalled",
        f"{latest.id.delimited} (noted Sunday 2026-03-01, true from 2022-06-01)",
        "> Ana lives in Porto.",
        "Before that (true from 2019-05-01 until 2022-06-01, and no longer)",
        "> Ana lives in Bergen.",
        "Before that (true from 2015-01-01 until 2019-05-01, and no longer)",
        "> Ana lives in Leeds.",
    ]


def test_a_fact_is_not_shown_as_having_begun_on_the_day_that_it_was_said():
    with harness() as h:
        home = h.store.create(HOME, "Ana lives in Leeds.", valid_from=h.clock.now)
        h.run("When did Ana move to Leeds?")
    assert last_part(h).splitlines()[1] == f"{home.id.delimited} (noted Sunday 2026-03-01)"


@pytest.mark.parametrize("days", [True, False])
def test_a_message_that_names_days_recalls_what_its_sender_said_then_in_its_own_thread(days):
    with harness(window=0, recall={"days": days}) as h:
        h.run("I bought a kayak.", namespace="ana")
        h.clock.advance(days=3)
        h.run("My sister had twins.", namespace="ana")
        h.run("I sold my piano.", namespace="ben")
        h.store.within("ana").timeline.append("another", "user", "I broke my arm.")
        h.clock.advance(days=7)
        h.run("I painted the shed.", namespace="ana")
        h.run("What did I say last week?", namespace="ana")
    assert (", 2026-03-04, from user, said last week\n> My sister had twins." in last_part(h)) == days
    assert last_part(h).count("\nBlock ") == days


@pytest.mark.parametrize(
    ("words", "first", "after"),
    [
        ("Yesterday", "03-10", "03-11"),
        ("the day before yesterday", "03-09", "03-10"),
        ("last week", "03-02", "03-09"),
        ("this week", "03-09", "03-12"),
        ("last month", "02-01", "03-01"),
        ("in the last week", "03-04", "03-12"),
        ("in the past 3 days", "03-08", "03-12"),
        ("three days ago", "03-08", "03-09"),
        ("two weeks ago", "02-22", "03-01"),
        ("on Monday", "03-09", "03-10"),
        ("last Wednesday", "03-04", "03-05"),
    ],
)
def test_days_are_counted_from_when_the_message_was_sent(words, first, after):
    days = named_in(f"What did I say {words}?", datetime(2026, 3, 11, 15, tzinfo=UTC))
    assert (f"{days.start:%m-%d}", f"{days.end:%m-%d}") == (first, after)


def test_a_trace_shows_the_dates_of_its_cycle_and_none_on_a_desk_recorded_without_them():
    def undate(tx):
        step = next(step for step in journal.steps(tx, cycle) if step.data["op"] == "desk")
        old = {name: value for name, value in step.data["result"]["dict"].items() if name != "now"}
        journal.amend(tx, step, result={"dict": old})

    def prompt(tx):
        return next(step.call.request.turns for step in trace(tx, cycle).steps if step.call)

    with harness(memories={HOME: "Ana lives in Porto."}) as h:
        h.run("hello")
        h.clock.advance(days=2)
        cycle, db = h.run("Ana lives where?").cycle, database_of(h.store)
        h.clock.advance(days=30)
        assert db.read(prompt) == h.model.requests[-1].turns
        db.write(undate)
        assert [turn.text for turn in db.read(prompt)[1:]] == [
            "# Message from user\n> hello",
            "ok",
            f"# Recalled\n\x04{HOME}:1\x04\n> Ana lives in Porto.\n\n# Message from user\n> Ana lives where?",
        ]
