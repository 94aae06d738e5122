"""ROM values that are set at run time. They are in the store, to reach every worker and outlast a restart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from brains.redaction import redact
from ltm import NotFound
from ltm.db.database import Transaction
from ltm.execution import state
from ltm.ids import fold
from ltm.limits import checked_label, checked_text
from ltm.times import Clock
from rom import ROM

Values = dict[tuple[str, str], str]
Commit = Callable[[Callable[[Transaction], Any]], Any]

MAX_VALUE = 1_000_000


@dataclass(frozen=True)
class RomValue:
    """`scope` is an agent, an address, or empty for the whole swarm."""

    name: str
    value: str
    scope: str


def checked_value(name: str, value: str, scope: str) -> RomValue:
    return RomValue(checked_label(name, "ROM name"), checked_text(value, "ROM value", MAX_VALUE), scope)


def set_value(tx: Transaction, given: RomValue) -> None:
    state.put_rom(tx, given.scope, given.name, given.value)


def unset_value(tx: Transaction, name: str, scope: str) -> RomValue:
    """Returns what was set. Its scope may be one that the swarm no longer has."""
    for known in stored_values(tx):
        if known.name == name and fold(known.scope) == fold(scope):
            state.put_rom(tx, known.scope, name, None)
            return known
    raise NotFound(
        f"No ROM value {name[:80]!r} is set for {scope[:250] or 'the swarm'}. See `brains rom list`."
    )


def stored_values(tx: Transaction) -> list[RomValue]:
    return [RomValue(name, value, scope) for (scope, name), value in sorted(state.get_rom(tx).items())]


class SharedROM(ROM):
    def __init__(
        self,
        clock: Clock | None,
        commit: Commit,
        spelt: Callable[[str], str],
        secrets: Sequence[str],
        in_run: Callable[[Callable[[], None]], None] = lambda change: change(),
    ) -> None:
        """`in_run` makes a change on the run's thread, and `spelt` gives a scope as the swarm spells it."""
        super().__init__(clock)
        self._spelt = spelt
        self._commit = commit
        self._in_run = in_run
        self._secrets = secrets
        self._stored: Values = {}
        self._changed_here = False

    def set(self, name: str, value: str, scope: str = "") -> None:
        """Give a value for the swarm, an agent ("Ops") or a brain ("Ops:Reporter"), until `unset`."""
        given = checked_value(name, str(value), self._spelt(scope))
        self._commit(partial(set_value, given=given))
        self._in_run(partial(self._note, given.name, given.value, given.scope))

    def unset(self, name: str, scope: str = "") -> None:
        scope = scope if (scope, name) in self._stored else self._spelt(scope)
        self._commit(lambda tx: state.put_rom(tx, scope, name, None))
        self._in_run(partial(self._note, name, None, scope))

    def adopt(self, stored: Values) -> None:
        """Take over what has changed in the store since the last look."""
        if self._changed_here:  # That may have come after `stored` was read.
            stored, self._changed_here = self._commit(state.get_rom), False
        for scope, name in self._stored.keys() - stored.keys():
            super().unset(name, scope)
        for (scope, name), value in stored.items() - self._stored.items():
            super().set(name, value, scope)
        self._stored = stored

    def _note(self, name: str, value: str | None, scope: str) -> None:
        self._changed_here = True
        if value is None:
            self._stored.pop((scope, name), None)
            super().unset(name, scope)
        else:
            self._stored[scope, name] = value
            super().set(name, value, scope)

    def _redact(self, error: str) -> str:
        return redact(error, self._secrets)
