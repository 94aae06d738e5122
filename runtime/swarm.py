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
from runtime.lazy_store import Location
from runtime.runner import Runner
from runtime.running import RunningSwarm
from runtime.summary import Summary


class Swarm:
    """A team of brains and their store, ready to run. Make one with `from_yaml` or `from_dict`.

        async with Swarm.from_yaml("team.yaml").running() as swarm:
            answer = await swarm.ask("Support:Triage", "Where is my order?")

    Its methods may be called from any thread, and the `async` ones under asyncio or trio. In a `with` block,
    it keeps its store open between calls.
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
        """Load the config at `path`, and import the code that it names. Nothing runs yet.

        `store`, `models` (a `Model` for each name) and `embedder` take the place of what the file says.
        `clock` is a function that returns an aware datetime, to use in place of real time. Raises
        `ConfigError`, which lists every fault in the file.
        """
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
        """Like `from_yaml`, for `data` that has the same keys. Its paths are relative to `folder`.

        It may hold classes and functions in place of their names. Raises `ConfigError`, which lists every
        fault.
        """
        return cls(Runner(config.from_mapping(data, folder), store, models, embedder, clock))

    @property
    def store(self) -> LTM:
        """The swarm's LTM. Opened here, it stays open until `close`."""
        return self._runner.store.open()

    @property
    def rom(self) -> ROM:
        """The swarm's ROM. A value that is `set` here is stored: it reaches every worker, until `unset`."""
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
        """Give the brain `to` the person's `text`, before or during a run. The message is on disk on return.

        - `thread` names the conversation. Its messages are handled one at a time, in order.
        - `namespace`, such as "acme/alice", keeps the message and all that comes of it from other people.
        - `speaker` only names who is talking.
        - `key` makes the call safe to repeat. A second call with it, in the same namespace, sends nothing and
          returns the first call's message.

        Raises `NotFound` for an unknown brain, `InvalidInput` for another bad argument, and `Conflict` if
        `key` was used with another recipient, text or thread.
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
        """Send a message, and return the answer once the work that it began is over, or waits for a person.

        The arguments and their errors are as for `send`. The work may run on any worker, and goes on if the
        caller is cancelled. Ask again with the same `key` for the answer as it then stands.

        Raises `brains.NoReply` if the message, or one that was sent on for it, becomes a dead letter, or if
        no worker is left to handle it.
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
        """Like `ask`, for code that is not `async`.

        Raises `RuntimeError` on a thread whose event loop the swarm needs, as it would block that.
        """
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
        """Let the pending call `id` run. `by` names who decided, for the trace.

        The cycle goes on in a run that is under way, or in the next. The first decision stands, and repeating
        it does nothing.

        Raises `NotFound` for an unknown id, `InvalidInput` for a question, and `Conflict` if it was decided
        otherwise, has expired, or its cycle has ended.
        """
        self._runner.decide(id, "approved", "", by)

    def deny(self, id: int, reason: str = "", *, by: str = PERSON) -> None:
        """Refuse the pending call or question `id`. The brain is told the `reason`.

        `by` and the errors are as for `approve`.
        """
        self._runner.decide(id, "denied", reason, by)

    def answer(self, id: int, text: str, *, by: str = PERSON) -> None:
        """Answer the pending question `id` with `text`.

        `by` and the errors are as for `approve`, but here it is a call that raises `InvalidInput`.
        """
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
        """Run recorded cycles again under this config, each against the store as it stood for it.

            (result,) = await swarm.replay([17], assume={"Ops:Buyer:Price": "Steel costs 90."})
            result.changed, result.before.said, result.after.said

        - `cycles` chooses them by number. `brain`, `since`, `saw` and `namespace` keep those of one brain,
          begun since a time or a commit, that saw a memory, and in or below a namespace. With none of these,
          it is all.
        - `assume` gives memories other texts, by id. Those in `without` were never written.
        - `live` asks the model even a request that is identical to a recorded one.
        - `save` names a new file to write the cycles to. `file` replays such a file, with no store.
        - `progress(done, total)` is called after each cycle.

        Nothing in the store is changed. Outside tools, people and other brains answer from the record. Raises
        `NotFound` for an unknown cycle, brain or memory.
        """
        asked = replaying.Question(cycles, brain, since, saw, namespace, assume, without, live, file, save)
        tell = progress or (lambda done, total: None)
        return await on_trio(partial(replaying.replay, self._runner, asked, lambda _, *count: tell(*count)))

    def running(self) -> RunningSwarm[Self]:
        """Run for as long as a block does: `async with swarm.running():`, or a plain `with`.

        At its end, running cycles get a few seconds to finish, and the next run resumes the rest. Raises
        `RuntimeError` if the swarm cannot start.
        """
        return RunningSwarm(self._runner, self)

    async def run(self, *, forever: bool = False) -> Summary:
        """Run until no work is left or, with `forever`, until `stop` or cancellation. Returns what it did.

        A brain that fails does not raise here, so check the summary's `ok`. Raises `RuntimeError` if this
        swarm is already running.
        """
        return await self._runner.run(forever=forever, patient=forever)

    def stop(self) -> None:
        """End the run once its running cycles have, or after a few seconds. Called again, end it now."""
        self._runner.stop()

    def close(self) -> None:
        """Close the store, as the end of a `with` block does. It is opened again if it is needed."""
        self._runner.store.close()

    def __enter__(self) -> Self:
        self._runner.store.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(
        self, to: str, text: str, thread: str | None, namespace: str | None, speaker: str, key: str | None
    ) -> Begin:
        return partial(
            self._runner.follow, partial(self._runner.send, to, text, thread, namespace, speaker, key)
        )
