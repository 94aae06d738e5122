"""Chroma, in process and on disk, with its default HNSW index."""

from collections.abc import Sequence
from pathlib import Path

import chromadb

from benchmarks.speed.data import Note
from benchmarks.speed.job import Job
from benchmarks.speed.stores import K, trials_of


class Chroma:
    def __init__(self, job: Job, folder: Path) -> None:
        self._encode = job.data.encode
        self._client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._notes = self._client.get_or_create_collection(
            "notes", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def write(self, note: Note) -> None:
        self.load([note])

    def load(self, notes: Sequence[Note]) -> None:
        texts = [note.text for note in notes]
        self._notes.add(
            ids=[str(note.number) for note in notes],
            embeddings=self._encode(texts),
            metadatas=[{"owner": note.owner} for note in notes],
            documents=texts,
        )

    def settle(self) -> None:
        """A write is searchable when it returns."""

    def search(self, query: str, owner: str | None) -> list[int]:
        where = {"owner": owner} if owner else None
        found = self._notes.query(
            self._encode([query]), n_results=K, where=where, include=["documents", "distances"]
        )
        return list(map(int, found["ids"][0]))

    def count(self) -> int:
        return int(self._notes.count())

    def close(self) -> None:
        self._client.close()


TRIALS = trials_of(Chroma)
