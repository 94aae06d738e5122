"""OpenAI, and every server that speaks one of its two APIs."""

import re
from contextlib import suppress
from typing import Any, Literal

from brains.models.base import ModelRefused, Reply, Request
from brains.models.chat import NEEDS_RESPONSES, ChatCompletion
from brains.models.exchange import Exchange, Json
from brains.models.failures import Objection, one_line
from brains.models.hosted import OLLAMA_PORT, HostedModel
from brains.models.responses import Response

_CHAT_ONLY = {
    *("audio", "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs", "messages"),
    *("max_completion_tokens", "max_tokens", "modalities", "n", "prediction", "presence_penalty"),
    *("reasoning_effort", "response_format", "seed", "stop", "stream_options", "verbosity"),
    "web_search_options",
}
_SHORTEST_CUT = 256
"""Tokens. No server has a context so small, so a lower count is only a wrong count."""
_OLLAMA_CONTEXTS = (2048, 4096)
"""Its defaults, by which a cut is known behind a gateway too."""


class OpenAIModel(HostedModel):
    class Options(HostedModel.Options):
        api: Literal["chat", "responses"] | None = None

    options: Options

    home = "https://api.openai.com/v1"
    home_context = 128_000
    key_variable = "OPENAI_API_KEY"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._stated_api = options.api or ("chat" if _is_for_chat(options.extra) else None)
        self._is_ollama = self._url.port == OLLAMA_PORT
        if self._at_home and self._stated_api is None:
            self.avoided = frozenset({"chat"})

    async def check_context(self) -> None:
        """Raise if the server has less than `context`. Only Ollama tells, once the model has answered."""
        if not self._is_ollama:
            return
        loaded = await (await self._connected()).fetch(self._url._replace(path="/api/ps").geturl())
        with suppress(LookupError, TypeError):
            sizes = {
                entry["name"].removesuffix(":latest"): entry["context_length"] for entry in loaded["models"]
            }
            if 0 < (size := sizes[self.options.model.removesuffix(":latest")]) < self.context:
                raise ModelRefused(
                    f"{self._who} has a context of {size:,} tokens, and would cut longer prompts in silence. "
                    f"Start Ollama with OLLAMA_CONTEXT_LENGTH={self.context}, or set `context: {size}`."
                )

    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        import openai

        return openai, openai.AsyncOpenAI(**settings)

    def _api(self, avoided: frozenset[str]) -> type[Exchange]:
        api = self._stated_api or ("responses" if avoided & {"chat", "responses"} == {"chat"} else "chat")
        return Response if api == "responses" else ChatCompletion

    def _explained(self, objection: Objection, avoided: frozenset[str]) -> Objection:
        if self._api(avoided) is Response or not re.search(NEEDS_RESPONSES, objection.said, re.I):
            return objection
        error = ModelRefused(
            f"{self._who} refuses chat completions ({one_line(objection.said)}). Set `api: responses`, and "
            "write `extra` for that API: `reasoning: {effort: low}`, and not `reasoning_effort: low`."
        )
        return Objection(objection.said, error)

    def _check(self, request: Request, exchange: Exchange, reply: Reply) -> None:
        """Ollama cuts a long prompt in silence, but its count then has fewer tokens than we sent words."""
        self._is_ollama |= isinstance(exchange, ChatCompletion) and exchange.fingerprint == "fp_ollama"
        read = reply.usage.input_tokens
        may_be_cut = read in _OLLAMA_CONTEXTS or (self._is_ollama and read >= _SHORTEST_CUT)
        if may_be_cut and read < sum(len(turn.text.split()) for turn in request.turns):
            raise ModelRefused(
                f"{self._who} cut the prompt to {read:,} tokens. Start Ollama with "
                f"OLLAMA_CONTEXT_LENGTH={self.context}, or lower `context` in the config."
            )


def _is_for_chat(extra: Json) -> bool:
    """Whether the config adds keys that the Responses API would refuse."""
    choice = extra.get("tool_choice")
    return bool(extra.keys() & _CHAT_ONLY) or (isinstance(choice, dict) and "function" in choice)
