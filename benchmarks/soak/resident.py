"""The `brains` command, which also writes down what it holds: `python -m benchmarks.soak.resident FILE ...`.

From outside, a slow leak hides behind the vector index and SQLite's page cache.
"""

import gc
import json
import sys
import threading
import time
from functools import cache
from pathlib import Path

import apsw

from runtime.cli import main

PERIOD = 10.0

_Cached = type(cache(len))


def held() -> dict[str, int]:
    """Caches that have a bound are emptied first, as they would take hours to fill."""
    for module in list(sys.modules.values()):
        for each in list(getattr(module, "__dict__", {}).values()):
            if type(each) is _Cached and each.cache_info().maxsize is not None:
                each.cache_clear()
    gc.collect()
    return {"objects": sys.getallocatedblocks(), "pages": apsw.memory_used()}


def report(file: Path) -> None:
    draft = file.with_suffix(".new")
    while True:
        draft.write_text(json.dumps(held()))
        draft.replace(file)
        time.sleep(PERIOD)


if __name__ == "__main__":
    threading.Thread(target=report, args=[Path(sys.argv[1])], daemon=True).start()
    sys.exit(main(sys.argv[2:]))
