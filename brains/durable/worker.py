"""This process, as one of the workers of a run."""

from dataclasses import dataclass, field

import trio

from brains.durable.running import Running
from brains.durable.wakeups import Wakeups
from brains.durable.writer import Writer
from brains.observer import Observer
from brains.redaction import Redactor
from brains.settings import Limits


@dataclass(frozen=True)
class Worker:
    """`id` is the name under which it holds cycles. Workers that share a `run` share its budgets."""

    id: str
    run: str
    writer: Writer
    limits: Limits = field(default_factory=Limits)
    observer: Observer = field(default_factory=Observer)
    redact: Redactor = field(default_factory=Redactor)
    slots: trio.CapacityLimiter = field(default_factory=lambda: trio.CapacityLimiter(float("inf")))
    running: Running = field(default_factory=Running)
    wakeups: Wakeups = field(default_factory=Wakeups)
