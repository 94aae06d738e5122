"""A ROM whose set values are in the store, so that they reach every worker and outlast a restart."""

from collections.abc import Callable

from ltm.backend import Clock, Transaction, checked_label, checked_text, state
from rom import ROM

Values = dict[tuple[str, str], str]
Commit = Callable[[Callable[[Transaction], None]], None]

MAX_VALUE = 1_000_000


class SharedROM(ROM):
    def __init__(self, clock: Clock | None, commit: Commit, spelt: Callable[[str], str] = str) -> None:
        """`spelt` gives a scope as the swarm spells it."""
        super().__init__(clock)
        self._spelt = spelt
        self._commit = commit
        self._stored: Values = {}

    def set(self, name: str, value: str, scope: str = "") -> None:
        """Give a value for the swarm, an agent ("Ops") or a brain ("Ops:Reporter"), until `unset`."""
        name, value = checked_label(name, "ROM name"), checked_text(str(value), "ROM value", MAX_VALUE)
        scope = self._spelt(scope)
        self._commit(lambda tx: state.put_rom(tx, scope, name, value))
        super().set(name, value, scope)

    def unset(self, name: str, scope: str = "") -> None:
        scope = scope if (scope, name) in self._stored else self._spelt(scope)
        self._commit(lambda tx: state.put_rom(tx, scope, name, None))
        super().unset(name, scope)

    def adopt(self, stored: Values) -> None:
        """Take over what has changed in the store since the last look."""
        for scope, name in self._stored.keys() - stored.keys():
            super().unset(name, scope)
        for (scope, name), value in stored.items() - self._stored.items():
            super().set(name, value, scope)
        self._stored = stored
