"""Keeping a brain and a run within their budgets. The counts are in the store, so all workers share them."""

from brains.halt import Ending, Halt, over_limit
from brains.settings import Budget, RunBudget
from ltm.backend import Transaction, workers
from ltm.backend.workers import Spent


def exhausted(budget: Budget, spent: Spent, *names: str) -> str | None:
    """The first of these quantities of which nothing is left."""
    limits = ((name, getattr(budget, name)) for name in names)
    return next((name for name, limit in limits if limit is not None and getattr(spent, name) >= limit), None)


class Accounts:
    """The run's account and, if one is given, a brain's. An account without limits is not kept."""

    def __init__(self, run: str, budget: RunBudget, brain: str = "", own: RunBudget | None = None) -> None:
        self._run = run
        accounts: list[tuple[str, RunBudget | None, str, Ending]] = [
            (workers.WHOLE_RUN, budget, "run", "stopped"),
            (brain, own, "brain", "paused"),
        ]
        self._kept = [(a, b, key, ending) for a, b, key, ending in accounts if b and b.model_fields_set]

    def __bool__(self) -> bool:
        return bool(self._kept)

    def check(self, tx: Transaction, *names: str) -> Halt | None:
        for account, budget, key, ending in self._kept:
            if name := exhausted(budget, workers.spent(tx, self._run, account), *names):
                return over_limit(ending, f"{key}.{name}", getattr(budget, name))
        return None

    def spend(self, tx: Transaction, spent: Spent) -> None:
        for account, *_ in self._kept:
            workers.spend(tx, self._run, account, spent)

    def admit_request(self, tx: Transaction) -> Halt | float:
        """Count one request, and return the seconds to wait before making it."""
        if halt := self.check(tx, "requests", "tokens", "cost"):
            return halt
        self.spend(tx, Spent(requests=1))
        rates = [(f"{key}:{account}", budget.requests_per_minute) for account, budget, key, _ in self._kept]
        return max((workers.pace(tx, name, rate) for name, rate in rates if rate), default=0.0)
