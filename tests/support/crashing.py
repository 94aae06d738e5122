"""A swarm of eight counting and forwarding brains, run as real processes and killed in the middle of work.

Each message passes through Link1 (an LLMBrain) to Link8, and every link adds one to a shared count.
"""

import json
import multiprocessing
import random
import sys
import time
from collections import Counter
from pathlib import Path

import trio

from brains import Brain, tool
from brains.testing import WordEmbedder
from ltm import LTM
from ltm.execution import cycles, inbox
from ltm.store import database_of
from ltm.timeline import blocks
from runtime import Swarm
from tests.support.model_server import Call, ModelServer

# A run is forked with its imports done, so that its life is spent on work.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [__name__, "tests.support.programs", "openai", "httpx2", "httpcore2", "anyio._backends._trio"]
)

COUNT = "Ops:Shared:Count"
LINKS = 8


@tool
async def count(cycle) -> str:
    """Add one to the count."""
    return (await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))).text


class Link(Brain):
    """Counts, asks the model and keeps a tally of its own, all at once, and then forwards."""

    async def think(self, cycle):
        async def tally():
            await cycle.scratch.set("handled", await cycle.scratch.get("handled", 0) + 1)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.memory.modify, COUNT, lambda n: str(int(n) + 1))
            nursery.start_soon(tally)
            text = await cycle.ask(f"{cycle.address} repeats")
        await cycle.say(text)


class Chain:
    """The swarm's config and store, and the model server that watches for requests made twice."""

    def __init__(self, folder, location):
        self.store = LTM(location, embedder=WordEmbedder())
        self.db = database_of(self.store)
        self.sent = 0
        self.repeated = []
        self.server = ModelServer(self._answer)
        self.config = Path(folder, "chain.yaml")
        self.config.write_text(json.dumps(_config(location, self.server.openai_url)))
        self._committed = set()

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *error):
        self.server.__exit__(*error)
        self.store.close()

    def feed(self, backlog):
        """Send messages, until this many have yet to come out at the far end."""
        while self.sent - self._value("SELECT count(*) FROM cycles WHERE brain = 'Ops:Link8'") < backlog:
            self.sent += 1
            self.db.write(lambda tx: inbox.post(tx, "Ops:Link1", f"m{self.sent}"))

    def start(self):
        process = PROCESSES.Process(target=_run, args=(self.config,))
        process.start()
        return process

    def kill_at_work(self, chance: random.Random):
        """Start a run and kill it soon after a reply commits. Returns how many cycles that cut off."""
        replies = "SELECT MAX(id) FROM blocks WHERE kind = 'cognition'"
        before, process = self._value(replies), self.start()
        try:
            while self._value(replies) == before:
                assert process.is_alive()
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.1))
        finally:
            process.kill()
            process.join()
        self._note_committed()
        return len(self.db.read(cycles.holders))

    def finish(self, processes=1):
        """Run to the end, in this many processes at once, and return their exit statuses."""
        started = [self.start() for _ in range(processes)]
        for process in started:
            process.join()
        return [process.exitcode for process in started]

    def faults(self):
        """Every way in which the store differs from each message having been handled once by each link."""
        links, texts = range(1, LINKS + 1), [f"m{n}" for n in range(1, self.sent + 1)]
        once = Counter((f"Ops:Link{link}", text, "done") for link in links for text in texts)
        handled = "SELECT c.brain, b.text, c.state FROM cycles c JOIN blocks b ON b.id = c.message"
        said = "SELECT speaker, text, 'done' FROM blocks WHERE recipient = 'user'"
        tallies = self.db.read(lambda tx: tx.column("SELECT value FROM scratch"))
        checks = {
            "the count is wrong": self.store.get(COUNT).text != str(LINKS * self.sent),
            "a message was not handled once": Counter(self.db.read(lambda tx: tx.rows(handled))) != once,
            "a reply was not said once": Counter(self.db.read(lambda tx: tx.rows(said))) != once,
            "a tally is wrong": tallies != [str(self.sent)] * (LINKS // 2),
            "a request whose reply was committed came again": self.repeated,
        }
        return [fault for fault, found in checks.items() if found]

    def _answer(self, body):
        messages = body["messages"]
        if "# Your task\nSummarise" in messages[-1]["content"]:
            return "They counted."
        brain = messages[0]["content"].split("You are ")[1].split(",")[0]
        asked = [message for message in messages if message["role"] == "user"][-1]["content"]
        text = asked.split("# Message from")[-1].split("> ")[1].split()[0]
        calling = "tools" in body and messages[-1]["role"] != "tool"
        if (brain, text, calling) in self._committed:
            self.repeated.append((brain, text, calling))
        return Call("count") if calling else text

    def _note_committed(self):
        def replies(tx):
            found = blocks.select(tx, "b.kind = 'cognition'")
            messages = dict(tx.rows("SELECT c.id, b.text FROM cycles c JOIN blocks b ON b.id = c.message"))
            return {(block.speaker, messages[block.cycle], not block.text) for block in found}

        self._committed = self.db.read(replies)

    def _value(self, sql):
        return self.db.read(lambda tx: tx.value(sql))


def _run(config):
    summary = trio.run(Swarm.from_yaml(config, embedder=WordEmbedder()).run)
    sys.exit(None if summary.ok else f"{summary.dead} {summary.stopped}")


def _config(location, url):
    def link(number):
        kind = {"tools": ["count"]} if number % 2 else {"class": f"{__name__}:Link"}
        route = {"route": f"Ops:Link{number + 1}"} if number < LINKS else {}
        return kind | route | {"compactor": "off", "recall": {"tokens": 0}, "window": 100}

    return {
        "store": location,
        "models": {"default": {"provider": "openai", "model": "m", "base_url": url}},
        "tools": {"count": {"python": f"{__name__}:count"}},
        "agents": {"Ops": {"brains": {f"Link{n}": link(n) for n in range(1, LINKS + 1)}}},
        "memories": {COUNT: "0"},
    }
