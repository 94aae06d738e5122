"""Measure Brains beside LangGraph, Chroma and mem0. Run it as `make bench ARGS="..."`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.speed import report
from benchmarks.speed.job import QUICK, Sizes
from benchmarks.speed.results import Results
from benchmarks.speed.rows import rows
from benchmarks.speed.runner import PEERS_PYTHON, Runner

BUILD = Path("build/bench")
PACKAGES = {
    sys.executable: ["brains-runtime", "apsw", "faiss-cpu", "onnxruntime", "sentence-transformers"],
    PEERS_PYTHON: [
        "langgraph",
        "langgraph-checkpoint-sqlite",
        "langchain-openai",
        "chromadb",
        "mem0ai",
        "dbos",
    ],
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", choices=list(rows(QUICK)), help="run these rows")
    add("--ours-only", action="store_true", help="compare with the peers' saved figures")
    add("--quick", action="store_true", help="small sizes, to try the harness")
    add("--reuse-stores", action="store_true", help="search the stores that an earlier run built")
    add("--sentences", type=Path, metavar="FOLDER", help="LoCoMo's JSON files, in place of docstrings")
    add("--report", action="store_true", help="measure nothing, and write the saved figures to the docs")
    options = parser.parse_args()
    if options.report and options.quick:
        parser.error("The figures of --quick do not go in the docs. Leave out one of the two.")
    return options


def measure(options: argparse.Namespace, results: Results, folder: Path) -> list[str]:
    """Returns the trials that failed."""
    data = BUILD / "data" / folder.name.removesuffix("-quick") / str(results.sizes.sentences)
    if not (data / "vectors.npy").exists():
        arguments = [data, results.sizes.sentences, *filter(None, [options.sentences])]
        if subprocess.call([sys.executable, "-m", "benchmarks.speed.sentences", *map(str, arguments)]):
            sys.exit(1)
    if not options.reuse_stores:
        shutil.rmtree(folder / "stores" / ("brains" if options.ours_only else ""), ignore_errors=True)
    folder.mkdir(exist_ok=True)
    results.machine = report.machine(PACKAGES)
    runner = Runner(results, folder, data)
    for row, lines in rows(results.sizes).items():
        if not options.only or row in options.only:
            trials = [trial for line in lines for trial in line.trials]
            runner.run([trial for trial in trials if trial.startswith("brains/") or not options.ours_only])
    return runner.failed


def main() -> None:
    options = parse()
    source = options.sentences.resolve().name if options.sentences else "docstrings"
    folder = BUILD / (f"{source}-quick" if options.quick else source)
    file, whole = folder / "results.json", not (options.only or options.ours_only or options.report)
    results = Results(QUICK if options.quick else Sizes(), source)
    if not whole and file.exists() and (saved := Results.read(file)).sizes == results.sizes:
        results = saved
    if options.report and not results.trials:
        sys.exit(f"{file} has no figures. Run `make bench` first.")
    failed = [] if options.report else measure(options, results, folder)
    print(report.table(results, options.only))
    if failed:
        sys.exit(f"These trials failed: {', '.join(failed)}.")
    if options.report or (whole and not options.quick):
        image = "docs/images/benchmarks.svg"
        subprocess.check_call([PEERS_PYTHON, "-m", "benchmarks.speed.plot", file, image])
        report.publish(results, Path("docs/benchmarks.md"))


if __name__ == "__main__":
    main()
