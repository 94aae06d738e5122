"""`brains run` as a whole process, with the default output and embedder."""

import json
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter

from benchmarks.speed.contestants.brains.store import COMMAND, FILE, count
from benchmarks.speed.job import Figures, Job, expect
from ltm import LTM

RELAY = """
import json
from pathlib import Path

from brains import Brain

BRAINS, TEXTS = json.loads(Path(__file__).with_name("texts.json").read_text())


class Relay(Brain):
    async def think(self, cycle):
        number = int(cycle.message.text)
        await cycle.memory.create(f"{cycle.address}:N{number}", TEXTS[number])
        if (onward := number + BRAINS) < len(TEXTS):
            await cycle.send(f"Ring:Relay{(onward + onward // BRAINS) % BRAINS + 1}", str(onward))
        else:
            await cycle.say("Done.")
"""
"""The brain of the `cycles` row, as a user's file."""


def write_team(job: Job, location: str) -> Path:
    folder, brains = job.empty_folder(), job.sizes.brains
    texts = [note.text for note in job.data.notes(0, brains * job.sizes.rounds)]
    team = {
        "store": location,
        "agents": {"Ring": {"brains": {"Relay": {"class": "relay.py:Relay", "replicas": brains}}}},
        "input": [{"to": f"Ring:Relay{number + 1}", "text": str(number)} for number in range(brains)],
    }
    (folder / "relay.py").write_text(RELAY)
    (folder / "texts.json").write_text(json.dumps([brains, texts]))
    (folder / "team.yaml").write_text(json.dumps(team))
    return folder / "team.yaml"


def run(team: Path, workers: int) -> None:
    with ExitStack() as stack:
        outputs = [stack.enter_context(team.with_name(f"{n}.log").open("w")) for n in range(workers)]
        processes = [subprocess.Popen([COMMAND, "run", team], stdout=output) for output in outputs]
        expect("statuses", [process.wait() for process in processes], [0] * workers)


def whole_process(job: Job, location: str) -> Figures:
    """The command does not wait for the last texts to be embedded, so a second figure counts those."""
    team, cycles = write_team(job, location), job.sizes.brains * job.sizes.rounds
    started = perf_counter()
    run(team, 1)
    seconds = perf_counter() - started
    with LTM(location) as store:
        left = sum(each.search("done", mode="keyword").pending for each in (store, store.timeline))
        expect("problems, memories", (store.verify(), count(store)), ([], cycles))
    return {"rate": cycles / seconds, "left": left}


def on_sqlite(job: Job) -> Figures:
    return whole_process(job, str(job.folder("scratch").resolve() / FILE))


TRIALS: dict[str, Callable[[Job], Figures]] = {"command": on_sqlite}
