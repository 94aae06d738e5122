"""The `brains` command, which also writes down what it holds: `python -m benchmarks.soak.resident FILE ...`.

From outside, a slow leak hides behind the vector index and SQLite's page cache, and the memory that
glibc keeps after it was freed.
"""

import ctypes
import gc
import json
import sys
import threading
import time
from functools import cache
from pathlib import Path

import apsw

from brains import tokens
from runtime import summary
from runtime.cli import main

PERIOD = 5.0

_Cached = type(cache(len))


class _Mallinfo(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t)
        for name in ("arena", "_1", "_2", "_3", "mapped", "_5", "_6", "in_use", "_8", "_9")
    ]


def heap_in_use() -> int:
    """Bytes, without SQLite's."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Mallinfo
    heap = mallinfo()
    return heap.in_use + heap.mapped - apsw.memory_used()


def held() -> dict[str, int]:
    """Caches that have a bound are emptied first, as they would take hours to fill."""
    for module in list(sys.modules.values()):
        for each in list(getattr(module, "__dict__", {}).values()):
            if type(each) is _Cached and each.cache_info().maxsize is not None:
                each.cache_clear()
    tokens._estimates.clear()
    gc.collect()
    return {"objects": sys.getallocatedblocks(), "heap": heap_in_use()}


def report(file: Path) -> None:
    draft = file.with_suffix(".new")
    while True:
        draft.write_text(json.dumps(held()))
        draft.replace(file)
        time.sleep(PERIOD)


if __name__ == "__main__":
    summary.SAID_KEPT = 100  # So that it is full before the first quarter ends.
    threading.Thread(target=report, args=[Path(sys.argv[1])], daemon=True).start()
    sys.exit(main(sys.argv[2:]))
