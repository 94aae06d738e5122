"""What the person types: with line editing at a terminal, and line by line from a pipe."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

import trio

from ltm.limits import MAX_TEXT, MAX_TEXT_BYTES
from runtime.cli.options import decoded
from runtime.errors import UsageError

PROMPT = "you> "


class Keyboard:
    """Reads plain lines, as from a pipe."""

    def __init__(self) -> None:
        self._ahead = bytearray()

    async def next_line(self) -> str | None:
        """None at the end of the input. A line that no text could hold is a `UsageError`."""
        return await trio.to_thread.run_sync(self._read, abandon_on_cancel=True)

    def prompt(self, label: str = PROMPT) -> None:
        """Set what stands before the next line. Any but the usual one drops what was typed ahead."""

    def close(self) -> None:
        pass

    def _read(self) -> str | None:
        # Unbuffered, since a thread that is left waiting in a buffered read aborts the interpreter's exit.
        source, searched = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), 0
        while not (end := self._ahead.find(b"\n", searched) + 1) and len(self._ahead) <= MAX_TEXT_BYTES:
            searched = len(self._ahead)
            if not (more := source.read(2**16)):
                break
            self._ahead += more
        line = self._ahead[: end or None]
        if len(line) > MAX_TEXT_BYTES:
            raise UsageError(f"A line of the input has over {MAX_TEXT:,} characters. Split or shorten it.")
        del self._ahead[: len(line)]
        return decoded(bytes(line), "A line of the input") if line else None


class _Terminal(Keyboard):
    """prompt_toolkit runs on asyncio, so each prompt has a loop of its own on the reading thread."""

    def __init__(self, commands: Sequence[str]) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import WordCompleter

        super().__init__()
        self._prompting = threading.Lock()
        self._session: PromptSession[str] = PromptSession(
            [("bold", PROMPT)],
            completer=WordCompleter(list(commands), sentence=True),
            complete_while_typing=False,
        )

    def prompt(self, label: str = PROMPT) -> None:
        from prompt_toolkit.input.typeahead import clear_typeahead

        self._session.message = [("bold", label)]
        if label != PROMPT:
            source = self._session.app.input
            clear_typeahead(source)
            with source.raw_mode():
                while source.read_keys():
                    pass

    def close(self) -> None:
        """Only a prompt that has ended gives the terminal its modes back. The lock then bars the next."""
        while not self._prompting.acquire(timeout=0.05):
            if loop := self._session.app.loop:
                with suppress(RuntimeError):  # The loop has just closed.
                    loop.call_soon_threadsafe(self._end_prompt)

    def _read(self) -> str | None:
        from prompt_toolkit.patch_stdout import patch_stdout

        with self._prompting, suppress(EOFError, KeyboardInterrupt), patch_stdout(raw=True):
            return self._session.prompt(handle_sigint=False)
        return None

    def _end_prompt(self) -> None:
        if self._session.app.is_running and not self._session.app.is_done:
            self._session.app.exit(exception=EOFError)


def open_keyboard(commands: Sequence[str]) -> Keyboard:
    """At a terminal, Tab completes the `commands`."""
    return _Terminal(commands) if sys.stdin.isatty() and sys.stdout.isatty() else Keyboard()
