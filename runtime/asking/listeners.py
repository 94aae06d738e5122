"""Watching a store on behalf of all who wait for an answer from it.

One thread looks at the store, so it finds the work of every process. It only leaves what it finds with each
listener, who makes events of that in its own time. So neither it nor a brain ever waits for a listener.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from weakref import WeakSet, WeakValueDictionary

from brains.directory import Directory, Listing
from brains.errors import NoReply
from brains.observer import Observer, Outcome
from ltm import Block, StoreError
from ltm.db.database import Database, Transaction
from ltm.execution import chains, workers
from ltm.execution.chains import Chain, Draft
from runtime import roster
from runtime.asking.events import StreamEvent
from runtime.asking.telling import Telling

POLL = 0.05
"""Seconds between checks for a commit."""

HEARTBEAT = 0.5
"""The most seconds between two looks, as a sleep ends and a worker dies with no commit."""

PARKING = 2.0
"""Seconds for which a cycle that has asked a person may work on, before its caller is told all the same."""

NO_WORKER = 5.0
"""Seconds for which an answer is awaited while no worker is running."""

WhyPaused = Callable[[str], str | None]
"""Why a run takes an address's messages no more, if it does not."""

_KEPT = "The message is kept, and the next run takes it up."


class Listener:
    """One message that is being followed. `wake` is called, on any thread, when there may be new events."""

    def __init__(self, message: Block, drafts: dict[int, Draft], wake: Callable[[], None]) -> None:
        self.wake = wake
        self.chain = chains.begun_by(message)
        self._telling = Telling(message, self.chain)
        self._drafts = drafts
        self._news: deque[Chain | Exception | None] = deque()
        """Looks, and at last None if the chain is at rest, or else why it cannot be followed."""
        self._since: dict[str, float] = {}

    def events(self) -> Iterator[StreamEvent]:
        """Those that are new."""
        while self._news:
            match self._news.popleft():
                case Chain() as chain:
                    yield from self._telling.of_look(chain)
                case Exception() as error:
                    raise error
                case None:
                    yield from self._telling.of_end()
                    return
        nearby = [self._drafts.get(cycle.id) for cycle in self.chain.cycles]
        yield from self._telling.of_drafts(filter(None, nearby))

    def hear(self, chain: Chain) -> None:
        before, self.chain = self.chain, chain
        if chain.steps or chain._replace(steps=before.steps, wrote=before.wrote) != before:
            self._news.append(chain)
            self.wake()

    def end(self, error: Exception | None) -> None:
        self._news.append(error)
        self.wake()

    def has_lasted(self, state: str, holds: bool, seconds: float) -> bool:
        """Whether something has held at every look for this long."""
        if not holds:
            self._since.pop(state, None)
        return holds and time.monotonic() - self._since.setdefault(state, time.monotonic()) >= seconds


