"""What a client of OpenAI's chat API sends."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from runtime.server.access import Refusal
from runtime.server.chats.history import ChatRound

MAX_MESSAGES = 5_000


class _Lenient(BaseModel):
    """Clients send many settings for a model, such as `temperature`. A brain has those in its config."""

    model_config = ConfigDict(extra="ignore", use_attribute_docstrings=True)


class ContentPart(_Lenient):
    type: str
    text: str = ""


class ChatMessage(_Lenient):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[ContentPart] | None = None
    name: str | None = None
    """Who is talking."""

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if other := next((part.type for part in self.content if part.type != "text"), None):
            raise Refusal(400, f"A brain reads only text, and a message has a part of type {other!r:.40}.")
        return "\n".join(part.text for part in self.content)


class StreamOptions(_Lenient):
    include_usage: bool | None = None


class Metadata(_Lenient):
    thread: str | None = None
    """The chat's thread. With it, only the last message is read."""


class ChatRequest(_Lenient):
    model: str
    """A brain's address."""
    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=MAX_MESSAGES)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = None
    """The namespace. A bound token implies its own."""
    metadata: Metadata | None = None
    n: Literal[1] | None = None
    tools: list[Any] | None = None
    response_format: dict[str, Any] | None = None

    def exchanges(self) -> list[ChatRound]:
        """Each message of the person's, with its replies. Raises `Refusal` for what a brain cannot do."""
        if self.tools:
            raise Refusal(400, "A brain calls the tools in its config, not its client's. Leave out `tools`.")
        if self.response_format and self.response_format.get("type") != "text":
            raise Refusal(400, "A brain answers in plain text. Leave out `response_format`.")
        turns = [message for message in self.messages if message.role in ("user", "assistant")]
        if not turns or turns[-1].role != "user" or not turns[-1].text().strip():
            raise Refusal(400, "The last message must be the user's, and have some text.")
        found: list[ChatRound] = []
        for turn in turns:
            if turn.role == "user":
                found.append(ChatRound.of(turn.text(), turn.name))
            elif found:  # A greeting before the first message is the client's own.
                found[-1] = found[-1].answered(turn.text())
        return found
