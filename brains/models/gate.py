"""The one way to a model: its queue, its rate, its price, and waiting out its outages."""

import random
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import trio
from pydantic import SecretStr

from brains.budgets import Accounts
from brains.halt import Halt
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
from brains.settings import Price
from ltm.backend import Transaction, workers

if TYPE_CHECKING:
    from brains.host import Host

T = TypeVar("T")

FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0
LONE_FAILURES = 8
"""Failures after which a request is at fault, and not the model, if others succeed meanwhile."""


async def _ignore(text: str) -> None:
    pass


class Gate:
    def __init__(
        self,
        name: str,
        model: Model,
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        price: Price | None = None,
    ) -> None:
        self.name = name
        self.model = model
        self._slots = trio.CapacityLimiter(concurrency or model.concurrency)
        self._rate = requests_per_minute
        self._price = price
        self._opening = trio.Lock()
        self._open = False
        self._answers = 0
        self._delay = 0.0
        self._down_since: float | None = None
        self._closed_until = 0.0

    @cached_property
    def description(self) -> dict[str, Any]:
        """Enough to rebuild the body of a request, and no secret."""
        kind, options = type(self.model), self.model.options
        secrets = {name for name, value in options if isinstance(value, SecretStr)}
        stated = options.model_dump(mode="json", exclude=secrets, exclude_unset=True, fallback=str)
        return {"name": self.name, "class": f"{kind.__module__}:{kind.__qualname__}", "options": stated}

    def cost(self, usage: Usage) -> float:
        if (price := self._price) is None:
            return 0.0
        cached = usage.cached * (price.input if price.cached is None else price.cached)
        return ((usage.input - usage.cached) * price.input + cached + usage.output * price.output) / 1e6

    async def open(self, host: "Host") -> Model:
        async with self._opening:
            if not self._open:
                await self._persist(host, self.model.open)
                self._open = True
        return self.model

    async def close(self) -> None:
        with trio.move_on_after(10, shield=True):
            if self._open:
                self._open = False
                await self.model.close()

    async def request(
        self,
        host: "Host",
        accounts: Accounts,
        request: Request,
        listen: Callable[[], OnText] = lambda: _ignore,
    ) -> Reply:
        """Ask until there is an answer. `listen` gives each attempt its own place to stream to."""
        await self.open(host)
        async with self._slots:
            await self._admit(host, accounts)
            return await self._persist(host, lambda: self.model.request(request, listen()))

    async def _admit(self, host: "Host", accounts: Accounts) -> None:
        def admit(tx: Transaction) -> Halt | float:
            wait = accounts.admit_request(tx)
            if isinstance(wait, Halt) or not self._rate:
                return wait
            return max(wait, workers.pace(tx, f"model:{self.name}", self._rate))

        wait = await host.writer.write(admit) if accounts or self._rate else 0.0
        if isinstance(wait, Halt):
            raise wait
        await trio.sleep(wait)

    async def _persist(self, host: "Host", attempt: Callable[[], Awaitable[T]]) -> T:
        failures, answers = 0, self._answers
        while True:
            if self._down_since is not None:
                await trio.sleep_until(self._closed_until)
            try:
                result = await attempt()
            except ModelRefused as error:
                raise Halt("stopped", host.redact(f"the model {self.name!r} was refused. {error}")) from None
            except ModelUnavailable as error:
                failures += error.retry_after is None
                if failures >= LONE_FAILURES and self._answers >= answers + failures // 2:
                    raise ModelError(f"The model answers others, but not this request: {error}") from None
                self._back_off(host, error)
            else:
                self._answers, self._delay, self._down_since = self._answers + 1, 0.0, None
                return result

    def _back_off(self, host: "Host", error: ModelUnavailable) -> None:
        now = trio.current_time()
        if self._down_since is not None and now < self._closed_until:
            return
        if self._down_since is None:
            self._down_since = now
        self._delay = min(max(self._delay * 2, FIRST_DELAY), LONGEST_DELAY)
        wait = max(error.retry_after or 0.0, self._delay * random.uniform(0.8, 1.0))
        down = host.redact(f"the model {self.name!r} is unavailable: {str(error).rstrip('.')}")
        if not host.forever and now + wait - self._down_since > host.limits.outage:
            raise Halt("stopped", f"{down}. That is past limits.outage, so its work is parked")
        self._closed_until = now + wait
        host.observer.noticed(f"{down}. Its work is parked for {wait:.1f} s.")
