"""Going on without a write that another process is holding up."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from ltm.db.database import Database

_LOOK = 0.05


def unless_held_up(db: Database, work: Callable[[], object], seconds: float) -> bool:
    """Run `work`, which writes, and say whether it has finished.

    It may take as long as it needs. But once `seconds` have passed and another process is holding up every
    write, it is left to finish in the background.
    """
    deadline, finished = time.monotonic() + seconds, Future[object]()

    def run() -> None:
        try:
            finished.set_result(work())
        except BaseException as error:
            finished.set_exception(error)

    while db.is_held_up:  # Start no thread that could only join the queue.
        if time.monotonic() >= deadline:
            return False
        time.sleep(_LOOK)
    threading.Thread(target=run, name="ltm-write", daemon=True).start()
    while not wait([finished], _LOOK).done:
        if db.is_held_up and time.monotonic() >= deadline:
            return False
    finished.result()
    return True
