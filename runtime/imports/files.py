"""Reading a user's file as text, and saying where in it something is wrong."""

from pathlib import Path

from ltm.db import store_files
from runtime.errors import UsageError

MAX_BYTES = 500_000_000


def read_text(path: Path) -> str:
    from rom.decoding import Undecodable, decode  # `rom` brings trio, which would slow every command.

    if not path.is_file():
        raise UsageError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Split it into several files.")
    try:
        with store_files.open_file(path) as file:
            return decode(file.read(), strict=True)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except Undecodable as error:
        raise UsageError(f"{path} cannot be read: {error}. Save it as UTF-8 text.") from None


def bad(place: str, problem: object) -> UsageError:
    return UsageError(f"{place}: {problem} Nothing was imported.")


def unwatched(done: int, total: int) -> None:
    """The progress of an import that nobody watches."""
