"""A clock for `LTM(clock=...)` that moves only when it is told to."""

from datetime import UTC, datetime, timedelta


class Clock:
    def __init__(self, now=datetime(2026, 3, 1, 9, 0, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
        return self.now
