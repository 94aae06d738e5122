"""The Git commit that blocks are linked to."""

import subprocess
from functools import cached_property
from pathlib import Path


class Workspace:
    """A folder that may be in a Git repository. Git is asked again only when its files show a move."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: list[tuple[int, int, int] | None] = []
        self._commit: str | None = None

    def commit(self) -> str | None:
        state = [_state_of(path) for path in self._witnesses]
        if state != self._seen:
            self._seen, self._commit = state, self._ask("--verify", "--quiet", "HEAD")
        return self._commit

    @cached_property
    def _witnesses(self) -> list[Path]:
        git = self._ask("--absolute-git-dir")
        return [Path(git, name) for name in ("HEAD", "logs/HEAD", "reftable")] if git else []

    def _ask(self, *arguments: str) -> str | None:
        command = ["git", "rev-parse", *arguments]
        try:
            done = subprocess.run(
                command, cwd=self._folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=5
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout.strip() if done.returncode == 0 else None


def _state_of(path: Path) -> tuple[int, int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size
