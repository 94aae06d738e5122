"""The soak is too long for this suite. These show that its verdict on growth can go either way."""

import pytest

from benchmarks.soak.gauges import MB, Sample, judge


def faults_of(gauge, held, texts=lambda minute: 0, wal=lambda minute: MB):
    return judge(
        [Sample({("run", gauge): held(minute)}, texts(minute), wal(minute)) for minute in range(20)]
    )[1]


def test_warming_up_and_a_growing_index_are_flat():
    assert faults_of("heap", lambda minute: 100 * MB * min(minute, 4)) == []
    assert faults_of("heap", lambda minute: 10 * MB * minute, texts=lambda minute: 10_000 * minute) == []


@pytest.mark.parametrize(
    ("gauge", "leak"), [("heap", MB), ("resident", 15 * MB), ("objects", 700), ("threads", 1), ("handles", 2)]
)
def test_a_steady_leak_is_a_fault(gauge, leak):
    assert faults_of(gauge, lambda minute: leak * minute) == [f"The {gauge} of brains run grew."]


def test_a_wal_that_keeps_growing_is_a_fault():
    assert faults_of("threads", lambda minute: 9, wal=lambda minute: 10 * MB * minute)
