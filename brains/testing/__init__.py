"""Test your brains without a model, a download or a wait."""

from brains.testing.harness import CycleResult, Harness
from brains.testing.stand_ins import Clock, ScriptedModel, WordEmbedder

__all__ = ["Clock", "CycleResult", "Harness", "ScriptedModel", "WordEmbedder"]
