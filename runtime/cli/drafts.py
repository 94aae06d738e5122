"""Writing a new file as a command does: with a word about old drafts, and tidying up on SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ltm.db import drafts
from runtime.cli.display import note


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A draft that takes the name only when it is whole and on disk."""
    with _unwinding_on_sigterm(), drafts.new_file(path, note) as draft:
        yield draft


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default, SIGTERM ends Python with no clean-up."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
