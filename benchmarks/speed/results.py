"""The saved figures of every trial, and what they come to for one line of the table."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Self

from benchmarks.speed.job import Figures, Sizes
from benchmarks.speed.rows import Line, rows


@dataclass
class Results:
    """`trials` has the figures of each repeat, and `runs` says when the run that measured them began."""

    sizes: Sizes
    data: str
    machine: str = ""
    trials: dict[str, list[Figures]] = field(default_factory=dict)
    runs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> Self:
        saved = json.loads(file.read_text(encoding="utf-8"))
        return cls(**saved | {"sizes": Sizes(**saved["sizes"])})

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    def lines(self, only: list[str] | None = None) -> Iterator[Line]:
        """Those for which we have a figure."""
        for row, lines in rows(self.sizes).items():
            if not only or row in only:
                yield from (line for line in lines if line.trials[0] in self.trials)

    def figures(self, line: Line) -> dict[str, float]:
        """The median for each of the line's trials that has run, ours first."""
        ran = [trial for trial in line.trials if trial in self.trials]
        return {trial: median(repeat[line.figure] for repeat in self.trials[trial]) for trial in ran}

    def ratio(self, line: Line) -> float | None:
        """How many times better we are than the best rival."""
        figures = self.figures(line)
        if not line.rivals or not figures.keys() >= set(line.rivals):
            return None
        ours, theirs = figures[line.trials[0]], [figures[rival] for rival in line.rivals]
        return ours / max(theirs) if line.more_is_better else min(theirs) / ours

    def holds(self, line: Line, target: float) -> bool | None:
        """None if a rival has not run."""
        if line.rivals:
            ratio = self.ratio(line)
            return None if ratio is None else ratio >= target
        ours = self.figures(line)[line.trials[0]]
        return ours >= target if line.more_is_better else ours <= target
