"""A swarm ready to run: a config with every name resolved, every class imported and every path absolute."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import time, timedelta, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple

from brains.models.base import Model
from brains.role import Role
from brains.settings import Limits, Price
from brains.tools.base import Tool
from ltm import EmbeddingModel, MemId
from ltm.execution.inbox import PERSON
from rom import Source

Toolbox = Callable[[], AbstractAsyncContextManager[Sequence[Tool]]]


class ModelPlan(NamedTuple):
    model: Model
    provider: str = ""
    concurrency: int | None = None
    requests_per_minute: float | None = None
    price: Price | None = None


class RomPlan(NamedTuple):
    name: str
    source: Source
    scope: str = ""


class WakePlan(NamedTuple):
    """What wakes the role at `address`, other than messages. Without a `timezone`, `at` is local."""

    address: str
    every: float | None = None
    at: tuple[time, ...] = ()
    timezone: tzinfo | None = None
    rom: tuple[str, ...] = ()
    memories: tuple[MemId, ...] = ()


class Knowledge(NamedTuple):
    """A file or folder of documents."""

    path: Path
    encoding: str | None = None
    namespace: str | None = None


class Input(NamedTuple):
    to: str
    text: str
    thread: str | None = None
    wait: bool = False
    namespace: str | None = None
    speaker: str = PERSON


@dataclass
class Plan:
    """`toolboxes` holds the entries of `tools:`. A role's `tools` name those, or built-in tools."""

    folder: Path
    store: Path | str
    roles: list[Role]
    models: dict[str, ModelPlan]
    rom: list[RomPlan] = field(default_factory=list)
    wakes: list[WakePlan] = field(default_factory=list)
    toolboxes: dict[str, Toolbox] = field(default_factory=dict)
    memories: dict[MemId, str] = field(default_factory=dict)
    knowledge: list[Knowledge] = field(default_factory=list)
    input: list[Input] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    embedder: EmbeddingModel | str | Path | None = None
    durability: Literal["full", "relaxed"] = "full"
    cache_mb: int = 64
    fade_after: timedelta = timedelta(days=7)
    secrets: tuple[str, ...] = ()
