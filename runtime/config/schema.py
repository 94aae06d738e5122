"""The keys of a config. An entry under `Later` is checked by itself, so that its faults hide no others."""

import re
from datetime import time
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    WithJsonSchema,
    WrapValidator,
    field_validator,
)

from brains.settings import BrainLimits, BrainSettings, IdText, Limits, Price, Settings
from brains.tools.mcp import McpServer
from ltm.execution.inbox import PERSON, checked_speaker
from ltm.limits import MAX_LABEL
from ltm.namespaces import checked_namespace
from rom.sources import TimeZone
from rom.text import Encoding

MAX_BRAINS = 1_000_000
MAX_DESCRIPTION = 1_000
_CENTURY = 100 * 365 * 86400

T = TypeVar("T")
Later = Annotated[T, WrapValidator(lambda value, _: value)]


def _time_of_day(value: object) -> object:
    if isinstance(value, time):
        return value
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?", str(value)):
        raise ValueError("write a time on the 24-hour clock, such as 09:00 or 17:30")
    return time(*map(int, str(value).split(":")))  # type: ignore[arg-type]


Location = Annotated[str, Field(min_length=1, max_length=4096)]
Reference = Annotated[Any, WithJsonSchema({"type": "string"})]
Seconds = Annotated[float, Field(gt=0, le=_CENTURY)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day), WithJsonSchema({"type": "string"})]
Approve = bool | tuple[str, ...]
RomEntries = dict[str, Any]


class ModelEntry(Settings):
    """Its other keys are the provider's options."""

    model_config = ConfigDict(extra="allow")

    provider: Reference = "local"
    """local, openai, anthropic, file.py:Class or package.module:Class."""
    concurrency: PositiveInt | None = None
    """Requests at once. The default is the provider's."""
    requests_per_minute: PositiveFloat | None = None
    price: Price | None = None


class PythonTool(Settings):
    python: Reference
    """file.py:function or package.module:function."""
    approve: bool = False
    """Whether each call waits for a person to allow it."""


class FileTools(Settings):
    files: Location
    """The folder that the tools cannot leave."""
    write: bool = False
    approve: Approve = False
    """Whether each call waits for a person to allow it, or the names of the tools whose calls do."""
    encoding: Encoding | None = None
    """That of the files that are not Unicode."""


Namespace = Annotated[str, AfterValidator(checked_namespace)]


class KnowledgeEntry(Settings):
    path: Location
    """A file or a folder."""
    namespace: Namespace | None = None
    """Whose documents they are. The default is that they are shared."""
    encoding: Encoding | None = None
    """That of the files that are not Unicode."""


class McpTools(Settings):
    mcp: McpServer
    approve: Approve = False
    """Whether each call waits for a person to allow it, or the names of the tools whose calls do."""


class Wake(Settings):
    """What wakes a brain, other than messages."""

    every: Seconds | None = None
    at: tuple[TimeOfDay, ...] = ()
    """Times of day."""
    timezone: TimeZone | None = None
    """The IANA zone of `at`. The default is the machine's."""
    rom: tuple[str, ...] = ()
    """ROM values to watch."""
    memories: tuple[IdText, ...] = ()
    """Memories to watch."""


class BrainEntry(BrainSettings):
    kind: Reference = Field(default=None, alias="class")
    """file.py:Class or package.module:Class. The default is LLMBrain."""
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION)] = ""
    """What it is for. The brains that can delegate to it are told this."""
    options: dict[str, Any] = Field(default_factory=dict)
    """What the class's `Options` declares."""
    model: str = "default"
    tools: tuple[str, ...] | None = None
    """Built-in tools, their groups, and entries of the file's `tools`."""
    replicas: Annotated[int, Field(gt=0, le=MAX_BRAINS)] | None = None
    limits: BrainLimits = BrainLimits()
    rom: RomEntries = Field(default_factory=dict)
    wake: Wake = Wake()

    @field_validator("compactor", mode="before")
    @classmethod
    def _switch(cls, value: object) -> object:
        return {"true": "people", "false": "off"}.get(str(value).lower(), value)


class AgentEntry(Settings):
    rom: RomEntries = Field(default_factory=dict)
    brains: dict[str, Later[BrainEntry | None]] = Field(default_factory=dict)


class InputEntry(Settings):
    to: str
    text: str
    thread: Annotated[str, Field(pattern=r"\S", max_length=MAX_LABEL)] | None = None
    namespace: Namespace | None = None
    speaker: Annotated[str, AfterValidator(checked_speaker)] = PERSON
    wait: bool = False
    """Hold this back, and those after it, until all before it have been handled and learned from."""


class EmbedderEntry(Settings):
    model: Location
    """A sentence-transformers model, by name or folder. With `base_url`, a model of that server."""
    base_url: str | None = None
    """A server with OpenAI's API, such as http://localhost:11434/v1."""
    api_key: SecretStr | None = None
    query_prompt: str | None = None
    """Goes before each query."""
    document_prompt: str | None = None
    """Goes before each passage."""
    max_tokens: PositiveInt | None = None
    """The most that a passage may have, if that is less than 256."""


class SwarmFile(Settings):
    """A swarm of brains."""

    store: Location | None = None
    """A path or a postgresql:// URL. The default is this file's name, with .db."""
    embedder: Later[Location | EmbedderEntry | None] = None
    """A sentence-transformers model, by name or folder, or the keys of one or of a server."""
    durability: Literal["full", "relaxed"] = "full"
    cache_mb: Annotated[int, Field(gt=0, le=1_000_000)] = 64
    fade_after: Seconds = 7 * 86400
    """How long a fact that was mentioned once lives."""
    limits: Limits = Limits()
    models: dict[str, Later[ModelEntry | None]] = Field(default_factory=dict)
    rom: RomEntries = Field(default_factory=dict)
    """Values that brains only read."""
    tools: dict[str, Later[PythonTool | FileTools | McpTools]] = Field(default_factory=dict)
    agents: dict[str, Later[AgentEntry]] = Field(default_factory=dict)
    memories: dict[str, str] = Field(default_factory=dict)
    """Texts by MemId, each created if its id never existed."""
    knowledge: tuple[Later[Location | KnowledgeEntry], ...] = ()
    """Files and folders to import as memories."""
    input: list[Later[InputEntry]] = Field(default_factory=list)
    """Messages that are delivered once for each store."""
