"""A failed step in the journal, and which steps belong to the failure that ended an attempt."""

from collections.abc import Iterator

import trio

from brains.durable.records import CANCELLED, Record
from brains.errors import NoReply, ToolError
from brains.models.base import ModelError
from ltm import Conflict, InvalidInput, NotFound

_OURS = (Conflict, NotFound, InvalidInput, ModelError, NoReply, ToolError)
_COMMON = (TimeoutError, PermissionError, OSError, TypeError, ValueError, KeyError, LookupError, RuntimeError)
_KINDS = {kind.__name__: kind for kind in (*_OURS, *_COMMON, Exception)}


def name_of(error: BaseException) -> str:
    """An error is replayed as the first of the known kinds that it is an instance of."""
    if isinstance(error, trio.Cancelled):
        return CANCELLED
    return next((name for name, kind in _KINDS.items() if isinstance(error, kind)), Exception.__name__)


def error_of(record: Record) -> Exception:
    error = _KINDS[record.error or ""](record.block.text)
    if isinstance(error, Conflict):
        error.current = record.value
    return error


def leaves(error: BaseException) -> Iterator[BaseException]:
    """The errors themselves, out of the groups that nurseries wrap them in."""
    if isinstance(error, BaseExceptionGroup):
        for each in error.exceptions:
            yield from leaves(each)
    else:
        yield error


def is_part_of(error: BaseException, failure: BaseException) -> bool:
    """Whether the error led to the failure, or is a nursery cancelling its other tasks on the way."""
    causes: dict[int, BaseException] = {}
    pending = [failure]
    while pending:
        for leaf in leaves(pending.pop()):
            if id(leaf) not in causes and leaf.__cause__ is not None:
                pending.append(leaf.__cause__)
            causes[id(leaf)] = leaf
    return any(
        id(leaf) in causes or (isinstance(leaf, trio.Cancelled) and leaf.source == "nursery")
        for leaf in leaves(error)
    )
