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
_OPENING = re.compile("|".join(map(re.escape, _TAGS)))
_LONE_END = re.compile("</think>")
_QUOTES = ("`", '"', "'")
_BREAK = re.compile(r"(?:\n|[.!?。] ?|[A-Za-z0-9])\Z")
"""What may stand just before a block of reasoning that interrupts an answer."""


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
        self._passed = 0

    async def hear(self, piece: str) -> None:
        if self._passing:
            await self._on_text(piece)
            return
        self._held.append(piece)
        self._text += piece
        start = self._text.lstrip()
        parts = _split_tagged(start) or (_split_at_lone_end(start) if self.may_be_thinking else None)
        if parts:
            await self._pass_on(_before_unfinished_tag(_split_answer(parts[1], unfinished=True)[1]))
        elif not self.may_be_thinking and not any(tag.startswith(start) for tag in _TAGS):
            await self._release()

    async def finish(self, answer: str) -> None:
        """Pass on what was held back of the whole reply's answer."""
        if self._passing:
            return
        if answer and answer == self._text:
            await self._release()
        else:
            await self._pass_on(answer)

    async def _pass_on(self, answer: str) -> None:
        if new := answer[self._passed :]:
            self._passed = len(answer)
            await self._on_text(new)

    async def _release(self) -> None:
        """The text has no reasoning, so it goes on in the pieces that it came in."""
        self._passing = True
        for piece in self._held:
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
    later, answer = _split_answer(parts[1], unfinished=reply.truncated)
    return replace(reply, thinking=reply.thinking + "\n".join([parts[0], *later]).strip(), text=answer)


def _split_tagged(text: str) -> tuple[str, str] | None:
    thoughts = []
    while opening := _OPENING.match(text):
        thought, rest = _block(opening)
        thoughts.append(thought)
        text = (rest or "").lstrip()
    return ("\n".join(thoughts), text) if thoughts else None


def _block(opening: re.Match[str]) -> tuple[str, str | None]:
    """The reasoning that a tag opens, and the text after its end, or None if it has no end."""
    text, start = opening.string, opening.end()
    for end in re.compile(re.escape(_TAGS[opening[0]])).finditer(text, start):
        if not (_is_quoted(end) and text[end.start() - 2].isspace()):
            return text[start : end.start()], text[end.end() :]
    return text[start:], None


def _split_at_lone_end(text: str) -> tuple[str, str] | None:
    """An answer that only speaks of the tags, or shows a pair of them, is left whole."""
    for end in _LONE_END.finditer(text):
        reasoning, answer = text[: end.start()], text[end.end() :]
        if _is_spoken_of(end):
            continue
        if openings := list(re.finditer("<think>", reasoning)):
            is_example = reasoning.endswith(" ") or reasoning.count("`") % 2
            if is_example or not all(map(_is_spoken_of, openings)):
                return None
        return reasoning, answer.lstrip()
    return None


def _split_answer(text: str, unfinished: bool) -> tuple[list[str], str]:
    """The further blocks of reasoning in an answer, and the answer without them.

    A block that has no end counts only in a text that is `unfinished`.
    """
    thoughts, answer = [], ""
    while opening := _OPENING.search(text):
        answer += text[: opening.start()]
        thought, rest = _block(opening)
        if _interrupts(answer, thought) and (unfinished or rest is not None):
            thoughts.append(thought)
            text = (rest or "").lstrip() if answer[-1].isspace() else rest or ""
        else:
            answer, text = answer + opening[0], text[opening.end() :]
    return thoughts, answer + text


def _interrupts(answer: str, thought: str) -> bool:
    """Whether a tag between these opens reasoning. In code, in quotes or after a colon, it is an example."""
    is_example = answer.count("`") % 2 or answer.count('"') % 2 or answer.rstrip().endswith(":")
    return bool(_BREAK.search(answer[-2:])) and not is_example and not _goes_on(thought)


def _is_spoken_of(tag: re.Match[str]) -> bool:
    """Whether a tag is in quotes, or in the middle of a sentence."""
    before, after = tag.string[: tag.start()], tag.string[tag.end() :]
    return _is_quoted(tag) or (bool(re.fullmatch(r"\w ", before[-2:])) and _goes_on(after))


def _is_quoted(tag: re.Match[str]) -> bool:
    before = tag.string[tag.start() - 1 : tag.start()]
    return before in _QUOTES and tag.string.startswith(before, tag.end())


def _goes_on(text: str) -> bool:
    """Whether a text reads as the rest of a sentence, and not as the start of one."""
    return bool(re.match(r"[.,:;?]| (?:[(<–—-]|[^\W\d])", text)) and not text[:2].lstrip()[0].isupper()


def _before_unfinished_tag(text: str) -> str:
    starts = (tag[:length] for tag in _TAGS for length in range(1, len(tag)))
    return text.removesuffix(next(filter(text.endswith, starts), ""))
