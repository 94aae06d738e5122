"""Search over memories and turns, by their words and by their meaning.

Writes know nothing of it. The `indexer` follows them, cutting texts into `passages`, and an `index` of
the back end's own finds candidates among those. The ranking is the same on every back end.
"""

from ltm.search.choice import EmbeddingModel
from ltm.search.embedders import Embedder
from ltm.search.engine import WAIT, Engine

__all__ = ["WAIT", "Embedder", "EmbeddingModel", "Engine"]
