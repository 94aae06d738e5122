"""A swarm's store, which is open only while something needs it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ltm import LTM, NotFound
from ltm.db.opening import is_url

Location = str | os.PathLike[str]


class LazyStore:
    """`open_at` opens an LTM with the swarm's options. The methods may be called from any thread."""

    def __init__(
        self, location: Location, open_at: Callable[[Location], LTM], on_close: Callable[[], None]
    ) -> None:
        self.open_at = open_at
        self.if_open: LTM | None = None
        self._location = location
        self._on_close = on_close
        self._kept = False
        self._users = 0
        self._lock = threading.RLock()

    def open(self) -> LTM:
        """The store, which stays open until `close`."""
        with self.opened() as store:
            self._kept = True
            return store

    def close(self) -> None:
        with self._lock:
            store, self.if_open, self._kept = self.if_open, None, False
            self._on_close()
            if store is not None:
                store.close()

    @contextmanager
    def opened(self) -> Iterator[LTM]:
        """The store, closed again afterwards unless it is still in use, or `open` has been called."""
        with self._lock:
            store = self.if_open = self.open_at(self._location) if self.if_open is None else self.if_open
            self._users += 1
        try:
            yield store
        finally:
            with self._lock:
                self._users -= 1
                if not (self._kept or self._users):
                    self.close()

    def existing(self) -> AbstractContextManager[LTM]:
        """Like `opened`, but raises `NotFound` rather than create the store's file."""
        is_there = is_url(self._location) or Path(self._location).expanduser().exists()
        if self.if_open is None and not is_there:
            raise NotFound(f"There is no store at {self._location}. Run the swarm first, or name its store.")
        return self.opened()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """The store is closed afterwards, unless `open` had been called before."""
        was_kept = self._kept
        self.open()
        try:
            yield
        finally:
            if not was_kept:
                self.close()
