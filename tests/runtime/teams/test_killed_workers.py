"""An approval holds across real processes: workers that are killed, and people who decide at once."""

import random

import trio

from ltm import LTM, Conflict
from ltm.execution import pending
from ltm.store import database_of
from tests.support.crashing import PROCESSES
from tests.support.refunds import Desk, desk_at, payments_in
from tests.support.swarms import said

ORDERS = 8


def test_kills_before_and_after_the_decision_repeat_no_refund_and_lose_no_answer(tmp_path, location):
    chance = random.Random(1)
    with Desk(tmp_path, location) as desk:
        for _ in range(60):
            desk.kill_at_work(chance)
            if desk.cut_off["before"] and desk.interrupted():
                break
        desk.finish()
        assert desk.faults() == []
        assert desk.cut_off["before"] and desk.cut_off["after"] and desk.interrupted()


def decide_all(location, verdict, barrier, results):
    won = []
    with LTM(location) as store:
        for id in range(1, ORDERS + 1):
            barrier.wait(60)
            try:
                database_of(store).write(lambda tx, id=id: pending.decide(tx, id, verdict, "", verdict))
                won.append(id)
            except Conflict:
                pass
    results.put((verdict, won))


def test_two_people_who_decide_at_once_make_one_decision(tmp_path, location):
    (ledger := tmp_path / "refunds.txt").touch()
    with desk_at(location, ledger) as swarm:
        for order in range(ORDERS):
            swarm.send("Ops:Billing", f"Refund order {order}", thread=f"c{order}")
        orders = {item.id: item.arguments["order"] for item in trio.run(swarm.run).pending}
        barrier, results = PROCESSES.Barrier(2), PROCESSES.Queue()
        people = [
            PROCESSES.Process(target=decide_all, args=(location, verdict, barrier, results))
            for verdict in ("approved", "denied")
        ]
        for person in people:
            person.start()
        won = dict(results.get(timeout=60) for _ in people)
        for person in people:
            person.join()
        answers = said(trio.run(swarm.run))
    assert sorted(won["approved"] + won["denied"]) == sorted(orders) and len(answers) == ORDERS
    assert sorted(order for order, _ in payments_in(ledger)) == sorted(orders[id] for id in won["approved"])
    assert sum("denied" in answer for answer in answers) == len(won["denied"])
