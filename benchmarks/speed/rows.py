"""The rows of the table: which figures each one compares, and its targets."""

from typing import NamedTuple

from benchmarks.speed.job import Sizes

NAMES = {
    "brains": "Brains",
    "langgraph": "LangGraph, default journal",
    "langgraph-wal": "LangGraph, WAL",
    "langgraph-bare": "LangGraph, WAL, no index",
    "langgraph_agent": "LangGraph agent",
    "chroma": "Chroma",
    "mem0": "mem0",
    "sbert": "sentence-transformers",
    "dbos": "DBOS",
}
OWN_RIVALS = {"brains/hybrid": "Brains, a tenth of the size", "brains/latest": "Brains, latest"}

BUILDS = {
    **dict.fromkeys(["vector", "filtered", "hybrid", "lag"], "bulk"),
    **dict.fromkeys(["hybrid-large", "vector-large"], "bulk-large"),
    **dict.fromkeys(["latest", "as-of"], "revise"),
}
"""For a trial, the one that leaves the store that it needs."""

NEEDS = {"brains/cold": "brains/bulk", "sbert/cold": "sbert/fetch", "sbert/embedding": "sbert/fetch"}
ONCE = {"brains/bulk-large", "brains/imports", "chroma/bulk", "langgraph/bulk", "dbos/postgres"}
"""Not repeated: these take minutes, or they cannot vary."""


class Line(NamedTuple):
    """One figure of a trial, which is named `contestant/trial`.

    With `rivals`, the targets are how many times better we are than the best of them. With none, they are
    bounds on the figure itself. `others` are shown, but no target refers to them.
    """

    title: str
    trial: str
    figure: str
    rivals: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    must: float | None = None
    goal: float | None = None

    @property
    def more_is_better(self) -> bool:
        return self.figure.startswith("rate") or self.figure in ("recall", "percent_of_ideal")

    @property
    def trials(self) -> tuple[str, ...]:
        return (f"brains/{self.trial}", *self.rivals, *self.others)


def needed_by(name: str) -> str | None:
    contestant, trial = name.split("/")
    return f"{contestant}/{BUILDS[trial]}" if trial in BUILDS else NEEDS.get(name)


def rows(sizes: Sizes) -> dict[str, list[Line]]:
    def of(trial: str, *contestants: str) -> tuple[str, ...]:
        return tuple(f"{contestant}/{trial}" for contestant in contestants)

    def against(title: str, trial: str, figure: str, rivals: str, others: str = "", **targets: float) -> Line:
        return Line(title, trial, figure, of(trial, *rivals.split()), of(trial, *others.split()), **targets)

    base, large, wal = f"{sizes.memories:,}", f"{10 * sizes.memories:,}", "langgraph-wal"
    plain = "langgraph langgraph-bare chroma"
    return {
        "cycles": [against(f"cycles/s, {sizes.brains:,} brains", "cycles", "rate", wal, must=7, goal=20)],
        "command": [
            Line("cycles/s, the whole `brains run`", "command", "rate", of("cycles", wal), must=5, goal=10),
            Line("its texts that are left to embed", "command", "left"),
        ],
        "waiting": [
            against("cycles/s, each waiting 200 ms", "waiting", "rate", wal, must=5),
            Line("the same, % of the ideal", "waiting", "percent_of_ideal", goal=90),
        ],
        "turn": [
            against("an LLM brain's turns/s", "turn", "rate", "langgraph_agent", must=3, goal=10),
            against(
                "its first streamed token, ms", "turn", "first_token_ms", "langgraph_agent", must=3, goal=10
            ),
        ],
        "backlog": [
            Line("recall behind a backlog to embed, worst s", "backlog", "worst_seconds", must=1),
            Line("the same, once its words are indexed", "backlog", "worst_later_seconds", must=1),
            Line("the same, median ms", "backlog", "ms"),
        ],
        "postgres": [
            against("cycles/s on PostgreSQL, whole process", "postgres", "rate", "dbos", must=5, goal=15),
            Line("its texts that are left to embed", "postgres", "left"),
        ],
        "lock": [
            Line("ms under the writers' lock for each cycle, 1 worker", "lock-1", "ms", must=1),
            Line("the same, 2 workers", "lock-2", "ms", must=1),
            Line("the same, 4 workers", "lock-4", "ms", must=1),
        ],
        "writes": [
            against("writes/s, one caller", "writes", "rate", wal, f"{plain} mem0", must=0.8, goal=1.3)
        ],
        "bulk": [against(f"bulk load/s, {base}", "bulk", "rate", wal, plain, must=1, goal=2)],
        "vector": [
            against(f"vector search, {base}, ms", "vector", "ms", "chroma", wal, must=1.5, goal=3),
            against("its recall@10", "vector", "recall", "", f"chroma {wal}", must=0.97),
        ],
        "filtered": [
            against("vector search filtered to 1%, ms", "filtered", "ms", f"chroma {wal}", must=3, goal=10),
            against("its recall@10", "filtered", "recall", "", f"chroma {wal}", must=0.97),
        ],
        "hybrid": [
            Line("hybrid search (Chroma: vectors alone), ms", "hybrid", "ms", ("chroma/vector",), (), 0.6, 1)
        ],
        "cold": [against("cold `brains mem search`, s", "cold", "seconds", "sbert", must=5, goal=10)],
        "embedding": [against("embedding, texts/s", "embedding", "rate", "sbert", must=2, goal=4)],
        "million": [
            Line(f"hybrid search, {large}, ms", "hybrid-large", "ms", ("brains/hybrid",), must=0.25),
            Line("its process, peak MB", "hybrid-large", "megabytes", must=1500),
            Line(f"vector search, {large}, ms", "vector-large", "ms"),
            Line("its recall@10", "vector-large", "recall"),
            Line(f"bulk load/s, {large}", "bulk-large", "rate"),
            Line("its process, peak MB", "bulk-large", "megabytes", must=1500),
        ],
        "as-of": [
            Line(f"`as_of` search, {base} × 10 versions, ms", "as-of", "ms", ("brains/latest",), must=0.5)
        ],
        "idle": [
            Line(f"{sizes.idle:,} idle brains, peak MB", "idle", "megabytes", must=500),
            Line("their CPU, % of one core", "idle", "cpu_percent", must=1),
        ],
        "lag": [
            Line("trio loop's lag under load, p99 ms", "lag", "p99_ms"),
            Line("the same, worst ms", "lag", "worst_ms"),
        ],
        "imports": [Line("torch and FAISS imports in `brains --help`", "imports", "heavy", must=0)],
    }


def name_of(trial: str) -> str:
    return NAMES[trial.partition("/")[0]]
