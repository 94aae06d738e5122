"""Searching on a brain's behalf. A broken embedder makes a brain recall less well, but does not stop it."""

import logging
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

from brains.telemetry import spans
from ltm import LTM
from ltm.errors import EmbedderError
from ltm.search.engine import WAIT

T = TypeVar("T")

CYCLE_WAIT = 0.75
"""Seconds for which a cycle's search waits for texts to be embedded. Until then, their words find them."""

_log = logging.getLogger(__name__)


def wait_for(mode: str, wait: float | None) -> float:
    """How long a cycle's search waits. One by vector has no words to fall back on, so it waits longer."""
    if wait is not None:
        return wait
    return WAIT if mode == "vector" else CYCLE_WAIT


def or_by_keywords(search: Callable[..., T], query: str, *arguments: Any, **options: Any) -> T:
    """Run a search, and if it is hybrid and the embedder fails, warn and use keywords alone."""
    source = "memories" if isinstance(getattr(search, "__self__", None), LTM) else "timeline"
    return spans.search(source, query, partial(_falling_back, search, query, *arguments, **options))


def _falling_back(search: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return search(*arguments, **options)
    except EmbedderError as error:
        if options.get("mode", "hybrid") != "hybrid":
            raise
        _warn_once(str(error))
        return search(*arguments, **options | {"mode": "keyword"})


@lru_cache(maxsize=16)
def _warn_once(failure: str) -> None:
    _log.warning("Brains recall by keywords only, until the embedder works. %s", failure)
