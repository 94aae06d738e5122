"""The ROM: named values in scopes."""

from collections.abc import Callable
from datetime import UTC, datetime

import trio

from rom.feed import SourceFeed, catch_up
from rom.snapshot import Snapshot
from rom.source import Source
from rom.text import as_text

START_WAIT = 2.0
"""The most seconds that `run` waits for first values."""

_EMPTY = Snapshot()
_ORDER = {"fixed": 0, "set": 1, "polled": 2, "eager": 2, "clock": 3}


class ROM:
    """Named texts that the system writes and brains only read. They are in every prompt.

    A value has a scope: the swarm (""), an agent ("Ops") or one brain ("Ops:Reporter"). `clock` is a function
    that returns an aware datetime, to use in place of real time.

    Use it from the trio thread only. A `Swarm`'s `rom` may be set from any thread.
    """

    def __init__(self, clock: Callable[[], datetime] | None = None) -> None:
        self._clock = clock or (lambda: datetime.now(UTC))
        self._feeds: dict[str, dict[str, SourceFeed]] = {}
        self._set: dict[str, dict[str, str]] = {}
        self._nursery: trio.Nursery | None = None
        self._on_change: Callable[[str, str], None] | None = None

    def add(self, name: str, source: Source, scope: str = "") -> None:
        """Take the value `name` in `scope` from `source`.

        Raises `ValueError` if that scope already has a source of that name.
        """
        feeds = self._feeds.setdefault(scope, {})
        if name in feeds:
            raise ValueError(f"ROM already has a source named {name!r} here: choose another name, or use set")
        feeds[name] = SourceFeed(name, source, self._clock, self._redact)
        self._follow(feeds[name], scope)

    def set(self, name: str, value: str, scope: str = "") -> None:
        """Give `name` this `value` in `scope`. That hides a source of the same name there, until `unset`."""
        before = self._value(name, scope)
        self._set.setdefault(scope, {})[name] = as_text(value)
        if self._value(name, scope) != before:
            self._changed(name, scope)

    def unset(self, name: str, scope: str = "") -> None:
        """Remove the value that `set` gave `name` in `scope`, if there is one."""
        before = self._value(name, scope)
        self._set.get(scope, {}).pop(name, None)
        if self._value(name, scope) != before:
            self._changed(name, scope)

    async def run(
        self,
        on_change: Callable[[str, str], None] | None = None,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Keep the values current until cancelled, calling `on_change(name, scope)` for each change.

        `task_status` is for `nursery.start`, which returns once each source has been read, or after 2
        seconds.
        """
        try:
            async with trio.open_nursery() as self._nursery:
                feeds = [(feed, scope) for scope, named in self._feeds.items() for feed in named.values()]
                followed = [feed for feed, scope in feeds if self._follow(feed, scope)]
                with trio.move_on_after(START_WAIT):
                    for feed in followed:
                        await feed.first_read.wait()
                self._on_change = on_change
                task_status.started()
                await trio.sleep_forever()
        finally:
            self._nursery = self._on_change = None

    async def snapshot(self, *scopes: str) -> Snapshot:
        """The values as they are now: the swarm's, overridden by those of each of `scopes` in turn."""
        entries: dict[str, SourceFeed | str] = {}
        for scope in ("", *scopes):
            entries.update(self._feeds.get(scope, ()))
            entries.update(self._set.get(scope, ()))
        if not entries:
            return _EMPTY
        feeds = [entry for entry in entries.values() if isinstance(entry, SourceFeed)]
        await self._refresh(feeds)
        ordered = sorted(entries.items(), key=lambda item: _ORDER[_kind(item[1])])
        return Snapshot(
            {name: entry if isinstance(entry, str) else entry.value for name, entry in ordered},
            stale=[feed.name for feed in feeds if feed.stale],
            changing=[feed.name for feed in feeds if feed.source.kind != "fixed"],
        )

    async def _refresh(self, feeds: list[SourceFeed]) -> None:
        if self._nursery and (eager := [feed for feed in feeds if feed.source.kind == "eager"]):
            await catch_up(eager)
        for feed in feeds:
            kind = feed.source.kind
            settled = kind == "fixed" and not feed.stale
            if kind == "clock" or not (self._nursery or settled):
                await feed.read()

    def _follow(self, feed: SourceFeed, scope: str) -> bool:
        def changed() -> None:
            if feed.name not in self._set.get(scope, ()):
                self._changed(feed.name, scope)

        if not self._nursery or feed.source.kind == "clock":
            return False
        self._nursery.start_soon(feed.follow, changed, name=f"rom {feed.name}")
        return True

    def _redact(self, error: str) -> str:
        """A source's error as it may be logged. A swarm's ROM knows secrets to blank out."""
        return error

    def _value(self, name: str, scope: str) -> str | None:
        feed = self._feeds.get(scope, {}).get(name)
        return self._set.get(scope, {}).get(name, feed.value if feed else None)

    def _changed(self, name: str, scope: str) -> None:
        if self._on_change:
            self._on_change(name, scope)


def _kind(entry: SourceFeed | str) -> str:
    return "set" if isinstance(entry, str) else entry.source.kind
