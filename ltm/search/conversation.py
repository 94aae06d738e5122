"""Ranking turns by what surrounds them."""

from typing import NamedTuple

from ltm.search.index import Evidence, Query
from ltm.search.ranking import Matches, Parts


class Turn(NamedTuple):
    id: int
    thread: str
    speaker: str
    at: int
    text: str


def weigh(turns: list[Turn], matches: Matches, evidence: Evidence, query: Query) -> Parts:
    return matches.parts
