"""Greedy decoding under a grammar.

On a CPU, a pass over several tokens costs little more than a pass over one. So each pass also carries a
guess at what follows, and the part of the guess that the model would have chosen anyway is kept.
"""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llguidance.hf
import torch
import transformers
from llguidance import LLMatcher

from brains.models.base import ModelError
from brains.models.local.chat import ChatTemplate
from brains.models.local.network import Network
from brains.models.local.prefixes import CachedPrefix, Prefixes

_CHUNK = 128  # Tokens read between two chances to cancel.
_GUESS = 5


class TextGenerator:
    def __init__(self, folder: Path, quantise: bool) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._chat = ChatTemplate(tokenizer)
        self._network = Network(folder, quantise)
        self._config, ends = self._network.config, self._network.ends
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        size = max(self._config.vocab_size, len(tokenizer))
        self._vocabulary = llguidance.hf.from_tokenizer(tokenizer, size, sorted(self._ends))
        self._prefixes = Prefixes(self._config)

    def describe(self) -> dict[str, Any]:
        return {
            "tokenizer": self._chat.plain.to_str(),
            "context": getattr(self._config, "max_position_embeddings", None),
            "device": self._network.device.type,
        }

    def generate(
        self, messages: list[dict[str, str]], grammar: str, max_tokens: int, context: int
    ) -> Iterator[dict[str, Any]]:
        """Pieces of text, then the usage. An empty event is only a chance to stop."""
        prompt = self._chat.encode(messages)
        if len(prompt) >= context:
            raise ModelError(f"the prompt has {len(prompt):,} tokens, and `context` is {context:,}.")
        matcher = self._matcher(grammar)
        reading = self._prefixes.take(prompt)
        usage = {"input_tokens": len(prompt), "output_tokens": 0, "cached_tokens": len(reading.tokens)}
        while len(prompt) - len(reading.tokens) > _CHUNK:
            self._network.read(reading, prompt[len(reading.tokens) :][:_CHUNK], 1)
            yield {}
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        truncated = False
        for token in self._choose(reading, prompt, matcher):
            if truncated := usage["output_tokens"] == min(max_tokens, context - len(prompt)):
                break
            usage["output_tokens"] += 1
            text = decoder.decode(self._vocabulary.decode_bytes([token]))
            yield {"text": text} if text else {}
        self._prefixes.keep(reading)
        yield {"usage": usage, "truncated": truncated}

    def _matcher(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise ModelError(f"a schema cannot be enforced: {matcher.get_error().splitlines()[0]}")
        return matcher

    def _choose(self, reading: CachedPrefix, prompt: list[int], matcher: LLMatcher) -> Iterator[int]:
        tokens = list(prompt)
        while True:
            forced = matcher.compute_ff_tokens()
            matcher.consume_tokens(forced)
            tokens += forced
            yield from forced
            if _finished(matcher):
                return
            guess = _guess(tokens) if self._prefixes.rewindable else []
            guess = guess[: matcher.validate_tokens(guess)]
            scores = self._network.read(reading, tokens[len(reading.tokens) :] + guess, len(guess) + 1)
            for row, guessed in zip(scores, [*guess, None], strict=True):
                token = _best(row, matcher)
                if token in self._ends:
                    return
                matcher.consume_token(token)
                tokens.append(token)
                yield token
                if token != guessed or _finished(matcher):
                    break
            reading.rewind(len(tokens) - 1)


def _finished(matcher: LLMatcher) -> bool:
    if matcher.is_error():
        raise ModelError(f"a schema cannot be enforced: {matcher.get_error().splitlines()[0]}")
    return matcher.is_stopped()


def _best(scores: torch.Tensor, matcher: LLMatcher) -> int:
    allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
    return int(scores.masked_fill(allowed[: len(scores)] == 0, -torch.inf).argmax())


def _guess(tokens: list[int]) -> list[int]:
    """What followed the last time that the latest tokens occurred. Replies often quote their prompts."""
    for size in (3, 2, 1):
        tail = tokens[-size:]
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - 1] == tail[-1] and tokens[end - size : end] == tail:
                return tokens[end : end + (_GUESS if size > 1 else 2)]
    return []
