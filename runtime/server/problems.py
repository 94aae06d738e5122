"""The one place where an error becomes an HTTP status and a body."""

from dataclasses import dataclass

from pydantic import ValidationError

from ltm import Conflict, InvalidInput, Memory, NotFound, StoreError
from runtime.errors import UsageError
from runtime.server.access import Refusal
from runtime.server.routing import HEADERS


class Stale(Conflict):
    """`If-Match` does not name the latest version."""


@dataclass(frozen=True)
class Problem:
    """`error` names the cause and the cure. After a conflict, `current` is the memory that is in the way."""

    error: str
    current: Memory | None = None


_STATUSES = {InvalidInput: 400, UsageError: 400, NotFound: 404, Stale: 412, Conflict: 409, StoreError: 503}

EXPECTED = (Refusal, ValidationError, *_STATUSES)
"""Any other exception is a bug of ours, and is logged with its traceback."""


def problem_of(error: Exception) -> tuple[int, Problem]:
    if isinstance(error, Refusal):
        return error.status, Problem(str(error))
    if isinstance(error, ValidationError):
        faults = [
            (str(fault["loc"][0] if fault["loc"] else "body"), fault["msg"]) for fault in error.errors()
        ]
        return 400, Problem("; ".join(f"{HEADERS.get(at, at[:80])}: {said}" for at, said in faults[:10]))
    if not isinstance(error, EXPECTED):
        return 500, Problem("This is a bug in Brains. The server's log has its traceback.")
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return status, Problem(str(error), error.current if isinstance(error, Conflict) else None)
