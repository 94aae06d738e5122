"""A thread as a conversation: each message, with all that the brains did about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ltm import Block, Memory
from ltm.db.database import Transaction
from ltm.execution import chains, cycles, inbox, memory_reads
from ltm.execution.chains import Chain
from ltm.execution.inbox import PERSON
from ltm.memory import changes
from ltm.timeline import blocks
from runtime.reports.cycles import Cycle, cycle_of
from runtime.reports.parked import Asked, asked_of

MEMORIES_SHOWN = 50
EXCERPT = 300
DEEPEST = 5
MOST_DELEGATED = 20


@dataclass(frozen=True)
class Excerpt:
    id: str
    text: str


@dataclass(frozen=True)
class Work:
    """A `message`, and what came of it. Its `cycle` is the last that took it, and is null until one has.

    `said` has its answers, to the person or to the brain that asked, and `draft` one that is still arriving.
    `recalled` has the versions that the cycle was shown. `learned` has those that it wrote, and those that
    the compactor read from the message. `delegated` is the work that it gave other brains, and
    `more_delegated` counts what is left out of that, as a long chain would fill any page.
    """

    message: Block
    queued: bool = False
    cycle: Cycle | None = None
    said: list[Block] = field(default_factory=list)
    draft: str = ""
    calls: list[str] = field(default_factory=list)
    asked: list[Asked] = field(default_factory=list)
    recalled: list[Excerpt] = field(default_factory=list)
    learned: list[Excerpt] = field(default_factory=list)
    delegated: list["Work"] = field(default_factory=list)
    more_delegated: int = 0


@dataclass(frozen=True)
class Conversation:
    """`turns` are oldest first. `earlier` is the `before` that gives those before them, if there are any."""

    turns: list[Work]
    earlier: int | None


def conversation(tx: Transaction, thread: str, limit: int, before: int | None = None) -> Conversation:
    """The last `limit` turns of a thread. An answer stands with its message, if that is among them."""
    found = blocks.listing(tx, thread, before=before, limit=limit + 1)
    turns, told = [], set[int]()
    for block in found[-limit:]:
        if block.id not in told:
            is_message = block.recipient not in (None, PERSON)
            chain = chains.look(tx, chains.begun_by(block)) if is_message else Chain({})
            turns.append(work := _work(tx, block, chain))
            told.update(_blocks_in(work))
    return Conversation(turns, found[-limit].id if len(found) > limit else None)


def _blocks_in(work: Work) -> Iterator[int]:
    yield from (block.id for block in (work.message, *work.said))
    for each in work.delegated:
        yield from _blocks_in(each)


def _work(tx: Transaction, message: Block, chain: Chain, depth: int = 0) -> Work:
    queued = inbox.is_waiting(tx, message.recipient or "", message.id)
    link = max((each for each in chain.cycles if each.message == message.id), default=None)
    learned = changes.learned_from(tx, message.id)
    if link is None or (queued and link.state == "dropped"):
        return Work(message, queued, learned=_excerpts(learned))
    steps = [step for step in chain.steps if step.block.cycle == link.id]
    spoken = [step for step in steps if step.block.recipient]
    sent = [step.block for step in spoken if step.data.get("op") in ("send", "request")]
    followed = sent[:MOST_DELEGATED] if depth < DEEPEST else []
    wrote = [chain.wrote[step.block.id] for step in steps if step.block.id in chain.wrote]
    own = {memory.id for memory in wrote}
    shown = memory_reads.shown_to(tx, link.id, MEMORIES_SHOWN)
    return Work(
        message,
        queued,
        cycle_of(tx, cycles.get(tx, link.id)),
        said=[step.block for step in spoken if step.block not in sent],
        draft="".join(draft.text for draft in chain.drafts if draft.cycle == link.id),
        calls=[step.block.text[:EXCERPT] for step in steps if step.block.kind == "tool_call"],
        asked=[asked_of(item) for item in chain.pending if item.cycle == link.id],
        recalled=_excerpts([memory for memory in shown if memory.id not in own]),
        learned=_excerpts([*wrote, *learned]),
        delegated=[_work(tx, block, chain, depth + 1) for block in followed],
        more_delegated=len(sent) - len(followed),
    )


def _excerpts(memories: list[Memory]) -> list[Excerpt]:
    texts = {str(memory.id): memory.text[:EXCERPT] for memory in memories}
    return [Excerpt(id, text) for id, text in texts.items()][:MEMORIES_SHOWN]
