"""One run of a brain's `think`. A cycle takes several if it fails or is cut off."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from brains.budgets import Accounts
from brains.desk.ram import Entries
from brains.durable.journal import Journal
from brains.durable.snapshot import Start
from ltm.execution.cycles import Taken


class Attempt(NamedTuple):
    """`cut_off_by` names what ended the attempt before this one, should there have been one."""

    journal: Journal
    taken: Taken
    start: Start
    ram: Entries
    accounts: Accounts
    cut_off_by: str


Think = Callable[[Attempt], Awaitable[None]]
