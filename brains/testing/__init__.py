"""Test your brains without a model, a download or a wait."""

from brains.testing.harness import CycleResult, Harness
from brains.testing.stand_ins import Clock, ScriptedModel, WordEmbedder

__all__ = ["Clock", "CycleResult", "Harness", "ScriptedModel", "WordEmbedder"]

ScriptedModel.__module__ = __name__  # Recorded requests know their model by this, and a replay compares it.
