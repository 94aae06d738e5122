"""Finding the thread of a chat whose client names none, and sends its whole history with each message.

Each of the person's messages is listed under a digest of all of theirs up to it, and under one of its own
text, for clients that send only the latest few. The replies then tell apart the chats that this finds.
"""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from ltm import Block, Conflict
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity, cycles, inbox
from ltm.execution.inbox import PERSON
from ltm.execution.journal import digest
from ltm.limits import checked_text
from ltm.timeline import blocks, traffic
from ltm.times import from_micros
from runtime.asking.events import PARAGRAPH

LOOKALIKES = 100
"""Of the messages under one digest, only this many of the latest are found again."""

RETRIED_WITHIN = timedelta(minutes=15)

WAITING = "[Waiting for a person: {}]"
"""What a reply ends with for each pending item. It is not a turn."""

_WAITING = re.compile(r"^\[Waiting for a person: .*\]$", re.MULTILINE)
_MESSAGES: KeyValue[list[int]] = KeyValue("chat:", json.loads, json.dumps, per_namespace=True)

_Places = set[tuple[int, int]]
"""The ids of stored messages, each with a place in the client's history."""


class ChatRound(NamedTuple):
    """A person's message and the reply, as their client has them."""

    text: str
    speaker: str
    reply: str = ""

    @classmethod
    def of(cls, text: str, speaker: str | None) -> Self:
        return cls(checked_text(text), inbox.checked_speaker(speaker or PERSON))

    def answered(self, reply: str) -> "ChatRound":
        reply = _WAITING.sub("", checked_text(reply)).strip()
        return self._replace(reply=f"{self.reply}{PARAGRAPH}{reply}".strip())


class _Match(NamedTuple):
    """A stored chat that agrees with a history: in how many replies and speakers, and where it ends."""

    exact: int
    same_speakers: int
    is_at_end: bool
    last_turn: int
    message: Block


def post(tx: Transaction, to: str, chat: Sequence[ChatRound], retried: bool) -> Block:
    """Send the last message in its chat's thread, or return it if it was sent before.

    A first message always begins a new chat, unless the client says that it has `retried` its request.
    """
    digests = list(accumulate((each.text.strip() for each in chat), _digest_after, initial=""))[1:]
    known, match = _longest_match(tx, chat[:-1], digests)
    goes_on = match is not None and match.is_at_end and known == len(chat) - 1
    if (retried or (len(chat) > 1 and not goes_on)) and (
        repeated := _best_match(tx, chat, digests[-1], set())
    ):
        message = repeated.message
        is_recent = from_micros(tx.now) - message.committed_at < RETRIED_WITHIN
        if message.recipient == to and (len(chat) > 1 or is_recent):
            _revive(tx, message)
            return message
    thread = f"chat-{secrets.token_hex(8)}"
    if match:
        thread = (
            (match.message.thread or thread)
            if match.is_at_end
            else blocks.branch(tx, match.last_turn, thread)
        )
    for earlier, so_far in zip(chat[known:-1], digests[known:], strict=False):
        _list(tx, blocks.append(tx, thread, earlier.speaker, earlier.text, "user"), so_far)
        if earlier.reply:
            blocks.append(tx, thread, to, earlier.reply, "assistant")
    message = inbox.post(tx, to, chat[-1].text, sender=chat[-1].speaker, thread=thread)
    _list(tx, message, digests[-1])
    return message


def leads_to(tx: Transaction, chat: Sequence[ChatRound], message: Block) -> bool:
    """Whether the person said these things on the way to a stored message, whatever the replies were."""
    return _match(tx, [each._replace(reply="") for each in chat], message, set()) is not None


def _digest_after(before: str, text: str) -> str:
    return digest(f"{before} {text}")


def _list(tx: Transaction, message: Block, so_far: str) -> None:
    for key in (so_far, digest(message.text.strip())):
        _MESSAGES.put(tx, key, [*(_MESSAGES.get(tx, key) or ()), message.id][-LOOKALIKES:])


def _longest_match(
    tx: Transaction, chat: Sequence[ChatRound], digests: list[str]
) -> tuple[int, _Match | None]:
    """How many of the exchanges are stored, and where."""
    ruled_out: _Places = set()
    for known in range(len(chat), 0, -1):
        match = _best_match(tx, chat[:known], digests[known - 1], ruled_out)
        if match is None and known == len(chat) and chat[-1].reply:  # Its beginning may have been left out.
            match = _best_match(tx, chat, digest(chat[-1].text.strip()), ruled_out)
        if match:
            return known, match
    return 0, None


def _best_match(tx: Transaction, chat: Sequence[ChatRound], key: str, ruled_out: _Places) -> _Match | None:
    ids = [id for id in _MESSAGES.get(tx, key) or () if (id, len(chat) - 1) not in ruled_out]
    messages = blocks.get_many(tx, ids)
    matches = [match for message in messages if (match := _match(tx, chat, message, ruled_out))]
    return max(matches, key=lambda match: match[:-1], default=None)


def _match(tx: Transaction, chat: Sequence[ChatRound], message: Block, ruled_out: _Places) -> _Match | None:
    """Compare the history with the turns that end in this message and its replies.

    The messages from a difference on are added to `ruled_out`, so that the thread is not read for each.
    """
    turns, is_at_end = traffic.through_replies(tx, message)
    starts = [place for place, turn in enumerate(turns) if turn.kind == "user"]
    earlier = [turns[start:stop] for start, stop in pairwise([*starts, len(turns)])]
    if len(earlier) < len(chat):
        return None
    exact = same_speakers = 0
    stored = earlier[-len(chat) :]
    for place, (given, (asked, *replies)) in enumerate(zip(chat, stored, strict=True)):
        said = [turn.text.strip() for turn in replies if turn.recipient in (None, PERSON)]
        if asked.text.strip() not in (given.text.strip(), "") or not _agrees(given.reply, said):
            ruled_out.update((stored[later][0].id, later) for later in range(place, len(chat)))
            return None
        exact += bool(said) and given.reply == PARAGRAPH.join(said)
        same_speakers += asked.speaker == given.speaker
    return _Match(exact, same_speakers, is_at_end, turns[-1].id, message)


def _agrees(reply: str, said: list[str]) -> bool:
    """A client may have stopped reading early, or been streamed text that was then not said."""
    if not said or not all(said) or PARAGRAPH.join(said).startswith(reply):
        return True
    return any(f"{PARAGRAPH}{turn}{PARAGRAPH}" in f"{PARAGRAPH}{reply}{PARAGRAPH}" for turn in said)


def _revive(tx: Transaction, message: Block) -> None:
    """Asking again for an answer that failed lets its cycle go on from its journal."""
    if (cycle := activity.ended_cycle(tx, message.id)) and cycle.state == "dead":
        with suppress(Conflict):  # It was erased, and the caller is told that it failed.
            cycles.retry(tx, cycle.id, fresh=False)
