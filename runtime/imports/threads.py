"""Which thread each imported conversation goes to, so that it is the same one in every later import."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.limits import encodable
from ltm.timeline import blocks
from runtime.imports.turns import Destination, Log

_COMMON = 100
"""A turn that is in more conversations than this, such as a system prompt, does not point to any."""


class _Known(NamedTuple):
    """A conversation without an id that was imported before: its thread, and a digest of each turn."""

    thread: str
    turns: list[str]


_THREAD_BY_ID = KeyValue("conversation:", str, per_namespace=True)
_KNOWN_BY_LOG = KeyValue(
    "log:", lambda stored: [_Known(*each) for each in json.loads(stored)], json.dumps, per_namespace=True
)


def digest(value: object, size: int = 12) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=size).hexdigest()


def threads_of(tx: Transaction, log: Log) -> dict[Destination, str]:
    turns: dict[Destination, list[str]] = defaultdict(list)
    for conversation, turn in log:
        turns[conversation] += [_digest_of(turn.speaker, turn.text)] if conversation.numbered else []
    threads = {conversation: conversation.thread for conversation in turns}
    given: set[str] = set()
    numbered: dict[tuple[str, str], list[Destination]] = defaultdict(list)
    for conversation in turns:
        if conversation.id:
            threads[conversation] = _thread_by_id(tx, conversation, given)
        elif conversation.numbered:
            numbered[conversation.file, conversation.thread].append(conversation)
    for (_, name), conversations in numbered.items():
        found = _threads_by_turns(tx, name, [turns[conversation] for conversation in conversations])
        threads.update(zip(conversations, found, strict=True))
    return threads


def _thread_by_id(tx: Transaction, conversation: Destination, given: set[str]) -> str:
    key, name = digest(conversation.id), encodable(conversation.thread)
    thread = _THREAD_BY_ID.get(tx, key)
    if thread is None:
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        thread = name if conversation.joins else _first_free(tx, names, given)
        _THREAD_BY_ID.put(tx, key, thread)
    return thread


def _threads_by_turns(tx: Transaction, name: str, conversations: list[list[str]]) -> list[str]:
    """A file's only conversation goes to the thread `name`, and each of several to `name-1`, `name-2`..."""
    known = _KNOWN_BY_LOG.get(tx, digest(name)) or _released(tx, name)
    matches = _matches(conversations, known, name)
    given = {each.thread for each in known}
    threads, number = [], 0
    for position, turns in enumerate(conversations):
        if position in matches:
            thread, before = known[matches[position]]
            known[matches[position]] = _Known(thread, max(turns, before, key=len))
        else:
            numbers = count(max(position, number) + 1)
            names = (f"{name}-{number}" for number in numbers)
            thread = name if len(conversations) == 1 else _first_free(tx, names, given)
            number = next(numbers) - 1
            known.append(_Known(thread, turns))
        threads.append(thread)
    _KNOWN_BY_LOG.put(tx, digest(name), known)
    return threads


def _matches(conversations: list[list[str]], known: list[_Known], name: str) -> dict[int, int]:
    """For each conversation that was imported before, its index in `known`. The closest pairs go first."""
    same: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, each in reversed(list(enumerate(known))):
        same[tuple(each.turns)].append(index)
    matches = {
        position: same[key].pop() for position, key in enumerate(map(tuple, conversations)) if same[key]
    }
    free = {index for indexes in same.values() for index in indexes}
    holders: dict[str, set[int]] = defaultdict(set)
    for index in free:
        for turn in known[index].turns:
            holders[turn].add(index)
    erased = {known[index].thread: index for index in free if not known[index].turns}
    pairs = []
    for position, turns in enumerate(conversations):
        if position in matches:
            continue
        for index in {index for turn in turns if len(holders[turn]) <= _COMMON for index in holders[turn]}:
            shared = (Counter(turns) & Counter(known[index].turns)).total()
            shorter, longer = sorted((len(turns), len(known[index].turns)))
            if shared == shorter or shared > 0.75 * longer:
                pairs.append((-shared, position, index))
        if (place := f"{name}-{position + 1}") in erased:  # Its place is all that is left to know it by.
            pairs.append((0, position, erased[place]))
    for _, position, index in sorted(pairs):
        if position not in matches and index in free:
            matches[position] = index
            free.remove(index)
    return matches


def _released(tx: Transaction, name: str) -> list[_Known]:
    """What release 0.1 imported from a log of this name, of which it kept no list."""
    turns: dict[str, list[str]] = defaultdict(list)
    for thread, speaker, text in blocks.unaddressed_turns(tx, name):
        if re.fullmatch(r"(-[0-9]+)?", thread.removeprefix(encodable(name))):
            turns[thread] += [_digest_of(speaker, text)] if text else []
    return [_Known(*each) for each in turns.items()]


def _digest_of(speaker: str, text: str) -> str:
    return digest([encodable(speaker), encodable(text)], 6)


def _first_free(tx: Transaction, names: Iterable[str], given: set[str]) -> str:
    given.add(
        name := next(
            n for n in names if n not in given and not blocks.last_of(tx, tx.reach.home, encodable(n))
        )
    )
    return name
