"""What is wrong with a config, gathered so that it is told all at once and without its secrets."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel, SecretStr

from runtime.errors import UsageError

MAX_SHOWN = 50
_SHORTEST_HIDDEN = 5
_MOST_LISTED = 12


class ConfigError(UsageError):
    """A config that cannot run. Each line of the message is one fault, with its file, line and key."""


class Report:
    """The faults of one file, and the secrets and variables that it was found to hold."""

    def __init__(self, file: str) -> None:
        self.secrets: dict[str, None] = {}
        self.variables: dict[str, str] = {}
        self.expanded = 0
        self._file = file
        self._faults: dict[tuple[int, str], str] = {}

    def add(self, line: int, key: str, message: str) -> None:
        """Note a fault. Only the first at each place is kept, since the others follow from it."""
        self._faults.setdefault((line, key), message)
        if len(self._faults) > MAX_SHOWN:
            raise self.error()

    def keep_secrets(self, value: object) -> None:
        """Note each `SecretStr` in a validated value."""
        match value:
            case SecretStr() if value.get_secret_value():
                self.secrets[value.get_secret_value()] = None
            case BaseModel():
                self.keep_secrets(dict(value))
            case dict():
                self.keep_secrets(list(value.values()))
            case list() | tuple() | set() | frozenset():
                for item in value:
                    self.keep_secrets(item)

    def raise_faults(self) -> None:
        if self._faults:
            raise self.error()

    def error(self) -> ConfigError:
        faults = sorted(self._faults.items(), key=lambda fault: fault[0][0])
        lines = [self._line(line, key, message) for (line, key), message in faults[:MAX_SHOWN]]
        if len(faults) == 1:
            return ConfigError(lines[0])
        count = len(faults) if len(faults) <= MAX_SHOWN else f"more than {MAX_SHOWN}"
        return ConfigError("\n  ".join([f"{self._file} has {count} faults:", *lines]))

    def _line(self, line: int, key: str, message: str) -> str:
        place = f"{self._file}:{line}" if line else self._file
        return ": ".join(filter(None, [place, key, self._hidden(message)]))

    def _hidden(self, message: str) -> str:
        """Any variable may be a secret, so its name is shown in place of its value."""
        masks = dict.fromkeys(self.secrets, "***")
        masks |= {value: f"${{{name}}}" for name, value in self.variables.items()}
        for value in sorted(masks, key=len, reverse=True):
            if len(value) >= _SHORTEST_HIDDEN:
                for spelling in (value, repr(value)[1:-1], value[:80], value[:40]):  # MemIds quote a start.
                    message = message.replace(spelling, masks[value])
        return message


def suggestion(given: str, known: Iterable[str]) -> str:
    """A sentence with the near miss, or else with the choices."""
    names = {name.casefold(): name for name in known}
    if near := get_close_matches(given.casefold()[:200], names, n=1, cutoff=0.72):
        return f"Did you mean {names[near[0]]}?"
    if not names:
        return "There is none to choose from."
    listed = ", ".join(list(names.values())[:_MOST_LISTED])
    return f"Choose from: {listed}{', ...' if len(names) > _MOST_LISTED else '.'}"
