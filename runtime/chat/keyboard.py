"""What the person types: with line editing at a terminal, and line by line from a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import trio

ReadLine = Callable[[], str | None]


async def next_line(read: ReadLine) -> str | None:
    """None at the end of the input."""
    return await trio.to_thread.run_sync(read, abandon_on_cancel=True)


@contextmanager
def keyboard(commands: Sequence[str]) -> Iterator[ReadLine]:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        yield _from_pipe
        return

    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter

    session: PromptSession[str] = PromptSession(
        [("bold", "you> ")],
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
    )
    prompting = threading.Lock()

    def read() -> str | None:
        with prompting:
            return _from_terminal(session.prompt)

    def end_prompt() -> None:
        if session.app.is_running and not session.app.is_done:
            session.app.exit(exception=EOFError)

    try:
        yield read
    finally:
        # Only a prompt that has ended gives the terminal its modes back. With the lock kept, no other begins.
        while not prompting.acquire(timeout=0.05):
            if loop := session.app.loop:
                with suppress(RuntimeError):  # The loop has just closed.
                    loop.call_soon_threadsafe(end_prompt)


def _from_terminal(prompt: Callable[..., str]) -> str | None:
    from prompt_toolkit.patch_stdout import patch_stdout

    try:
        with patch_stdout(raw=True):
            return prompt(handle_sigint=False)
    except (EOFError, KeyboardInterrupt):
        return None


def _from_pipe() -> str | None:
    # Unbuffered, since a thread that is left waiting in a buffered read aborts the interpreter's exit.
    source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    line: bytes = source.readline()
    return line.decode("utf-8-sig", errors="replace") if line else None
