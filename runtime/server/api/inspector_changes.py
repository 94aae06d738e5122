"""The routes that show the inspector what would be different: after an undo, or in a replay."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import Field

from ltm.ids import EOT
from ltm.limits import checked_text
from ltm.word_changes import WordRun, word_changes
from runtime.documents import Reverted, reverted
from runtime.server.inputs import AsOf, Input, Number, WholeStore
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

CONTEXT = 120
"""The characters that are shown on each side of a change."""
LONGEST_CHANGE = 10_000
UNDONE_SHOWN = 100


class Undoing(Input):
    author: str | None = None
    cycle: Number | None = None
    since: AsOf = None
    until: AsOf = None
    cascade: bool = False


class Pairs(Input):
    pairs: Annotated[list[tuple[str, str]], Field(max_length=1000)]


@dataclass(frozen=True)
class Preview:
    """What a revert would do. `texts` has how the first of the memories that it undoes would change."""

    plan: Reverted
    texts: list[list[WordRun]]


@router.get("/undoing")
def preview_revert(store: WholeStore, asked: Annotated[Undoing, Query()]) -> Preview:
    """Say what a revert would undo."""
    plan = store.revert(**dict(asked), preview=True)
    sides = [(step.before, step.after) for step in plan.undone[:UNDONE_SHOWN]]
    texts = [brief_changes(old.text if old else "", new.text if new else "") for old, new in sides]
    return Preview(reverted(plan, applied=False), texts)


@router.post("/comparisons")
def compare_texts(_: WholeStore, asked: Pairs) -> list[list[WordRun]]:
    """Say what has changed in each pair of texts."""
    return [word_changes(checked_text(old), checked_text(new)) for old, new in asked.pairs]


def brief_changes(old: str, new: str) -> list[WordRun]:
    """The changes as a person reads them: links have no delimiters, and long runs no middle."""
    runs = word_changes(old.replace(EOT, ""), new.replace(EOT, ""))
    return [
        WordRun(kind, _shortened(text, CONTEXT if kind == "kept" else LONGEST_CHANGE)) for kind, text in runs
    ]


def _shortened(text: str, keep: int) -> str:
    """It is cut between words, where there are any."""
    if len(text) <= 3 * keep:
        return text
    return f"{text[:keep].rsplit(' ', 1)[0]}\n[…]\n{text[-keep:].split(' ', 1)[-1]}"
