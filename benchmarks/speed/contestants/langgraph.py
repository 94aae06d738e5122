"""LangGraph: `SqliteStore` for the store rows, and a graph on `AsyncSqliteSaver` for the cycles."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, TypedDict

import pysqlite3  # Not every Python's own sqlite3 can load the extension that the vector index needs.
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from benchmarks.speed.data import Note
from benchmarks.speed.job import WAIT, Figures, Job, expect
from benchmarks.speed.stores import K, trials_of

FULL = 2


class LangGraph:
    """`langgraph` has its default journal and `langgraph-wal` has WAL. `langgraph-bare` has no index."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._db = pysqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        if job.contestant != "langgraph":
            self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA cache_size = -65536")
        index = {
            "dims": job.data.dimension,
            "embed": lambda texts: job.data.encode(texts).tolist(),
            "text_fields": ["text"],
        }
        self._indexed = job.contestant != "langgraph-bare"
        self.store = SqliteStore(self._db, index=index if self._indexed else None)
        self.store.setup()
        self._last: Sequence[Note] = []
        expect("synchronous", self._db.execute("PRAGMA synchronous").fetchone()[0], FULL)

    def write(self, note: Note) -> None:
        self.store.put((note.owner,), str(note.number), {"text": note.text})
        self._last = [note]

    def load(self, notes: Sequence[Note]) -> None:
        self.store.batch([PutOp((note.owner,), str(note.number), {"text": note.text}) for note in notes])
        self._last = notes

    def search(self, query: str, owner: str | None) -> list[int]:
        """With no index it cannot search, so it reads back its last write by key."""
        if not self._indexed:
            return [int(self.store.get((self._last[-1].owner,), str(self._last[-1].number)).key)]
        return [int(hit.key) for hit in self.store.search((owner,) if owner else (), query=query, limit=K)]

    def settle(self) -> None:
        """A write is searchable when it returns."""

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM store").fetchone()[0])

    def close(self) -> None:
        self._db.close()


class State(TypedDict):
    place: int
    round: int
    memory: str


async def relay(job: Job, wait: float) -> Figures:
    """A thread for each brain and a step for each cycle. The message and the memory are in the checkpoint."""
    threads, rounds = job.sizes.brains, job.sizes.rounds
    notes = job.data.notes(0, threads * rounds)

    async def step(state: State) -> dict[str, Any]:
        if wait:
            await asyncio.sleep(wait)
        return {"round": state["round"] + 1, "memory": notes[state["round"] * threads + state["place"]].text}

    async def onward(state: State) -> str:
        return "step" if state["round"] < rounds else str(END)

    builder = StateGraph(State).add_node(step).add_edge(START, "step").add_conditional_edges("step", onward)
    async with AsyncSqliteSaver.from_conn_string(str(job.empty_folder() / "graph.db")) as saver:
        await saver.setup()
        graph = builder.compile(checkpointer=saver)
        runs = [
            graph.ainvoke(
                {"place": n, "round": 0}, {"configurable": {"thread_id": str(n)}}, durability="sync"
            )
            for n in range(threads)
        ]
        started = perf_counter()
        ends = await asyncio.gather(*runs)
        seconds = perf_counter() - started
        sql = "SELECT *, (SELECT count(*) FROM checkpoints) FROM pragma_journal_mode, pragma_synchronous"
        ((journal, synchronous, checkpoints),) = await saver.conn.execute_fetchall(sql)
    expect("durability", (journal, synchronous), ("wal", FULL))
    expect("steps", sum(end["round"] for end in ends), len(notes))
    expect("a checkpoint for each step", checkpoints >= len(notes), True)
    return {"rate": len(notes) / seconds}


def cycles(job: Job, wait: float = 0) -> Figures:
    return asyncio.run(relay(job, wait))


TRIALS = trials_of(LangGraph) | {"cycles": cycles, "waiting": partial(cycles, wait=WAIT)}
