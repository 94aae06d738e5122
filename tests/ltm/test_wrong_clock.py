"""A store outlasts a clock that was wrong for a while."""

from datetime import UTC, datetime, timedelta

from brains.testing import WordEmbedder
from ltm import LTM
from tests.support.cli import brains


def write_with_the_clock_off(store, clock, **by):
    right = clock()
    clock.advance(**by)
    store.create("A:B:Odd", "written at the wrong time", rename=True)
    clock.now = right


def test_facts_still_fade_after_a_write_that_was_a_year_ahead(store, clock):
    write_with_the_clock_off(store, clock, days=365)
    store.mention("A:B:Fact", "said once")
    clock.advance(days=7)
    assert len(store.list(tier="fading")) == 1
    clock.advance(days=1)
    assert (store.list(tier="fading"), store.verify()) == ([], [])


def test_the_clock_catches_up_with_a_store_that_is_in_steady_use(store, clock):
    write_with_the_clock_off(store, clock, hours=1)
    for _ in range(61):
        last = store.create("A:B:Note", "text", rename=True)
        written = clock()
        clock.advance(minutes=10)
    assert last.committed_at == written


def test_a_clock_that_was_far_behind_leaves_no_trace_once_it_is_set(store, clock):
    store.mention("A:B:Fact", "said once")
    write_with_the_clock_off(store, clock, days=-20_000)
    assert len(store.list(tier="fading")) == 1
    clock.advance(minutes=1)
    assert store.create("A:B:Note", "text").committed_at == clock()


def test_commands_warn_and_count_back_from_the_stores_own_time(location, clock, caplog):
    clock.now = datetime.now(UTC) - timedelta(days=30)
    with LTM(location, embedder=WordEmbedder(), clock=clock) as store:
        write_with_the_clock_off(store, clock, days=365)
        store.create("A:B:Old", "written a month ago")
    assert brains("mem", "log", "--since", "10 minutes ago", "--json", "--store", location).json == []
    assert "If the clock is wrong, set it" in caplog.text
