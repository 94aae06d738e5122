"""Narrow questions about facts, which a small model can answer as well as a large one."""

from brains.facts.compare import CANDIDATES, Match, find_match
from brains.facts.extract import Fact, extract_facts
from brains.facts.question import Ask

__all__ = ["CANDIDATES", "Ask", "Fact", "Match", "extract_facts", "find_match"]
