"""One trial, in a process of its own: `python -m benchmarks.speed.job SETTINGS CONTESTANT/TRIAL`."""

import json
import resource
import shutil
import sys
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

from benchmarks.speed.data import Data

Figures = dict[str, float]

WAIT = 0.2
"""Seconds that a waiting cycle sleeps, as if for a model."""


@dataclass(frozen=True)
class Sizes:
    sentences: int = 20_000
    memories: int = 100_000
    writes: int = 1_000
    texts: int = 1_000
    brains: int = 1_000
    rounds: int = 10
    idle: int = 100_000
    seconds: float = 5.0
    repeats: int = 3


QUICK = Sizes(memories=2_000, writes=100, texts=100, brains=100, rounds=3, idle=2_000, seconds=1.0, repeats=1)


@dataclass
class Job:
    sizes: Sizes
    data_folder: Path
    stores: Path
    contestant: str

    @cached_property
    def data(self) -> Data:
        return Data(self.data_folder)

    def folder(self, store: str) -> Path:
        return self.stores / self.contestant / store

    def empty_folder(self, store: str = "scratch") -> Path:
        shutil.rmtree(self.folder(store), ignore_errors=True)
        self.folder(store).mkdir(parents=True)
        return self.folder(store)

    def command(self, python: str, trial: str) -> list[str]:
        settings = json.dumps([asdict(self.sizes), str(self.data_folder), str(self.stores)])
        return [python, "-m", "benchmarks.speed.job", settings, f"{self.contestant}/{trial}"]


def expect(what: str, found: object, wanted: object) -> None:
    """A trial that did not do its work has no figure."""
    if found != wanted:
        raise RuntimeError(f"{what}: {found}, not {wanted}")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 976.5625
    )


def main(settings: str, name: str) -> None:
    sizes, data_folder, stores = json.loads(settings)
    contestant, trial = name.split("/")
    module = import_module(f"benchmarks.speed.contestants.{contestant.partition('-')[0]}")
    print(json.dumps(module.TRIALS[trial](Job(Sizes(**sizes), Path(data_folder), Path(stores), contestant))))


if __name__ == "__main__":
    main(*sys.argv[1:])
