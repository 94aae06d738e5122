"""Letting Python exit safely. It aborts if a daemon thread comes back from C++ code during its shutdown."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 10.0
"""Seconds for which an exit waits for work that uses no processor, such as a download."""

_IDLE_SHARE = 0.005
_changed = threading.Condition()
_working: list[threading.Thread] = []


@contextmanager
def working() -> Iterator[None]:
    """Mark work that may be inside an embedder or FAISS."""
    thread = threading.current_thread()
    with _changed:
        _working.append(thread)
    try:
        yield
    finally:
        with _changed:
            _working.remove(thread)
            _changed.notify_all()


def wait() -> None:
    """Wait for such work for as long as the process computes. A thread that is merely blocked is left."""
    with _changed:
        while True:
            used = time.process_time()
            if _changed.wait_for(lambda: not any(thread.is_alive() for thread in _working), PATIENCE):
                return
            if time.process_time() - used < PATIENCE * _IDLE_SHARE:
                return
