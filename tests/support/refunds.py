"""A support desk on two worker processes, which are killed while refunds are asked for, decided and paid.

Each customer has a thread and one order. Triage delegates to Billing, whose refund needs approval.
"""

import os
import re
import time
from collections import Counter
from pathlib import Path

import trio

from brains import tool
from brains.models import ToolCall
from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM
from ltm.execution import cycles, inbox, pending
from ltm.store import database_of
from tests.support.crashing import PROCESSES
from tests.support.fleet import until
from tests.support.swarms import swarm_of

VERDICTS = ("approved", "approved", "denied", None)
"""By the order's number, in turn. None is left undecided."""


class Clerk(ScriptedModel):
    """Calls its one tool for the order, and repeats the result. It takes a moment, so that kills find it."""

    def __init__(self):
        super().__init__(self._answer)

    async def request(self, request, on_text):
        await trio.sleep(0.02)
        return await super().request(request, on_text)

    def _answer(self, request):
        if (last := request.turns[-1]).role == "tool":
            return last.text
        order = int(re.findall(r"order (\d+)", last.text)[-1])
        if "refund" in [spec.name for spec in request.tools]:
            return ToolCall("refund", {"order": order})
        return ToolCall("delegate", {"to": "Ops:Billing", "text": f"Refund order {order}"})


def desk_at(location, ledger):
    @tool(approve=True)
    def refund(order: int) -> str:
        """Refund an order."""
        with ledger.open("a") as file:
            file.write(f"{order} {os.getpid()}\n")
        time.sleep(0.1)
        return f"Refunded {order}."

    roles = {
        "Triage": {"tools": ["delegate"], "replicas": 4},
        "Billing": {"tools": ["refund"], "replicas": 4},
    }
    return swarm_of(location, roles, model=Clerk(), tools={"refund": {"python": refund}})


def payments_in(ledger):
    """Each as its order, and the process that paid it."""
    return [tuple(map(int, line.split())) for line in ledger.read_text().splitlines()]


def _work(location, ledger):
    trio.run(lambda: desk_at(location, ledger).run(forever=True))


class Desk:
    """`cut_off` counts the cycles that kills have caught, by whether their refund had been decided."""

    def __init__(self, folder, location):
        self.store = LTM(location, embedder=WordEmbedder())
        self.db = database_of(self.store)
        self.ledger = Path(folder, "refunds.txt")
        self.ledger.touch()
        self.orders = 0
        self.decided = {}
        self.cut_off = Counter()
        self._unapproved = set()
        self._location = location
        self._workers = []
        self._kills = 0

    def __enter__(self):
        self._workers = [self._start(), self._start()]
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            worker.kill()
            worker.join()
        self.store.close()

    def kill_at_work(self, chance):
        """Bring customers or decide for them, and kill a worker at a random moment of what follows.

        Every third kill waits for a payment and takes the worker that made it, as chance seldom hits that.
        """
        self._kills += 1
        paid, victim = len(self._payments()), chance.choice(self._workers)
        if self._kills % 3:
            until(lambda: self._held_by(victim) or self._keep_busy(), pause=0.01)
        else:
            until(lambda: self._payments()[paid:] or self._keep_busy(), pause=0.01)
            [victim] = [worker for worker in self._workers if worker.pid == self._payments()[-1][1]]
        time.sleep(chance.uniform(0, 0.1))
        held = self._held_by(victim)
        victim.kill()
        victim.join()
        self.cut_off.update("after" if int(thread[1:]) in self.decided else "before" for (thread,) in held)
        self._workers[self._workers.index(victim)] = self._start()

    def finish(self):
        """Until only the undecided are left. The workers do the rest unharmed."""

        def is_quiet(tx):
            return not (inbox.counts(tx) or cycles.holders(tx))

        until(lambda: self.db.read(is_quiet) and not self._decide())

    def answers(self):
        turns = self.store.timeline.list(kind="assistant", limit=None)
        said = [turn for turn in turns if turn.recipient == inbox.PERSON]
        return {n: [turn.text for turn in said if turn.thread == f"c{n}"] for n in range(self.orders)}

    def interrupted(self):
        return sum("interrupted" in " ".join(answers) for answers in self.answers().values())

    def faults(self):
        paid, faults = self._paid(), [f"order {n} was paid before any approval" for n in self._unapproved]
        waiting = Counter(item.arguments["order"] for item in self.db.read(pending.listing))
        for order, answers in self.answers().items():
            verdict = VERDICTS[order % len(VERDICTS)]
            words = re.findall(rf"Refunded {order}\.|interrupted|denied", " ".join(answers))
            allowed = {
                "approved": [([f"Refunded {order}."], 1), (["interrupted"], 0), (["interrupted"], 1)],
                "denied": [(["denied"], 0)],
                None: [([], 0)],
            }[verdict]
            counts = (len(answers), waiting[order])
            if (words, paid[order]) not in allowed or counts != ((1, 0) if verdict else (0, 1)):
                faults.append(f"order {order}, {verdict}: paid {paid[order]} times, and answered {answers}")
        dead = [f"cycle {letter.id} is dead: {letter.error}" for letter in self.db.read(cycles.dead_letters)]
        return faults + dead + self.store.verify()

    def _keep_busy(self):
        assert all(worker.is_alive() for worker in self._workers)
        if not (self._decide() or self.db.read(inbox.counts)):
            self._bring_customers()

    def _bring_customers(self):
        def post(tx):
            for order in range(self.orders, self.orders + len(VERDICTS)):
                inbox.post(tx, "Ops:Triage", f"Please refund order {order}", thread=f"c{order}")

        self.db.write(post)
        self.orders += len(VERDICTS)

    def _decide(self):
        """Says whether there was anything to decide."""
        self._unapproved |= {order for order in self._paid() if self.decided.get(order) != "approved"}
        before = len(self.decided)
        for item in self.db.read(pending.listing):
            if verdict := VERDICTS[(order := item.arguments["order"]) % len(VERDICTS)]:
                self.db.write(
                    lambda tx, id=item.id, verdict=verdict: pending.decide(tx, id, verdict, "", "Ana")
                )
                self.decided[order] = verdict
        return len(self.decided) > before

    def _paid(self):
        return Counter(order for order, _ in self._payments())

    def _payments(self):
        return payments_in(self.ledger)

    def _held_by(self, worker):
        sql = (
            "SELECT COALESCE(c.conversation, b.thread) FROM cycles c JOIN blocks b ON b.id = c.message "
            "JOIN workers w ON w.id = c.worker WHERE c.state = 'open' AND w.pid = ?"
        )
        return self.db.read(lambda tx: tx.rows(sql, worker.pid))

    def _start(self):
        process = PROCESSES.Process(target=_work, args=(self._location, self.ledger))
        process.start()
        return process
