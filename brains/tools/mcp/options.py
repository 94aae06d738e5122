"""The keys of an `mcp` entry in a config."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, SecretStr, model_validator

from brains.tools.base import Tool


class McpServer(BaseModel):
    """How to reach a server: a `command` to start, or a `url`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    command: str | None = None
    args: list[str] = Field(default_factory=list, repr=False)
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: str | None = Field(default=None, pattern=r"^https?://[^/]", repr=False)
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    timeout: PositiveFloat = Tool.timeout
    only: list[str] | None = None
    idempotent: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.headers if self.command else self.args or self.env:
            raise ValueError("`args` and `env` go with `command`, and `headers` goes with `url`")
        return self
