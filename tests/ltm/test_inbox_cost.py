"""Taking a message costs the same, however many are held up in other threads."""

import apsw

from ltm import LTM
from ltm.execution import cycles, inbox, parking
from ltm.store import database_of


def test_taking_a_message_does_not_walk_past_those_behind_a_parked_cycle(tmp_path, monkeypatch):
    steps = []

    def hook(connection):
        connection.set_progress_handler(lambda: bool(steps.append(1)), 1, id="steps")

    monkeypatch.setattr(apsw, "connection_hooks", [*apsw.connection_hooks, hook])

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
