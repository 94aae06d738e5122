"""Gathers real sentences and embeds them, once: `python -m benchmarks.speed.sentences OUT COUNT [FOLDER]`."""

import ast
import json
import random
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.locomo import turns_of
from benchmarks.speed.data import MODEL, SENTENCE_END
from ltm.search import embedders

QUERIES = 550

_PACKAGES = ("trio", "numpy", "rich", "pydantic", "apsw", "huggingface_hub", "sklearn", "scipy", "networkx")
_PROSE = re.compile(r"[A-Z][A-Za-z0-9 ,;'’\"()!?.-]{24,159}[.!?]")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def docstrings() -> Iterator[str]:
    """The paragraphs of the standard library's docstrings, then of packages that Brains installs."""
    specs = filter(None, map(find_spec, _PACKAGES))
    for root in [Path(sysconfig.get_path("stdlib")), *(Path(str(spec.origin)).parent for spec in specs)]:
        for file in sorted(root.rglob("*.py")):
            if not {"site-packages", "test", "tests"}.intersection(file.relative_to(root).parts):
                yield from _paragraphs(file)


def conversations(folder: Path) -> Iterator[str]:
    for file in sorted(folder.glob("*.json")):
        yield from (turn.text for turn in turns_of(json.loads(file.read_text(encoding="utf-8"))))


def distinct_sentences(paragraphs: Iterable[str], count: int) -> list[str]:
    found: dict[str, str] = {}
    for paragraph in paragraphs:
        for sentence in SENTENCE_END.split(" ".join(paragraph.replace("`", "").split())):
            if _PROSE.fullmatch(sentence) and len(sentence.split()) >= 6:
                found.setdefault(re.sub(r"\W", "", sentence.lower()), sentence)
        if len(found) >= count:
            break
    return list(found.values())[:count]


def build(out: Path, count: int, folder: Path | None) -> None:
    found = distinct_sentences(conversations(folder) if folder else docstrings(), count + QUERIES)
    if len(found) < 3 * QUERIES:
        sys.exit(f"{folder} has only {len(found)} sentences. Unpack LoCoMo's locomo10.zip there.")
    queries = random.Random(0).sample(found, QUERIES)
    held_out = set(queries)
    sentences = [sentence for sentence in found if sentence not in held_out]
    print(f"Embedding {len(found):,} sentences, only this once.", file=sys.stderr)
    vectors = embedders.load(MODEL).encode(sentences + queries)
    out.mkdir(parents=True, exist_ok=True)
    (out / "texts.json").write_text(json.dumps({"sentences": sentences, "queries": queries}))
    np.save(out / "unfinished.npy", vectors)
    (out / "unfinished.npy").replace(out / "vectors.npy")


def _paragraphs(file: Path) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED):
            yield from (ast.get_docstring(node) or "").split("\n\n")


if __name__ == "__main__":
    build(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None)
