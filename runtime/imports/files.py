"""Reading a user's file, and saying where in it something is wrong."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ltm.db import store_files
from rom.text import Unreadable, decode, known_encoding
from runtime.errors import UsageError

MAX_BYTES = 500_000_000
TOO_LARGE = f"It is larger than {MAX_BYTES // 10**6} MB. Split it into several files."
_MOST_NAMED = 20


@dataclass(frozen=True)
class Skipped:
    """A file or folder that was passed over."""

    path: str
    reason: str


@dataclass
class FileReader:
    """Reads the files of one import, and gathers what the person should be told about them."""

    encoding: str | None = None
    remarks: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        try:
            known_encoding(self.encoding or "utf-8")
        except ValueError as error:
            raise UsageError(f"{error}.") from None

    def text(self, path: Path) -> str:
        require_file(path)
        try:
            return self.decoded(path, read_bytes(path))
        except Unreadable as error:
            raise unreadable(path, error) from None

    def decoded(self, place: object, data: bytes) -> str:
        try:
            text = decode(data, self.encoding, lambda doubt: self.remark(place, doubt))
        except Unreadable as error:
            raise unreadable(place, error) from None
        if "\0" in text:
            raise unreadable(place, "It is not a text file.")
        return text

    def remark(self, place: object, remark: str) -> None:
        self.remarks.append(f"{place}: {remark}")

    def skip(self, path: object, reason: str) -> None:
        self.skipped.append(Skipped(str(path), reason))

    def count(self, place: str, what: str, number: int = 1) -> None:
        """Note parts of a file that are passed over, and are too many to name."""
        self.counts[place, what] += number

    def report(self) -> list[str]:
        """A line for each remark, and for each reason to pass something over."""
        by_reason: dict[str, list[str]] = defaultdict(list)
        for each in self.skipped:
            by_reason[each.reason].append(each.path)
        return [
            *dict.fromkeys(self.remarks),
            *(f"Passed over {_listed(paths)}: {reason}" for reason, paths in by_reason.items()),
            *(f"Passed over in {place}: {what} ({n:,})." for (place, what), n in self.counts.items() if n),
        ]


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(paths[:_MOST_NAMED]) + more


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(TOO_LARGE)
        with store_files.open_file(path) as file:
            return file.read()
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from None


def unreadable(place: object, cause: object) -> UsageError:
    return UsageError(f"{place} cannot be read. {cause}")


def bad(place: str, problem: object) -> UsageError:
    return UsageError(f"{place}: {problem} Nothing was imported.")


def unwatched(done: int, total: int) -> None:
    """The progress of an import that nobody watches."""
