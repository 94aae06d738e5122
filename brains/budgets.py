"""Keeping a brain and a run within their budgets. The counts are in the store, so all workers share them."""

from brains.durable.halt import Ending, Halt, over_limit
from brains.settings import Budget, RunBudget
from ltm.db.database import Transaction
from ltm.execution import workers
from ltm.execution.workers import Spent


def exhausted(budget: Budget, spent: Spent, *names: str) -> str | None:
    """The first of these quantities of which nothing is left."""
    limits = ((name, getattr(budget, name)) for name in names)
    return next((name for name, limit in limits if limit is not None and getattr(spent, name) >= limit), None)


class Accounts:
    """The run's account and, if one is given, a brain's. An account without limits is not kept."""

    def __init__(self, run: str, budget: RunBudget, brain: str = "", own: RunBudget | None = None) -> None:
        self._run = run
        self._brain = brain
        self._run_rate = budget.requests_per_minute
        self._brain_rate = own.requests_per_minute if own else None
        accounts: list[tuple[str, RunBudget | None, str, Ending]] = [
            (workers.WHOLE_RUN, budget, "run", "stopped"),
            (brain, own, "brain", "paused"),
        ]
        self._kept = [(a, b, key, ending) for a, b, key, ending in accounts if b and b.model_fields_set]

    def __bool__(self) -> bool:
        return bool(self._kept)

    @property
    def is_paced(self) -> bool:
        """Whether the brain has a rate of its own."""
        return self._brain_rate is not None

    def check(self, tx: Transaction, *names: str) -> Halt | None:
        for account, budget, key, ending in self._kept:
            if name := exhausted(budget, workers.spent(tx, self._run, account), *names):
                return over_limit(ending, f"{key}.{name}", getattr(budget, name))
        return None

    def spend(self, tx: Transaction, spent: Spent) -> None:
        for account, *_ in self._kept:
            workers.spend(tx, self._run, account, spent)

    def admit_request(self, tx: Transaction) -> Halt | None:
        """Count one request, if the budgets allow it."""
        if not (halt := self.check(tx, "requests", "tokens", "cost")):
            self.spend(tx, Spent(requests=1))
        return halt

    def pace_run(self, tx: Transaction) -> float:
        """Book a turn under the run's rate, and return the seconds until it comes."""
        return workers.pace(tx, "run", self._run_rate)

    def pace_brain(self, tx: Transaction) -> float:
        return workers.pace(tx, f"brain:{self._brain}", self._brain_rate)
