"""Writing an export, backup or fork, so that an unfinished one is never taken for whole or left to linger."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ltm.db import store_files
from ltm.errors import InvalidInput

_PREFIX = "brains-unfinished-"
_FIRST_RELEASE_PREFIX = ".brains-"

_log = logging.getLogger(__name__)


@contextmanager
def new_file(path: Path, tell: Callable[[str], None] = _log.warning) -> Iterator[Path]:
    """A draft that takes the name only when it is whole and on disk."""
    _check_free(path)
    if not path.parent.is_dir():
        raise InvalidInput(f"The folder {path.parent} does not exist. Create it, or use another path.")
    _remove_abandoned(path.parent, tell)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=path.parent) as folder,
        FileLock(Path(folder, "lock")),
    ):
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        _check_free(path)
        draft.replace(path)


def _check_free(path: Path) -> None:
    """SQLite would take the log of a store that had this name for the new one's."""
    store_files.refuse(path)
    for taken in (path, Path(f"{path}-wal")):
        if taken.exists():
            raise InvalidInput(f"{taken} exists. Remove it, or choose another name.")


def _remove_abandoned(place: Path, tell: Callable[[str], None]) -> None:
    """A draft whose lock is free was left by a process that was killed. It may hold text erased since."""
    for prefix in (_PREFIX, _FIRST_RELEASE_PREFIX):
        for draft in place.glob(f"{prefix}{'?' * 8}/draft"):
            with suppress(OSError):  # It is being written, or it is another user's.
                with FileLock(draft.with_name("lock"), blocking=False):
                    draft.unlink()
                shutil.rmtree(draft.parent)
                tell(f"Removed {draft.parent}, which an interrupted backup, export or fork had left.")
