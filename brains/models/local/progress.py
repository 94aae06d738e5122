"""A download's progress on stderr: one bar in a terminal, and a line for each tenth in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn


class Silent(tqdm):
    """In place of the hub's own bars."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]


@contextmanager
def reporting(model: str, size: int) -> Iterator[type[Silent]]:
    """A class for the hub's `tqdm_class`."""
    print(f"Downloading {model} ({size / 1e9:.2f} GB). This happens once.", file=sys.stderr, flush=True)
    with (_bar if sys.stderr.isatty() else _lines)(max(size, 1)) as report:
        lock, counts = threading.Lock(), dict[int, float]()

        class Counting(Silent):
            """The hub counts bytes twice, as they arrive and as they are written. The greater is shown."""

            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **options)
                self._counts_bytes = options.get("unit") == "B"

            def update(self, n: float | None = 1) -> None:
                if self._counts_bytes:
                    with lock:
                        counts[id(self)] = counts.get(id(self), 0) + (n or 0)
                        report(min(max(counts.values()), size))

        yield Counting


@contextmanager
def _bar(size: int) -> Iterator[Callable[[float], None]]:
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=size)
        progress.console.show_cursor()  # This process may be killed, and could not show it again.
        yield lambda done: progress.update(task, completed=done)


@contextmanager
def _lines(size: int) -> Iterator[Callable[[float], None]]:
    told = 0

    def report(done: float) -> None:
        nonlocal told
        if (tenths := int(10 * done / size)) > told:
            told = tenths
            print(f"Downloaded {tenths}0%.", file=sys.stderr, flush=True)

    yield report
