"""Telling a model's reasoning from its answer, where the server sends both as one text.

Some models write `<think>reasoning</think>answer`. The chat template of others opens the tag itself, so
that the reply is `reasoning</think>answer`.
"""

import re
from dataclasses import replace

from brains.models.base import OnText, Reply

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
}
_LONE_END = "</think>"
_MENTION = re.compile(r"""<think>|([`"'])</think>\1|\w </think>[ .,]""")


class AnswerFilter:
    """Passes on the pieces of a streamed text that are its answer.

    With `may_be_thinking`, the text may have begun inside the tag. It is then held back until the tag ends.
    """

    def __init__(self, on_text: OnText, may_be_thinking: bool = False) -> None:
        self.may_be_thinking = may_be_thinking
        self._on_text = on_text
        self._held: list[str] = []
        self._text = ""
        self._passing = False

    async def hear(self, piece: str) -> None:
        if self._passing:
            await self._on_text(piece)
            return
        self._held.append(piece)
        self._text += piece
        if answer := self._answer_so_far():
            await self._release(answer)

    async def finish(self, answer: str) -> None:
        """Pass on the whole reply's answer, if all was held back."""
        if answer and not self._passing:
            await self._release(answer)

    def _answer_so_far(self) -> str:
        start = self._text.lstrip()
        tagged = _split_tagged(start)
        if any(tag.startswith(tagged[1] if tagged else start) for tag in _TAGS):
            return ""
        if tagged:
            return tagged[1]
        if not self.may_be_thinking:
            return self._text
        return untagged[1] if (untagged := _split_at_lone_end(start)) else ""

    async def _release(self, answer: str) -> None:
        self._passing = True
        for piece in self._held if answer == self._text else [answer]:
            await self._on_text(piece)


def began_thinking(text: str) -> bool:
    """Whether a text closes a `<think>` that it did not open."""
    return _split_at_lone_end(text) is not None


def without_reasoning(reply: Reply, thinks_first: bool = False) -> Reply:
    """The reply with the reasoning in its text moved to `thinking`.

    `thinks_first` says that the text began inside the tag. If it was cut short there, it has no answer.
    """
    parts = _split_tagged(reply.text.lstrip())
    if parts is None and thinks_first:
        parts = _split_at_lone_end(reply.text) or ((reply.text, "") if reply.truncated else None)
    if parts is None:
        return reply
    return replace(reply, thinking=reply.thinking + parts[0].strip(), text=parts[1])


def _split_tagged(text: str) -> tuple[str, str] | None:
    thoughts = []
    while opening := next((tag for tag in _TAGS if text.startswith(tag)), None):
        thought, _, rest = text.removeprefix(opening).partition(_TAGS[opening])
        thoughts.append(thought)
        text = rest.lstrip()
    return ("\n".join(thoughts), text) if thoughts else None


def _split_at_lone_end(text: str) -> tuple[str, str] | None:
    """An answer that only speaks of the tag, in quotes or in the middle of a sentence, is left whole."""
    reasoning, tag, answer = text.partition(_LONE_END)
    if not tag or _MENTION.search(reasoning + tag + answer[:1]):
        return None
    return reasoning, answer.lstrip()
