"""Our engine beside llama.cpp, on the same model and the same tokens.

    python -m benchmarks.local.engines [--peer PYTHON GGUF] [--threads N] [--rounds N] [--accuracy]

PYTHON has llama-cpp-python, and GGUF is the model as llama.cpp's `convert_hf_to_gguf.py` writes it. The
engines take turns, and each figure is the median of the rounds. On a busy machine, use `--threads 1` and
read the figures by CPU time.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from tokenizers import Tokenizer

from brains.models.local.download import fetch
from brains.models.local.model import DEFAULT_MODEL

TEXT = Path(__file__).parents[2] / "docs" / "architecture.md"
PROMPT, REPLY, SCORED = 256, 24, 768  # Tokens.


class Contestant:
    def __init__(self, python: str, kind: str, model: str, threads: int) -> None:
        self.kind = kind
        command = [python, "-P", str(Path(__file__).with_name("contestant.py")), kind, model, str(threads)]
        env = os.environ | {"OMP_NUM_THREADS": str(threads), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        if kind == "brains":
            env["GOMP_SPINCOUNT"] = "10000"  # As the provider starts it.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        self.load = self._answer()

    def ask(self, **job: Any) -> Any:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        self._process.stdin.flush()
        return self._answer()

    def gigabytes(self) -> float:
        return psutil.Process(self._process.pid).memory_info().rss / 1e9

    def close(self) -> None:
        self._process.communicate()

    def _answer(self) -> Any:
        assert self._process.stdout
        return json.loads(self._process.stdout.readline() or sys.exit(f"{self.kind} failed."))


def race(contestants: list[Contestant], tokens: list[int], rounds: int) -> None:
    job = {"job": "speed", "prompt": tokens[:PROMPT], "reply": tokens[PROMPT : PROMPT + REPLY]}
    times = [[contestant.ask(**job) for contestant in contestants] for _ in range(rounds)]
    for contestant, own in zip(contestants, zip(*times, strict=True), strict=True):
        for clock, name in enumerate(["the clock", "CPU time"]):
            prompt, reply = (median(one[part][clock] for one in own) for part in ("prompt", "reply"))
            print(
                f"{contestant.kind}, by {name}: {PROMPT / prompt:.1f} prompt and {REPLY / reply:.1f} reply "
                f"tokens a second, loaded in {contestant.load[clock]:.1f} s, {contestant.gigabytes():.1f} GB",
                flush=True,
            )


def score(contestant: Contestant, tokens: list[int]) -> Any:
    """Its last job, after which it frees its memory."""
    result = contestant.ask(job="accuracy", tokens=tokens[:SCORED])
    contestant.close()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--peer", nargs=2, metavar=("PYTHON", "GGUF"))
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--accuracy", action="store_true", help="also compare each engine with float32")
    arguments = parser.parse_args()
    folder = fetch(arguments.model)
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT.read_text("utf-8")).ids

    contestants = [Contestant(sys.executable, "brains", str(folder), arguments.threads)]
    if arguments.peer:
        contestants.append(Contestant(arguments.peer[0], "llama.cpp", arguments.peer[1], arguments.threads))
    race(contestants, tokens, arguments.rounds)
    if arguments.accuracy:
        results = {contestant.kind: score(contestant, tokens) for contestant in contestants}
        exact = score(Contestant(sys.executable, "float32", str(folder), arguments.threads), tokens)
        for kind, result in (results | {"float32": exact}).items():
            same = sum(a == b for a, b in zip(result["choices"], exact["choices"], strict=True))
            print(f"{kind}: perplexity {result['perplexity']:.2f}, float32's choice at {same} of {SCORED}")


if __name__ == "__main__":
    main()
