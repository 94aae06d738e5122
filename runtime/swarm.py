"""`Swarm`: a config, ready to run."""

from collections.abc import AsyncIterator, Iterable, Mapping
from functools import partial
from typing import Any, Self

from brains.models.base import Model
from brains.whatif.actions import ReplayResult
from ltm import LTM, Block, Embedder, EmbeddingModel, MemId
from ltm.execution.inbox import PERSON
from ltm.execution.pending import Pending
from ltm.records import Progress
from ltm.times import AsOf, Clock
from rom import ROM
from runtime import config, replaying
from runtime.asking.events import Answer, StreamEvent
from runtime.asking.waiting import Begin, Events, answer_of, answer_on_this_thread
from runtime.hosting import on_trio
from runtime.runner import Location, Runner
from runtime.running import Running
from runtime.summary import Summary


class Swarm:
    """Make one with `from_yaml` or `from_dict`. In a `with` block it keeps its store open between calls.

    Its methods may be called from any thread, and the `async` ones under asyncio or trio.
    """

    def __init__(self, runner: Runner, /) -> None:
        if not isinstance(runner, Runner):
            raise TypeError("Write Swarm.from_yaml(path) or Swarm.from_dict(data), not Swarm(...).")
        self._runner = runner

    @classmethod
    def from_yaml(
        cls,
        path: Location,
        *,
        store: Location | None = None,
        models: Mapping[str, Model] | None = None,
        embedder: Embedder | EmbeddingModel | Location | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """`store`, `models` (by name) and `embedder` take the place of what the file says."""
        return cls(Runner(config.load(path), store, models, embedder, clock))

    @classmethod
    def from_dict(
        cls,
        data: Mapping[str, Any],
        *,
        folder: Location = ".",
        store: Location | None = None,
        models: Mapping[str, Model] | None = None,
        embedder: Embedder | EmbeddingModel | Location | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """The same keys as in YAML, with paths relative to `folder`."""
        return cls(Runner(config.from_mapping(data, folder), store, models, embedder, clock))

    @property
    def store(self) -> LTM:
        """The swarm's LTM. Opened here, it stays open until `close`."""
        return self._runner.open()

    @property
    def rom(self) -> ROM:
        """A value that is `set` here is stored, so it reaches every worker and lasts until `unset`."""
        return self._runner.rom

    def send(
        self,
        to: str,
        text: str,
        *,
        thread: str | None = None,
        namespace: str | None = None,
        speaker: str = PERSON,
        key: str | None = None,
    ) -> Block:
        """Give a brain a message from the person, before or during a run. It is on disk on return.

        Messages that name one `thread` are handled one at a time, in order. In a `namespace`, such as
        "acme/alice", the message and all that comes of it are kept from other people. `speaker` only names
        who is talking.

        A call that repeats a `key` in its namespace sends nothing, and returns the first call's message. It
        raises `Conflict` if that had another recipient, text or thread.
        """
        return self._runner.send(to, text, thread, namespace, speaker, key)

    async def ask(
        self,
        to: str,
        text: str,
        *,
        thread: str | None = None,
        namespace: str | None = None,
        speaker: str = PERSON,
        key: str | None = None,
    ) -> Answer:
        """Like `send`, and wait until all the work that this begins is at rest, or waits for a person.

        That work may run on any worker, and goes on if the caller is cancelled. Ask again with the same `key`
        for the answer as it then stands. Raises `brains.NoReply` if the message, or one that was sent on for
        it, becomes a dead letter, or if no worker is left to handle it.
        """
        return await answer_of(self._begin(to, text, thread, namespace, speaker, key))

    def ask_sync(
        self,
        to: str,
        text: str,
        *,
        thread: str | None = None,
        namespace: str | None = None,
        speaker: str = PERSON,
        key: str | None = None,
    ) -> Answer:
        """`ask`, for code that is not `async`."""
        self._runner.check_may_block()
        return answer_on_this_thread(self._begin(to, text, thread, namespace, speaker, key))

    def stream(
        self,
        to: str,
        text: str,
        *,
        thread: str | None = None,
        namespace: str | None = None,
        speaker: str = PERSON,
        key: str | None = None,
    ) -> AsyncIterator[StreamEvent]:
        """Like `ask`, with events on the way: `async for event in swarm.stream(...)`. The last is "done".

        The message is sent when the loop begins. Reading slowly, or leaving the loop, holds up no brain.
        """
        return Events(self._begin(to, text, thread, namespace, speaker, key))

    def pending(self) -> list[Pending]:
        """The approvals and questions that wait for a person, oldest first."""
        return self._runner.pending()

    def approve(self, id: int, *, by: str = PERSON) -> None:
        """Let a pending call run. `by` names who decided, for the trace.

        The first decision stands: repeating it does nothing, and another raises `Conflict`. Raises `NotFound`
        for an unknown id. The cycle goes on in a run that is under way, or in the next.
        """
        self._runner.decide(id, "approved", "", by)

    def deny(self, id: int, reason: str = "", *, by: str = PERSON) -> None:
        """Refuse a pending call or question. The brain is told the reason. Otherwise it is like `approve`."""
        self._runner.decide(id, "denied", reason, by)

    def answer(self, id: int, text: str, *, by: str = PERSON) -> None:
        """Answer a pending question. Otherwise it is like `approve`."""
        self._runner.decide(id, "answered", text, by)

    async def replay(
        self,
        cycles: Iterable[int] | None = None,
        *,
        brain: str | None = None,
        since: AsOf = None,
        saw: MemId | str | None = None,
        namespace: str | None = None,
        assume: Mapping[str, str] | None = None,
        without: Iterable[MemId | str] = (),
        live: bool = False,
        file: Location | None = None,
        save: Location | None = None,
        progress: Progress | None = None,
    ) -> list[ReplayResult]:
        """Run recorded cycles again under this config, each against the past as it stood for it.

        The cycles are those with these numbers, of this `brain`, begun `since` then, that `saw` this memory
        and are in this `namespace` or below it. With none of those, it is all. `assume` gives memories other
        texts, and those in `without` never existed:

            (result,) = await swarm.replay([17], assume={"Ops:Buyer:Price": "Steel costs 90."})
            result.changed, result.before.said, result.after.said

        Nothing is changed. Outside tools, people and other brains answer from the record. So does the model,
        if the request is identical and it is not `live`. `save` names a new file for the cycles, which `file`
        replays with no store. Raises `NotFound` for an unknown cycle, brain or memory.
        """
        asked = replaying.Question(cycles, brain, since, saw, namespace, assume, without, live, file, save)
        tell = progress or (lambda done, total: None)
        return await on_trio(partial(replaying.replay, self._runner, asked, lambda _, *count: tell(*count)))

    def running(self) -> Running[Self]:
        """Run for as long as a block does: `async with swarm.running():`, or a plain `with`.

        At its end, running cycles get a few seconds to finish, and the next run resumes the rest. Raises
        `RuntimeError` if the swarm cannot start.
        """
        return Running(self._runner, self)

    async def run(self, *, forever: bool = False) -> Summary:
        """Run until no work is left or, with `forever`, until `stop` or cancellation."""
        return await self._runner.run(forever=forever, patient=forever)

    def stop(self) -> None:
        """End the run once its running cycles have, or after a few seconds. Called again, end it now."""
        self._runner.stop()

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        self._runner.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(
        self, to: str, text: str, thread: str | None, namespace: str | None, speaker: str, key: str | None
    ) -> Begin:
        return partial(
            self._runner.follow, partial(self._runner.send, to, text, thread, namespace, speaker, key)
        )
