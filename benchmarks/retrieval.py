"""How well search finds the right text, on public sets of chats, papers and articles in several languages.

    python -m benchmarks.retrieval FOLDER... [--postgres URL] [--vectors FILE]

Each JSON file in the folders is a set, or a part of one.
docs/benchmarks-recall.md gives their shapes and sources.
"""

import argparse
import json
import math
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import trio

from benchmarks import locomo
from brains.testing import ScriptedModel
from ltm import LTM
from ltm.search import embedders
from runtime import Swarm
from tests.support.postgres import new_schema

K = 10
MODES = ("hybrid", "keyword", "vector")
COLUMNS = (*MODES, "FTS5", "on desk")


class Text(NamedTuple):
    """A document, or with a `speaker`, a turn."""

    id: str
    text: str
    speaker: str = ""
    at: datetime | None = None


class Question(NamedTuple):
    text: str
    relevant: set[str]
    answer: str | None = None


class Part(NamedTuple):
    """One file, which gets a store of its own."""

    name: str
    texts: list[Text]
    questions: list[Question]

    @property
    def is_chat(self) -> bool:
        return bool(self.texts[0].speaker)


def read(file: Path) -> Part:
    data = json.loads(file.read_text(encoding="utf-8"))
    if "qa" in data:
        turns, asked = locomo.read(file)
        texts = [Text(turn.label, turn.text, turn.speaker, turn.at) for turn in turns]
        return Part("locomo", texts, [Question(question.text, question.evidence) for question in asked])
    texts = [Text(str(turn["id"]), turn["text"], turn["speaker"]) for turn in data.get("turns", [])]
    texts += [Text(id, text) for id, text in data.get("documents", {}).items()]
    questions = [
        Question(q["text"], set(map(str, q["relevant"])), q.get("answer")) for q in data["questions"]
    ]
    return Part(re.sub(r"-\d+$", "", file.stem), texts, questions)


def recall(found: list[str], relevant: set[str]) -> float:
    return len(relevant.intersection(found)) / len(relevant)


def ndcg(found: list[str], relevant: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(K)]
    return sum(gain for gain, id in zip(gains, found, strict=False) if id in relevant) / sum(
        gains[: len(relevant)]
    )


def fill(store: LTM, part: Part) -> Callable[[str, str], list[str]]:
    """Store the texts, and return a search for their ids by query and mode."""
    if part.is_chat:
        kinds = defaultdict(lambda: "user", assistant="assistant")
        append, search = store.timeline.append, store.timeline.search
        ids = {append("chat", t.speaker, t.text, at=t.at, kind=kinds[t.speaker]).id: t.id for t in part.texts}
        return lambda query, mode: [ids[hit.item.id] for hit in search(query, K, thread="chat", mode=mode)]
    with store.batch() as batch:
        for number, text in enumerate(part.texts):
            batch.create(f"Library:Shelf:D{number}", text.text)
    names = {memory.id: text.id for memory, text in zip(batch.results, part.texts, strict=True)}
    return lambda query, mode: [names[hit.item.id] for hit in store.search(query, K, mode=mode)]


def by_fts5(part: Part) -> Iterator[list[str]]:
    """SQLite's own BM25 over whole texts, with the porter tokenizer and an OR of the query's words."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(id UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO texts VALUES (?, ?)", [text[:2] for text in part.texts])
        for question in part.questions:
            query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.text))
            rows = db.execute("SELECT id FROM texts WHERE text MATCH ? ORDER BY rank LIMIT ?", (query, K))
            yield [id for (id,) in rows]


def on_desk(location: str, questions: list[Question]) -> Iterator[bool]:
    """Whether each answer is among what a brain with the default settings recalls into its prompt."""
    model = ScriptedModel(lambda request: "Noted.")
    config = {"agents": {"Library": {"brains": {"Clerk": {"compactor": "off"}}}}}
    with Swarm.from_dict(config, store=location, models={"default": model}) as swarm:
        for number, question in enumerate(questions):
            swarm.send("Library:Clerk", question.text, thread=f"reader {number}")
            trio.run(swarm.run)
            recalled = model.requests[-1].turns[-1].text.rpartition("# Message from")[0]
            said = [line[2:] for line in recalled.splitlines() if line.startswith("> ")]
            yield any(question.answer in line for line in said if not line.startswith(("[passage", "[cut")))


def measure(location: str, part: Part) -> dict[str, list[float]]:
    with LTM(location, durability="relaxed") as store:
        search = fill(store, part)
        store.sync()
        found = {mode: [search(question.text, mode) for question in part.questions] for mode in MODES}
    found["FTS5"] = list(by_fts5(part))
    score = recall if part.is_chat else ndcg
    scores = {
        column: [score(ids, question.relevant) for ids, question in zip(lists, part.questions, strict=True)]
        for column, lists in found.items()
    }
    answered = [question for question in part.questions if question.answer]
    return scores | {"on desk": list(on_desk(location, answered)) if answered else []}


@contextmanager
def new_store(postgres: str | None) -> Iterator[str]:
    with new_schema(postgres) if postgres else TemporaryDirectory() as place:
        yield place if postgres else str(Path(place, "store.db"))


def keep_vectors(file: str) -> None:
    """Have the default model embed each text only once. That is nearly all of a run's time."""
    model, lock = embedders.load(embedders.DEFAULT), threading.Lock()
    db, encode = sqlite3.connect(file, check_same_thread=False), model.encode
    db.execute("CREATE TABLE IF NOT EXISTS v (t TEXT PRIMARY KEY, v BLOB)")

    def kept(text: str) -> tuple[bytes] | None:
        return db.execute("SELECT v FROM v WHERE t = ?", (text,)).fetchone()

    def encode_once(texts: list[str]) -> np.ndarray:
        with lock, db:
            if new := [text for text in dict.fromkeys(texts) if not kept(text)]:
                db.executemany(
                    "INSERT OR IGNORE INTO v VALUES (?, ?)", zip(new, map(bytes, encode(new)), strict=True)
                )
            return np.array([np.frombuffer(kept(text)[0], np.float32) for text in texts])

    model.encode = encode_once


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("places", nargs="+", type=Path, metavar="FOLDER", help="or a single file")
    parser.add_argument("--postgres", metavar="URL", help="measure on this server too, in schemas of its own")
    parser.add_argument(
        "--vectors", metavar="FILE", default=":memory:", help="keep embeddings for later runs"
    )
    options = parser.parse_args()
    sets = defaultdict(list)
    for place in options.places:
        if not (files := [place] if place.is_file() else sorted(place.glob("*.json"))):
            parser.error(f"{place} has no .json files.")
        for part in map(read, files):
            sets[part.name].append(part)

    keep_vectors(options.vectors)
    print(f"{'set':12}{'measure':11}{'store':11}{'questions':>9}", *(f"{column:>8}" for column in COLUMNS))
    for name, parts in sets.items():
        for postgres in dict.fromkeys([None, options.postgres]):
            scores = defaultdict(list)
            for part in parts:
                with new_store(postgres) as location:
                    for column, values in measure(location, part).items():
                        scores[column] += values
            labels = f"{name:12}{f'recall@{K}' if parts[0].is_chat else f'nDCG@{K}':11}"
            means = (f"{fmean(scores[column]):8.3f}" for column in COLUMNS if scores[column])
            backend = "PostgreSQL" if postgres else "SQLite"
            print(f"{labels}{backend:11}{len(scores['hybrid']):9}", *means, flush=True)


if __name__ == "__main__":
    main()
