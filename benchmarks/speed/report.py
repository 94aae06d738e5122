"""The table, for the terminal and for docs/benchmarks.md."""

import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.speed.results import Results
from benchmarks.speed.rows import OWN_RIVALS, Line, name_of

START, END = "<!-- figures -->", "<!-- /figures -->"
_VERSIONS = (
    "import sys, importlib.metadata as m; print(*(f'{p} {m.version(p)}' for p in sys.argv[1:]), sep=', ')"
)


def table(results: Results, only: list[str] | None = None) -> str:
    cells = [["work", "Brains", "beside", "times as good", "must reach", "goal"]]
    cells += [_cells(results, line) for line in results.lines(only)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    widths[2] = min(widths[2], 50)
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def publish(results: Results, page: Path) -> None:
    runs = sorted(set(results.runs.values()))
    when = (
        f"in one run on {runs[0][:10]}"
        if len(runs) == 1
        else f"in {len(runs)} runs, the last on {runs[-1][:10]}"
    )
    figures = (
        f"{table(results)}\n\n![Brains beside its peers](images/benchmarks.svg)\n\n"
        f"Measured {when}, with sentences from {results.data}, on {results.machine}."
    )
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    page.write_text(f"{before}{START}\n{figures}\n{END}{rest.partition(END)[2]}", encoding="utf-8")


def machine(packages: dict[str, list[str]]) -> str:
    """The hardware, and the versions of the packages that each Python has."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = [
        subprocess.check_output([python, "-c", _VERSIONS, *names], text=True).strip()
        for python, names in packages.items()
    ]
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()} with {gigabytes:.0f} GB, "
        f"{platform.system()} and Python {platform.python_version()}: {', '.join(versions)}"
    )


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _cells(results: Results, line: Line) -> list[str]:
    (_, ours), *theirs = results.figures(line).items()
    ratio, beside = results.ratio(line), []
    for trial, figure in theirs:
        wins = (figure > ours if line.more_is_better else figure < ours) and trial not in OWN_RIVALS
        text = f"{OWN_RIVALS.get(trial) or name_of(trial)}: {number(figure)}"
        beside.append(f"**{text}**" if wins else text)
    return [
        line.title,
        number(ours),
        "; ".join(beside),
        "" if ratio is None else f"{ratio:.2f}",
        *(_verdict(results, line, target) for target in (line.must, line.goal)),
    ]


def _verdict(results: Results, line: Line, target: float | None) -> str:
    if target is None:
        return ""
    bound = f"{target:g}×" if line.rivals else f"{'≥' if line.more_is_better else '≤'} {target:g}"
    return f"{bound}: " + {True: "yes", False: "**no**", None: "not measured"}[results.holds(line, target)]
