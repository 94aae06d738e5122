"""mem0 with `infer=False`, on its default store: Qdrant in process, on disk."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from mem0 import Memory

from benchmarks.speed.data import Note
from benchmarks.speed.job import Job
from benchmarks.speed.stores import K, trials_of


class Mem0:
    def __init__(self, job: Job, folder: Path) -> None:
        qdrant = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": job.data.dimension}
        never_called = {"provider": "openai", "config": {"api_key": "unused"}}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(folder / "history.db"),
                "llm": never_called,
                "embedder": never_called,
            }
        )
        self._memory.embedding_model = SimpleNamespace(
            embed=lambda text, memory_action=None: job.data.encode([text])[0].tolist()
        )

    def write(self, note: Note) -> None:
        self._memory.add(note.text, user_id="user", metadata={"number": note.number}, infer=False)

    def load(self, notes: Sequence[Note]) -> None:
        for note in notes:
            self.write(note)

    def settle(self) -> None:
        """A write is searchable when it returns."""

    def search(self, query: str, owner: str | None) -> list[int]:
        found = self._memory.search(query, top_k=K, filters={"user_id": "user"})
        return [hit["metadata"]["number"] for hit in found["results"]]

    def count(self) -> int:
        return int(self._memory.vector_store.client.count(self._memory.collection_name).count)

    def close(self) -> None:
        self._memory.vector_store.client.close()


TRIALS = {"writes": trials_of(Mem0)["writes"]}
