"""The child process. Its first line of input names a model, and each later one is a job."""

import json
import os
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TextIO

from brains.models.base import ModelError
from brains.models.local.download import fetch

Emit = Callable[..., None]


def main() -> None:
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not pass for an event.
    jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()

    order = jobs.get()
    emit: Emit = partial(_emit, events, order["number"])
    try:
        folder = fetch(order["model"])
        print(f"Loading the local model {order['model']}.", file=sys.stderr, flush=True)
        from brains.models.local.engine import TextGenerator

        engine = TextGenerator(folder, order["int8"])
    except Exception as error:
        emit(error=f"Cannot load the local model {order['model']!r}: {_reason(error)}")
        return
    emit(**engine.describe())

    while True:
        job = jobs.get()
        emit = partial(_emit, events, job.pop("number"))
        if job:
            try:
                for event in engine.generate(**job):
                    if not jobs.empty():
                        break
                    if event:
                        emit(**event)
            except Exception as error:
                emit(error=f"The local model failed: {_reason(error)}")


def _listen(jobs: queue.SimpleQueue[dict[str, Any]]) -> None:
    try:
        # Not sys.stdin, whose lock this thread would hold while the interpreter shuts down.
        for line in os.fdopen(os.dup(sys.stdin.fileno())):
            jobs.put(json.loads(line))
    finally:
        os._exit(0)  # The parent is gone, however it went.


def _emit(events: TextIO, number: int, **event: Any) -> None:
    try:
        print(json.dumps(event | {"number": number}), file=events, flush=True)
    except BrokenPipeError:
        os._exit(0)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    main()
