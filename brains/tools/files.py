"""Tools that list, read and write files inside one folder."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import NonNegativeInt

from brains.documents import BINARY, HTML, text_of
from brains.errors import ToolError
from brains.tools.base import InOrder, Tool
from brains.tools.function import tool
from ltm.db import store_files
from ltm.limits import encodable
from rom.text import Encoding, Unreadable

PAGE_FILES = 200
PAGE_CHARACTERS = 8000
MAX_FILE_BYTES = 50_000_000


def file_tools(folder: Path, write: bool, encoding: str | None = None) -> list[Tool]:
    """`list_files` and `read_file`, and `write_file` if allowed."""
    files = _Folder(folder, encoding)
    tools: list[Tool] = [tool(files.list_files, idempotent=True), tool(files.read_file, idempotent=True)]
    writing = tool(files.write_file)
    return tools + [InOrder(writing.spec, writing.run, idempotent=True)] * write


class _Folder:
    def __init__(self, folder: Path, encoding: str | None) -> None:
        self._encoding = encoding
        self._root = Path(os.path.realpath(folder))

    def list_files(self, path: str = ".", offset: NonNegativeInt = 0) -> str:
        """List the files in a folder and its subfolders.

        Args:
            offset: How many files to skip.
        """
        with _explained(path):
            folder = self._inside(path)
            if not folder.is_dir() and folder != self._root:
                raise ToolError(f"{path} is not a folder. Call list_files without a path to see all files.")
            found = list(islice(self._walk(folder), offset, offset + PAGE_FILES + 1))
        if len(found) > PAGE_FILES:
            found[-1] = f"[more files: list on with offset={offset + PAGE_FILES}]"
        return encodable("\n".join(found)) or "No files."

    def read_file(
        self, path: str, offset: NonNegativeInt = 0, encoding: Encoding | None = None, markup: bool = False
    ) -> str:
        """Read a text, PDF, Word or HTML file, a page at a time.

        Args:
            offset: How many characters to skip.
            encoding: Only if a first try asks for it.
            markup: Give an HTML file's source, not its text.
        """
        remarks: list[str] = []
        with _explained(path):
            file = self._inside(path)
            if not file.is_file():
                raise ToolError(f"There is no file {path}. Call list_files to see what there is.")
            if file.stat().st_size > MAX_FILE_BYTES:
                raise ToolError(f"{path} is too large to read: the limit is {MAX_FILE_BYTES:,} bytes.")
            with store_files.open_file(file) as opened:
                data = opened.read()
            is_html = file.suffix.lower() in HTML
            suffix = "" if is_html and markup else file.suffix
            text = text_of(data, suffix, encoding or self._encoding, remarks.append, "Give its encoding.")
        if is_html and not markup:
            remarks.append("This is the page's text. To edit the file, read it with markup=true.")
        if offset > len(text):
            raise ToolError(f"{path} has only {len(text)} characters: use a smaller offset.")
        end = offset + PAGE_CHARACTERS
        more = f"\n[{len(text)} characters in all: read on with offset={end}]" if end < len(text) else ""
        return text[offset:end] + "".join(f"\n[{remark}]" for remark in remarks) + more

    def write_file(self, path: str, text: str) -> str:
        """Create a text file, or replace all of its text."""
        with _explained(path):
            file = self._inside(path)
            if file == self._root or (file.exists() and not file.is_file()):
                raise ToolError(f"{path} is not a file. Give a file's name, such as report.md.")
            if file.suffix.lower() in BINARY and file.exists():
                raise ToolError(f"Plain text would destroy {path}. Write to a new .md file.")
            file.parent.mkdir(parents=True, exist_ok=True)
            _replace(file, encodable(text).encode())
        return f"Wrote {len(text)} characters to {path}."

    def _inside(self, path: str) -> Path:
        real = Path(os.path.realpath(self._root / path))
        # At a loop of links `realpath` stops resolving, so only a path that it leaves unchanged is real.
        if not real.is_relative_to(self._root) or real != Path(os.path.realpath(real)):
            raise ToolError(f"{path} is outside the folder. Give a path within it, as list_files shows them.")
        # Hidden files hold secrets (.env) and code that other programs run (.git/hooks).
        if any(part.startswith(".") for part in real.relative_to(self._root).parts):
            raise ToolError(f"{path} is hidden. Names that start with a dot are out of reach.")
        store_files.refuse(real)
        return real

    def _walk(self, folder: Path) -> Iterator[str]:
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                path = Path(parent, name).relative_to(self._root).as_posix()
                with contextlib.suppress(ToolError, OSError):
                    yield f"{path} ({self._inside(path).stat().st_size} bytes)"


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"Cannot use {path}: {error.strerror}.") from None
    except Unreadable as error:
        raise ToolError(f"Cannot read {path}. {error}") from None
    except ValueError:
        raise ToolError(f"{path!r} is not a valid path.") from None


def _replace(file: Path, data: bytes) -> None:
    """A reader sees the old content or the new, and a crash leaves one of them."""
    draft = file.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as out:
            if file.exists():
                shutil.copymode(file, draft)
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
