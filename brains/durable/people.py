"""Waiting for a person's decision, as a step."""

from typing import NamedTuple

from brains.durable.journal import StepResult
from brains.durable.waiting import NotYet, Wait, Waiting
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import pending
from ltm.execution.pending import Decision, Verdict
from ltm.limits import MAX_TEXT


class Decided(NamedTuple):
    verdict: Verdict
    answer: str


async def decision_on(waiting: Waiting, asked: Block, what: str) -> Decided:
    """`asked` is the step that put the matter to a person. The record says who decided, and when."""
    cycle, step = asked.cycle or 0, asked.step or 0

    def look(tx: Transaction) -> StepResult | NotYet:
        found = pending.check(tx, cycle, step)
        if not isinstance(found, Decision):
            return NotYet(until=found)
        text = f"{found}: {found.answer}" if found.answer else str(found)
        return StepResult([found.verdict, found.answer], text[:MAX_TEXT])

    wait = Wait(what, look, writes=True, if_abandoned=lambda tx, _: pending.withdraw(tx, cycle, step))
    return Decided(*await waiting.step("decision", step, wait))
