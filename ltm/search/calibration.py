"""What an embedder's cosines are worth. Each model has a range of its own, and reads only some languages."""

from typing import NamedTuple

import numpy as np

from ltm.search.embedders import Floats

PROBES = [
    (
        "When does my train leave?",
        "Departure is at nine, from platform four.",
        "Когда отправляется мой поезд?",
    ),
    ("best soil for tomatoes", "Vegetables thrive in rich, well-drained earth.", "种西红柿最好的土壤"),
    ("Who won the game?", "Our team beat them by two goals.", "من فاز بالمباراة؟"),
    ("fix the login bug", "Users cannot sign in with their passwords.", "den Fehler beim Anmelden beheben"),
]
"""Queries, each with a text that answers it and with a translation. They have nothing else in common."""

LEAST_TRUST = 1e-4
"""Enough to put in order what words cannot tell apart."""

_NOISE = 0.1
_DEFAULT_GAP = 0.45
"""By how much the default model puts the probes' own answers above the others."""
_TRANSLATES = 0.4
_READS, _CANNOT_READ = 0.05, 0.3


class Calibration(NamedTuple):
    """`baseline` is the cosine of unrelated texts: 0 for the default model, and about 0.7 for E5."""

    baseline: float = 0.0
    scale: float = 1.0
    multilingual: bool = False

    def closeness(self, cosines: Floats) -> Floats:
        """Cosines as the default model would give them."""
        return (cosines - np.float32(self.baseline)) * np.float32(self.scale)

    def trust(self, query: Floats, nonsense: Floats) -> float:
        """From 1 down to almost 0, the less that the model can tell a query from its `garbled` forms."""
        likeness = self.closeness(nonsense @ query).max()
        return float(np.interp(likeness, [_READS, _CANNOT_READ], [1, LEAST_TRUST]))


def calibrated(queries: Floats, answers: Floats, translations: Floats) -> Calibration:
    """From a model's vectors of the `PROBES`. One that puts unrelated texts near 0 is taken as it is."""
    related, baseline = _own_and_others(queries @ answers.T)
    translated, untranslated = _own_and_others(queries @ translations.T)
    if baseline < _NOISE:
        baseline, scale = 0.0, 1.0
    else:  # The bound is for a model that sees next to nothing in the answers.
        scale = _DEFAULT_GAP / max(related - baseline, (1 - baseline) / 4, 1e-3)
    return Calibration(baseline, scale, (translated - untranslated) * scale > _TRANSLATES)


def garbled(query: str) -> list[str]:
    """Nonsense in the query's own script, made by moving each letter along the alphabet."""

    def moved(letter: str, by: int) -> str:
        return other if letter.isalpha() and (other := chr(ord(letter) + by)).isalpha() else letter

    return ["".join(moved(letter, by) for letter in query) for by in (1, -1)]


def _own_and_others(cosines: Floats) -> tuple[float, float]:
    own = np.eye(len(cosines), dtype=bool)
    return float(cosines[own].mean()), float(cosines[~own].mean())
