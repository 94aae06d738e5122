"""Telling whether another process has ended, where this one can know."""

import os
import socket
import sys
import uuid
from functools import cache
from pathlib import Path


@cache
def pid_space() -> str:
    """A name that two processes share only if a pid means the same to both.

    On Linux the host's name would not do, as containers may share it and yet not see each other's processes.
    """
    if sys.platform != "linux":
        return socket.gethostname()
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return uuid.uuid4().hex


def is_running(pid: int) -> bool:
    """Whether this process's `pid_space` has the pid. If that cannot be known, it is taken to."""
    if sys.platform == "win32":  # There, signal 0 is Ctrl-C.
        return True
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    return True
