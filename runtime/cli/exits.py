"""The one place where an error becomes a message and an exit status."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any

import typer

from ltm import Conflict, InvalidInput, NotFound, StoreError
from runtime.cli.display import note
from runtime.errors import Failure, UsageError

STATUSES: dict[type[BaseException], int] = {
    UsageError: 2,
    InvalidInput: 2,
    Failure: 1,
    NotFound: 1,
    Conflict: 1,
    StoreError: 1,
    OSError: 1,
    KeyboardInterrupt: 130,
    typer.Abort: 130,
}
"""Any other exception is a bug of ours, and keeps its traceback."""


def status_of(command: Callable[[], int | None]) -> int:
    try:
        return command() or 0
    except typer.TyperException as mistake:
        return _explain_usage(mistake)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException as raised:
        errors = _leaves(raised)
        if not all(isinstance(error, tuple(STATUSES)) for error in errors):
            raise
        for message in dict.fromkeys(filter(None, map(_message, errors))):
            note(("Error: ", "bold red"), message)
        return max(status for kind, status in STATUSES.items() for e in errors if isinstance(e, kind))
    finally:
        _flush()


def _explain_usage(mistake: Any) -> int:
    """Left to typer, the message would quote some of the user's characters as they came."""
    message = io.StringIO()
    mistake.show(message)
    note(message.getvalue(), end="")
    return int(mistake.exit_code)


def _leaves(error: BaseException) -> list[BaseException]:
    """What went wrong, out of the groups that nurseries wrap it in."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt | BrokenPipeError):
        return ""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _flush() -> None:
    """Left to the interpreter's exit, a flush into a closed pipe would print a complaint."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
