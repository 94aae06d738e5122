"""Writing an export or a backup, so that an unfinished one is never taken for whole and does not linger."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ltm.db import store_files
from runtime.cli.display import note
from runtime.errors import UsageError

_PREFIX = "brains-unfinished-"
_FIRST_RELEASE_PREFIX = ".brains-"


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A draft that takes the name only when it is whole and on disk."""
    store_files.refuse(path)
    if path.exists():
        raise UsageError(f"{path} exists. Remove it, or choose another name.")
    if not path.parent.is_dir():
        raise UsageError(f"The folder {path.parent} does not exist. Create it, or use another path.")
    _remove_abandoned(path.parent)
    with (
        _unwinding_on_sigterm(),
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=path.parent) as folder,
        FileLock(Path(folder, "lock")),
    ):
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)


def _remove_abandoned(place: Path) -> None:
    """A draft whose lock is free was left by a command that was killed. It may hold text erased since."""
    for prefix in (_PREFIX, _FIRST_RELEASE_PREFIX):
        for draft in place.glob(f"{prefix}{'?' * 8}/draft"):
            with suppress(OSError):  # It is being written, or it is another user's.
                with FileLock(draft.with_name("lock"), blocking=False):
                    draft.unlink()
                shutil.rmtree(draft.parent)
                note(f"Removed {draft.parent}, which an interrupted backup or export had left.")


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default, SIGTERM ends Python with no clean-up."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
