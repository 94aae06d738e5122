"""The one way to a model: its queue, its rate, its price, and waiting out its outages."""

import math
import random
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import trio
from pydantic import SecretStr

from brains.budgets import Accounts
from brains.durable.halt import Halt
from brains.durable.worker import Worker
from brains.models.base import (
    Model,
    ModelError,
    ModelRefused,
    ModelUnavailable,
    OnText,
    Reply,
    Request,
    Usage,
)
from brains.models.hosted import HostedModel
from brains.settings import Price
from brains.telemetry import spans
from ltm.db.database import Transaction
from ltm.execution import workers

T = TypeVar("T")

FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0
LONE_FAILURES = 8
"""Failures after which a request is at fault, and not the model, if others get through meanwhile."""

FORGOTTEN = 10.0
"""Seconds without any attempt, after which a failure begins a new outage."""


class _Record(NamedTuple):
    """How many requests a model has answered at their first try so far, and how many it has not."""

    answers: int
    first_failures: int


async def _ignore(text: str) -> None:
    pass


class Gate:
    def __init__(
        self,
        name: str,
        model: Model,
        worker: Worker,
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        price: Price | None = None,
        patient: bool = False,
    ) -> None:
        """A `patient` gate waits out any outage, and not only those within `limits.outage`."""
        self._writer = worker.writer
        self._redact = worker.redact
        self._notice = worker.observer.noticed
        self._outage = math.inf if patient else worker.limits.outage
        self.name = name
        self.model = model
        self.on_outage: Callable[[str | None], None] = lambda reason: None
        """Is told why the model is unavailable, and None once it answers again."""
        self._slots = trio.CapacityLimiter(concurrency or model.concurrency)
        self._rate = requests_per_minute
        self._price = price
        self._opening = trio.Lock()
        self._open = False
        self._halt: Halt | None = None
        self._answers = 0
        self._first_failures = 0
        self._delay = 0.0
        self._down_since: float | None = None
        self._closed_until = 0.0

    @property
    def description(self) -> dict[str, Any]:
        """Enough to rebuild the body of a request, and no secret."""
        avoided = self.model.avoided if isinstance(self.model, HostedModel) else ()
        return self._as_configured | {"avoided": sorted(avoided)}

    @cached_property
    def _as_configured(self) -> dict[str, Any]:
        kind, options = type(self.model), self.model.options
        secrets = {name for name, value in options if isinstance(value, SecretStr)}
        stated = options.model_dump(mode="json", exclude=secrets, exclude_unset=True, fallback=str)
        return {"name": self.name, "class": f"{kind.__module__}:{kind.__qualname__}", "options": stated}

    def cost(self, usage: Usage) -> float:
        if (price := self._price) is None:
            return 0.0
        cached = usage.cached_tokens * (price.input if price.cached is None else price.cached)
        return (
            (usage.input_tokens - usage.cached_tokens) * price.input
            + cached
            + usage.output_tokens * price.output
        ) / 1e6

    async def open(self) -> Model:
        async with self._opening:
            if not self._open:
                await self._persist(lambda _: self.model.open())
                self._open = True
        return self.model

    async def close(self) -> None:
        with trio.move_on_after(10, shield=True):
            if self._open:
                self._open = False
                await self.model.close()

    async def request(
        self,
        accounts: Accounts,
        request: Request,
        listen: Callable[[], OnText] = lambda: _ignore,
    ) -> Reply:
        """Ask until there is an answer. `listen` gives each attempt its own place to stream to."""

        async def attempt(first: bool) -> Reply:
            await self._admit(accounts, first)
            return await self.model.request(request, listen())

        await self.open()
        if accounts.is_paced:  # Before it has a slot, so that a slow brain does not hold up the others.
            await trio.sleep(await self._writer.write(accounts.pace_brain))
        async with self._slots:
            with spans.model_call(self.model, self.name, request, self._redact) as answered:
                reply = await self._persist(attempt)
                answered(reply, self.cost(reply.usage))
                return reply

    async def _admit(self, accounts: Accounts, first: bool) -> None:
        """A request counts once against the budgets, but each attempt at it keeps to the rates."""

        def admit(tx: Transaction) -> Halt | float:
            if first and (halt := accounts.admit_request(tx)):
                return halt
            own = workers.pace(tx, f"model:{self.name}", self._rate)
            return max(own, accounts.pace_run(tx), 0.0 if first else accounts.pace_brain(tx))

        wait = await self._writer.write(admit) if accounts or self._rate else 0.0
        if isinstance(wait, Halt):
            raise wait
        await trio.sleep(wait)

    async def _persist(self, attempt: Callable[[bool], Awaitable[T]]) -> T:
        """`attempt` is told whether it is the first."""
        failures: list[_Record] = []
        while True:
            while trio.current_time() < self._closed_until:
                await trio.sleep_until(self._closed_until)
            if self._halt:
                raise Halt(self._halt.ending, self._halt.reason)
            started = trio.current_time()
            try:
                result = await attempt(not failures)
            except ModelRefused as error:
                self._halt = Halt("stopped", self._redact(f"the model {self.name!r} was refused. {error}"))
            except ModelUnavailable as error:
                self._first_failures += not failures
                failures.append(_Record(self._answers, self._first_failures))
                if error.retry_after is None and _is_alone(failures):
                    raise ModelError(f"The model answers others, but not this request: {error}") from None
                self._back_off(error, started)
            else:
                self._answers += not failures
                if self._down_since is not None:
                    self.on_outage(None)
                self._delay, self._down_since = 0.0, None
                return result

    def _back_off(self, error: ModelUnavailable, started: float) -> None:
        now, asked = trio.current_time(), error.retry_after or 0.0
        if now + asked < self._closed_until or self._halt:
            return
        if self._down_since is None or started > self._closed_until + FORGOTTEN:
            self._down_since, self._delay = now, 0.0
        if now >= self._closed_until:
            self._delay = min(max(self._delay * 2, FIRST_DELAY), LONGEST_DELAY)
        wait = max(asked, self._delay * random.uniform(0.8, 1.0))
        down = self._redact(f"the model {self.name!r} is unavailable: {str(error).rstrip('.')}")
        if now + wait - self._down_since > self._outage:
            self._halt = Halt(
                "stopped", f"{down}. That is past limits.outage, so its work waits for the next run"
            )
            return
        if now >= self._closed_until:
            self.on_outage(down)
            self._notice(f"{down}. Its work waits for {wait:.1f} s.")
        self._closed_until = now + wait


def _is_alone(failures: list[_Record]) -> bool:
    """Whether a request keeps failing, while four in five others get through at their first try."""
    if len(failures) < LONE_FAILURES or failures[-1].answers == failures[-2].answers:
        return False
    first, last = failures[0], failures[-1]
    return last.answers - first.answers >= 4 * max(1, last.first_failures - first.first_failures)