class Listeners(Observer):
    """All listeners on one open store. As the observer of this process's run, it hears drafts at once."""

    def __init__(self, db: Database) -> None:
        self._why_paused: WhyPaused | None = None
        self._stopped: str | None = None
        self._db = db
        self._listeners: WeakSet[Listener] = WeakSet()
        self._waking: dict[int, list[Callable[[], None]]] = {}
        self._looking = threading.Lock()
        self._drafts: dict[int, Draft] = {}
        self._lock = threading.Lock()
        self._stirred = threading.Event()
        self._stirring: set[int] = set()
        self._watching = False

    def follow(self, message: Block, wake: Callable[[], None]) -> Listener:
        """It is followed until its chain is at rest, or nobody holds the listener."""
        listener = Listener(message, self._drafts, wake)
        with self._lock:
            self._listeners.add(listener)
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, name="answers", daemon=True).start()
        self._stirred.set()
        return listener

    def note_start(self, why_paused: WhyPaused) -> None:
        """A run is starting here."""
        self._why_paused, self._stopped = why_paused, None

    def note_end(self, reason: str | None) -> None:
        """Take a last look, as the store may be closed next."""
        self._why_paused, self._stopped = None, reason or "its run has ended"
        if self._all():
            self._read(None)

    def drafted(self, draft: Draft) -> None:
        before, self._drafts[draft.cycle] = self._drafts.get(draft.cycle), draft
        if before is None or before.step != draft.step:
            self._stir(draft.cycle)  # It is told only after the steps that led to it, which a look must find.
        for wake in self._waking.get(draft.cycle, ()):
            wake()

    def ended(self, outcome: Outcome) -> None:
        self._drafts.pop(outcome.cycle, None)
        if outcome.cycle in self._waking or outcome.said:
            self._stir(outcome.cycle)

    def _stir(self, cycle: int) -> None:
        with self._lock:
            if self._watching:
                self._stirring.add(cycle)
                self._stirred.set()

    def _watch(self) -> None:
        """Between polls it looks only at the chains that have stirred it."""
        token, polled, looked = None, 0.0, 0.0
        while self._is_needed():
            stirred = self._stirred.wait(max(polled + POLL - time.monotonic(), 0))
            with self._lock:
                self._stirred.clear()
                cycles, self._stirring = self._stirring, set()
            started, seen = time.monotonic(), token
            if is_due := started - polled >= POLL:
                polled = started
                with suppress(StoreError):  # The next read meets it too.
                    token = self._db.wait(seen, 0)
            if is_due and (token != seen or started - looked > HEARTBEAT):
                looked = started
                self._read(None)
            elif stirred:
                self._read(cycles)
            time.sleep(min(2 * (time.monotonic() - started), HEARTBEAT))  # Most of the time is the brains'.

    def _read(self, cycles: set[int] | None) -> None:
        """With `cycles`, only the chains that have one of those, or have none yet."""
        with self._looking:
            # Those who come later may have a message that this transaction does not see yet.
            listeners = [each for each in self._all() if cycles is None or _may_have(each.chain, cycles)]
            try:
                self._db.read(partial(self._look, listeners, self._why_paused, self._stopped))
            except Exception as error:
                for listener in listeners:
                    self._end(listener, error)

    def _look(
        self, listeners: list[Listener], why_paused: WhyPaused | None, stopped: str | None, tx: Transaction
    ) -> None:
        deserted = why_paused is None and not workers.living(tx)
        serving = cache(partial(roster.serving, tx))
        for listener in listeners:
            listener.hear(chain := chains.look(tx, listener.chain))
            if not chain.due or listener.has_lasted("asking", _asks_while_running(chain), PARKING):
                self._end(listener, None)
            elif listener.has_lasted("deserted", deserted, 0 if stopped else NO_WORKER):
                why = f"The swarm has stopped: {stopped}" if stopped else "No swarm is running"
                self._end(listener, NoReply(f"{why.rstrip('.')}. {_KEPT}"))
            elif why_paused and all(reasons := [why_paused(address) for address in chain.due]):
                self._end(listener, NoReply(f"{reasons[0]}. {_KEPT}"))
            elif listener.has_lasted("due", not deserted, NO_WORKER) and _is_unserved(chain, serving()):
                self._end(listener, NoReply(f"The swarm that is running has no brain {min(chain.due)}."))
        waking: dict[int, list[Callable[[], None]]] = {}
        for listener in self._all():
            for cycle in listener.chain.cycles:
                waking.setdefault(cycle.id, []).append(listener.wake)
        self._waking = waking

    def _end(self, listener: Listener, error: Exception | None) -> None:
        with self._lock:
            self._listeners.discard(listener)
        listener.end(error)

    def _all(self) -> list[Listener]:
        with self._lock:
            return list(self._listeners)

    def _is_needed(self) -> bool:
        with self._lock:
            if not self._listeners:
                self._watching, self._waking = False, {}
            return self._watching


def _may_have(chain: Chain, cycles: set[int]) -> bool:
    return not chain.cycles or any(cycle.id in cycles for cycle in chain.cycles)


def _is_unserved(chain: Chain, serving: Directory[Listing]) -> bool:
    """With no roles at all, a worker is only late in renewing its lease."""
    return bool(serving.roles) and not any(map(serving.former_role_of, chain.due))


def _asks_while_running(chain: Chain) -> bool:
    """A cycle that cannot be parked waits for its person in memory."""
    running = {cycle.id for cycle in chain.cycles if cycle.state == "open"}
    return any(item.cycle in running for item in chain.pending)


_OF_STORES: WeakValueDictionary[Database, Listeners] = WeakValueDictionary()
_finding = threading.Lock()


def listeners_of(db: Database) -> Listeners:
    """The same for a run and a server that share an open store."""
    with _finding:
        return _OF_STORES.get(db) or _OF_STORES.setdefault(db, Listeners(db))
