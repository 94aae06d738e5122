"""`cycle.ask_person` and `cycle.sleep`."""

from datetime import timedelta
from typing import Any

from brains.durable.journal import Journal, NewStep, StepResult
from brains.durable.people import decision_on
from brains.durable.waiting import NotYet, Wait, Waiting
from brains.errors import NoReply
from ltm.db.database import Transaction
from ltm.execution import pending
from ltm.limits import checked_text
from ltm.times import SECOND, from_micros

LONGEST = timedelta(days=36_500)


async def ask_person(
    journal: Journal, waiting: Waiting, question: str, timeout: float | timedelta | None
) -> str:
    question = checked_text(question, "question")
    patience = None if timeout is None else _microseconds(timeout, "timeout")

    async def put(step: NewStep) -> StepResult:
        def also(tx: Transaction) -> dict[str, Any]:
            return {
                "pending": pending.ask(tx, journal.outcome.cycle, step.number, question, patience=patience)
            }

        return StepResult(None, question, also)

    asked = await journal.capture("ask_person", question, put)
    verdict, answer = await decision_on(waiting, asked.block, "a person's answer")
    if verdict == "answered":
        return answer
    if verdict == "denied":
        raise NoReply(f"The person declined to answer{f': {answer}' if answer else '.'}")
    raise NoReply("Nobody answered in time.")


async def sleep(journal: Journal, waiting: Waiting, duration: float | timedelta) -> None:
    length = _microseconds(duration, "duration")
    until = await journal.commit("sleep", length, lambda tx: tx.now + length, timedelta(microseconds=length))

    def look(tx: Transaction) -> StepResult | NotYet:
        return StepResult(None, "woke") if tx.now >= until else NotYet(until=until)

    await waiting.step("wake", until, Wait(f"{from_micros(until):%Y-%m-%d %H:%M:%S} UTC", look))


def _microseconds(given: float | timedelta, name: str) -> int:
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    if not (isinstance(seconds, int | float) and 0 <= seconds <= LONGEST.total_seconds()):
        raise ValueError(f"{name} must be seconds or a timedelta, from 0 to 100 years, not {given!r:.60}.")
    return round(seconds * SECOND)
