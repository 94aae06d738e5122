"""The keyword arguments of a call, as its caller wrote them.

A journal knows a search or a listing by the filters that were written out, and format 1 also by their order.
A method that names its parameters cannot see either, so a decorator notes them for it.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])

_KEYWORDS: ContextVar[dict[str, Any]] = ContextVar("keywords")


def noting_keywords(method: F) -> F:
    """Let the method call `keywords_as_written`."""

    @wraps(method)
    async def call(*arguments: Any, **keywords: Any) -> Any:
        reset = _KEYWORDS.set(keywords)
        try:
            return await method(*arguments, **keywords)
        finally:
            _KEYWORDS.reset(reset)

    return cast(F, call)


def keywords_as_written(*, without: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in _KEYWORDS.get().items() if name not in without}
