"""What a model is: one `request` method over messages that belong to no provider."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from brains.tokens import estimate_tokens

OnText = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class ToolCall:
    """A model's call of the tool `name` with `arguments`.

    `id` ties the call to its result. `error` says why the arguments could not be read, if so.
    """

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    error: str | None = None


@dataclass(frozen=True)
class Turn:
    """One entry of a prompt: the `text` of a `role`.

    An "assistant" turn may have `calls`, and the `native` data of the reply that it repeats. A "tool" turn is
    the result of the call that `call_id` names.
    """

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    native: Any = None


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model sees it: its `name`, its `description`, and its `parameters` as a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """One request to a model: the `turns` of the prompt, and the `tools` that it may call.

    With `schema`, the reply's text is to be JSON that fits it.
    """

    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class Usage:
    """The `input_tokens` and `output_tokens` that were used. The input includes the `cached_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    """A model's answer: its `text`, the `calls` of tools that it asks for, and the `usage` of tokens.

    `thinking` is its reasoning, if it shows that. It is `truncated` if it ran out of tokens. `native` is JSON
    that the provider wants back with this turn, such as signed thinking. That is returned within the cycle,
    and never carried into another.
    """

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()
    thinking: str = ""
    truncated: bool = False
    native: Any = None


class ModelError(Exception):
    """This request failed, and sending it again would not help."""


class ModelUnavailable(ModelError):
    """The model cannot answer now, for the reason in `message`.

    The work waits and tries again, after `retry_after` seconds if the server said so.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelRefused(ModelError):
    """No request will work until a person acts: a wrong key, a spent quota, an unknown model."""


class Model(ABC):
    """A provider of a language model. Subclass it, and write `request`.

    It makes one attempt for each request: waiting and retrying are the runtime's job. `options` is an
    instance of its `Options`, which a config fills in.
    """

    class Options(BaseModel):
        """The keys that a provider takes in YAML. Declare secrets as `SecretStr`."""

        model_config = ConfigDict(extra="forbid", frozen=True)

        context: PositiveInt | None = None
        max_tokens: PositiveInt | None = None

    concurrency = 8
    """How many requests it takes at once, unless the config says otherwise."""

    small = False
    """Whether it needs narrow questions, one at a time, in place of a free choice of tools."""

    def __init__(self, options: Options | None = None) -> None:
        """Keep this cheap: no download, no connection, no heavy import."""
        self.options = options or self.Options()

    @property
    def context(self) -> int:
        """Tokens that prompt and reply may take together."""
        return self.options.context or 8192

    @property
    def max_tokens(self) -> int:
        """Tokens of the context that are kept free for the reply."""
        return self.options.max_tokens or min(4096, self.context // 4)

    @abstractmethod
    async def request(self, request: Request, on_text: OnText) -> Reply:
        """Answer `request`, and await `on_text` with each piece of the reply's text as it arrives.

        Raise `ModelUnavailable` if it may work later, `ModelRefused` if a person must act first, and
        `ModelError` if this request can never work.
        """

    def count_tokens(self, text: str) -> int:
        """How many tokens `text` takes. This is an estimate: override it if you have a tokenizer."""
        return estimate_tokens(text)

    async def open(self) -> None:  # noqa: B027
        """Get ready, once, before the first request: download, load, import."""

    async def close(self) -> None:  # noqa: B027
        """Release what `open` took."""
