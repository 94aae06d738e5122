"""How long does a chat turn take on the local model, with what the compactor learns from it?

    python -m benchmarks.local.chat [--model NAME]

A person says five model-written things to configs/companion.yaml, in a new store. A turn ends when the reply
is given and the compactor rests. CPU time is that of this process and the model's. On a busy machine, set
OMP_NUM_THREADS=1 and read that.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import trio

from benchmarks.warm import WarmModel
from brains.models.base import OnText, Reply, Request, Usage
from runtime import Swarm

CONFIG = Path(__file__).parents[2] / "configs" / "companion.yaml"
TURNS = [
    "Hello! I live in Ghent, and I teach chemistry.",
    "My sister Noor is coming to visit on Friday.",
    "I have a dog called Biscuit.",
    "Change of plan: Noor is now coming on Sunday.",
    "When is my sister coming?",
]


class CountingModel(WarmModel):
    def __init__(self, options: WarmModel.Options) -> None:
        super().__init__(options)
        self.usages: list[Usage] = []

    async def request(self, request: Request, on_text: OnText) -> Reply:
        reply = await super().request(request, on_text)
        self.usages.append(reply.usage)
        return reply


def cpu_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


@contextmanager
def timed(name: str, model: CountingModel) -> Iterator[None]:
    model.usages.clear()
    start, cpu = time.perf_counter(), cpu_seconds()
    yield
    read = sum(usage.input_tokens - usage.cached_tokens for usage in model.usages)
    written = sum(usage.output_tokens for usage in model.usages)
    print(
        f"{name}: {time.perf_counter() - start:.1f} s, {cpu_seconds() - cpu:.1f} s of CPU, "
        f"{len(model.usages)} requests, {read} tokens read, {written} written",
        flush=True,
    )


async def measure(model: CountingModel) -> None:
    with timed("loading", model):
        await model.open()
    with (
        TemporaryDirectory() as folder,
        Swarm.from_yaml(CONFIG, store=Path(folder, "chat.db"), models={"default": model}) as swarm,
    ):
        for number, text in enumerate(TURNS, 1):
            with timed(f"turn {number}", model):
                swarm.send("Companion:Chat", text, thread="chat", speaker="Mira")
                summary = await swarm.run()
            if not summary.ok:
                raise SystemExit(f"The run failed: {summary}")
            print("  replied:", *(block.text for block in summary.said))
        print("learned:", *(memory.text for memory in swarm.store.list()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default=WarmModel.Options().model)
    trio.run(measure, CountingModel(WarmModel.Options(model=parser.parse_args().model)))


if __name__ == "__main__":
    main()
