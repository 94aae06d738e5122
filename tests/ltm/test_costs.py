"""What each cycle does costs the same in a crowded store. The cost is in steps of SQLite's machine."""

from datetime import timedelta

import apsw
import pytest

from ltm import LTM
from ltm.execution import cycles, inbox, parking
from ltm.store import database_of
from ltm.timeline import summaries


@pytest.fixture
def steps(monkeypatch):
    steps = []

    def hook(connection):
        connection.set_progress_handler(lambda: bool(steps.append(1)), 1, id="steps")

    monkeypatch.setattr(apsw, "connection_hooks", [*apsw.connection_hooks, hook])
    return steps


def test_taking_a_message_does_not_walk_past_those_behind_a_parked_cycle(tmp_path, steps):
    def cost_behind(tx, held_up):
        for _ in range(held_up):
            inbox.post(tx, "Ops:A", "Any news?", thread="parked")
        free = inbox.post(tx, "Ops:A", "Hello")
        steps.clear()
        assert inbox.pop(tx, ["Ops:A1", "Ops:A"]).block == free.id
        return len(steps)

    def compare(tx):
        inbox.post(tx, "Ops:A", "Refund it.", thread="parked")
        parking.park(tx, cycles.take(tx, "worker", "Ops:A", ["Ops:A"]).id, None)
        return cost_behind(tx, 1), cost_behind(tx, 300)

    with LTM(tmp_path / "store.db") as store:
        few, many = database_of(store).write(compare)
    assert 0 < many < 2 * few


def test_finding_a_summary_does_not_walk_through_the_turns_that_it_covers(tmp_path, steps):
    def cost_of(tx, turns):
        thread = f"of {turns}"
        ids = [inbox.post(tx, "Ops:A", "Any news?", thread=thread).id for _ in range(turns)]
        summaries.add(tx, summaries.Summary(0, thread, ids[0], ids[-1], tx.now, tx.now, tx.now, "None."))
        horizon = summaries.Horizon(tx.stamp().at, timedelta(days=7))
        steps.clear()
        assert len(summaries.standing(tx, thread, ids[-1] + 1, horizon).summaries) == 1
        return len(steps)

    with LTM(tmp_path / "store.db") as store:
        few, many = database_of(store).write(lambda tx: (cost_of(tx, 2), cost_of(tx, 300)))
    assert 0 < many < 2 * few
