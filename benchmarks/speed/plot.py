"""A panel for each comparison with a peer: `python -m benchmarks.speed.plot RESULTS IMAGE`."""

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.speed.report import number
from benchmarks.speed.results import Results
from benchmarks.speed.rows import name_of

OURS, THEIRS = "#2a6fb0", "#b4b8bd"


def plot(results: Results, image: Path) -> None:
    lines = [line for line in results.lines() if any(not r.startswith("brains/") for r in line.rivals)]
    heights = [len(results.figures(line)) + 0.5 for line in lines]
    figure = Figure(figsize=(8, 0.2 * sum(heights) + 0.4 * len(lines)), layout="constrained")
    for axes, line in zip(
        figure.subplots(len(lines), squeeze=False, height_ratios=heights)[:, 0], lines, strict=True
    ):
        figures = results.figures(line)
        colours = [OURS] + [THEIRS] * (len(figures) - 1)
        bars = axes.barh(list(map(name_of, figures)), list(figures.values()), color=colours)
        axes.bar_label(bars, list(map(number, figures.values())), padding=3)
        better = "more" if line.more_is_better else "less"
        axes.set_title(f"{line.title.replace('`', '')} ({better} is better)", loc="left", fontweight="bold")
        axes.set(xticks=[], xmargin=0.1, frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    image.parent.mkdir(exist_ok=True)
    figure.savefig(image, metadata={"Date": None})


if __name__ == "__main__":
    matplotlib.rcParams.update({"font.size": 9, "axes.titlesize": 9, "svg.hashsalt": "brains"})
    plot(Results.read(Path(sys.argv[1])), Path(sys.argv[2]))
