"""Search. Placeholder for the engine's interface."""

from typing import Any, Literal

Mode = Literal["hybrid", "keyword", "vector"]
WAIT = 30.0
Embedder = Any


class Engine:
    def __init__(self, db: Any, embedder: Any) -> None: ...
    def erase(self, tx: Any, versions: list[int], blocks: list[int]) -> None: ...
    def scrub(self) -> None: ...
    def close(self) -> None: ...
