"""Reading a user's file, and saying where in it something is wrong."""

from dataclasses import dataclass, field
from pathlib import Path

from ltm.db import store_files
from rom.text import Unreadable, decode, known_encoding
from runtime.errors import UsageError

MAX_BYTES = 500_000_000


@dataclass
class Reader:
    """Reads the files of one import, and gathers in `remarks` what the person should be told about them."""

    encoding: str | None = None
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        try:
            known_encoding(self.encoding or "utf-8")
        except ValueError as error:
            raise UsageError(f"{error}.") from None

    def text(self, path: Path) -> str:
        if not path.is_file():
            raise UsageError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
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


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"It is larger than {MAX_BYTES // 10**6} MB. Split it into several files.")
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
