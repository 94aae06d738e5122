"""Random `think` programs, cut off at random steps, and a check that each had its effects once.

A program is a tree of tuples. Every effect has a name of its own. The program ends by saying all that its
steps returned, in the order in which they did, so a replay that went otherwise would be found out.
"""

import json
import os
import random
import signal
import sys
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import trio

from brains import Brain, ToolError
from brains.durable import waiting
from brains.models import Model, Reply, Request, Turn
from brains.testing import WordEmbedder
from ltm import Conflict, NotFound
from ltm.store import database_of
from runtime import Swarm
from tests.support.crashing import PROCESSES

COUNT = "Ops:Shared:Count"
LEAVES = ["create", "create", "count", "count", "say", "caught", "model", "request", "nap"]
LEAVES += ["sleep", "question", "call", "approval", "consult"]
BRANCHES = ["sequence", "nursery", "nursery", "semaphore", "queue", "timeout", "race", "cleanup"]
HANG = 120


def program(seed):
    chance, names = random.Random(seed), count()

    def node(depth):
        name = f"n{next(names)}"
        if depth == 0 or (depth < 3 and chance.random() < 0.3):
            return (chance.choice(LEAVES), name)
        return (chance.choice(BRANCHES), name, *(node(depth - 1) for _ in range(chance.randint(2, 3))))

    return node(3)


class Echo(Model):
    async def request(self, request, on_text):
        await trio.sleep(1000 if request.turns[0].text == "never" else random.random() / 500)
        return Reply(f"{request.turns[0].text} {random.random()}")


class Helper(Brain):
    async def think(self, cycle):
        if cycle.message.thread == "consulting":
            await cycle.ask_person(cycle.message.text)
        await cycle.reply(f"{cycle.message.text} {cycle.id}")


def pay(name: str, ledger: str) -> str:
    """An effect outside the store."""
    with Path(ledger).open("a") as file:
        file.write(f"{name}\n")
    return name


class Interpreter:
    """`done` lists the effects that the program believes it had, and `log` what its steps returned.

    A call that was cut off is `unsure`: it may have had its effect once, or not at all.
    """

    def __init__(self, cycle, cut, ledger):
        self.cycle, self.cut, self.ledger = cycle, cut, ledger
        self.log, self.done, self.unsure = [], [], []

    async def run(self, node):
        kind, name, *children = node
        await getattr(self, kind)(name, *children)
        if not children:
            await self.cut()

    def note(self, name, result, effect=None):
        self.log.append([name, result])
        self.done += [effect] if effect else []

    async def create(self, name):
        self.note(name, str((await self.cycle.memory.create(name, name, rename=True)).id), name)

    async def count(self, name):
        self.note(name, (await self.cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))).text, "count")

    async def say(self, name):
        self.note(name, (await self.cycle.say(name)).id, name)

    async def caught(self, name):
        try:
            await self.cycle.memory.get(name)
        except NotFound:
            await self.create(name)
        else:
            raise AssertionError(f"{name} was found")

    async def model(self, name):
        self.note(name, (await self.cycle.model.request(Request((Turn("user", name),)))).text)

    async def request(self, name):
        self.note(name, (await self.cycle.request("Helper", name)).text, name)

    async def consult(self, name):
        self.note(name, (await self.cycle.request("Helper", name, thread="consulting")).text, name)

    async def sleep(self, name):
        self.note(name, await self.cycle.sleep(0.02))

    async def question(self, name):
        self.note(name, await self.cycle.ask_person(name))

    async def call(self, name, tool="pay"):
        try:
            self.note(name, await self.cycle.call(tool, name=name, ledger=self.ledger), name)
        except ToolError as error:
            self.note(name, str(error))
            self.unsure += [name] * ("interrupted" in str(error))

    async def approval(self, name):
        await self.call(name, "guarded")

    async def nap(self, name):
        """It ends in a step, since the order in which tasks wake from a sleep is chance."""
        await trio.sleep(random.random() / 200)
        await self.create(name)

    async def sequence(self, name, *children):
        for child in children:
            await self.run(child)

    async def nursery(self, name, body, *children):
        async with trio.open_nursery() as nursery:
            for child in children:
                nursery.start_soon(self.run, child)
            await self.run(body)

    async def semaphore(self, name, *children):
        limit = trio.Semaphore(len(children) - 1)

        async def bounded(child):
            async with limit:
                await self.run(child)

        async with trio.open_nursery() as nursery:
            for child in children:
                nursery.start_soon(bounded, child)

    async def queue(self, name, *children):
        jobs = list(children)

        async def work():
            while jobs:
                await self.run(jobs.pop())

        async with trio.open_nursery() as nursery:
            nursery.start_soon(work)
            nursery.start_soon(work)

    async def timeout(self, name, *children):
        """One time-out falls among identical steps, and one in a slow step."""
        with trio.move_on_after(0.01):
            while True:
                await self.count(name)
        await self.sequence(name, *children)
        with trio.move_on_after(0.01):
            await self.model("never")

    async def race(self, name, *children):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.model, "never")
            await self.sequence(name, *children)
            nursery.cancel_scope.cancel()

    async def cleanup(self, name, *children):
        try:
            await self.sequence(name, *children)
        finally:
            with trio.CancelScope(shield=True):
                await self.cycle.memory.create(name, name, rename=True)
        self.done.append(name)


def swarm_for(seed, location, ledger, cut):
    class Program(Brain):
        async def think(self, cycle):
            interpreter = Interpreter(cycle, cut, ledger)
            await interpreter.run(program(seed))
            await cycle.say(json.dumps([interpreter.log, interpreter.done, interpreter.unsure]))
            await cut(last=True)

    brains = {"Program": {"class": Program}, "Helper": {"class": Helper, "replicas": 2}}
    config = {
        "agents": {"Ops": {"brains": brains}},
        "tools": {"pay": {"python": pay}, "guarded": {"python": pay, "approve": True}},
        "memories": {COUNT: "0"},
        "input": [{"to": "Ops:Program", "text": "go"}],
        "durability": "relaxed",
        "limits": {"retries": 20, "backoff": 0, "cycle": {"requests": None}},
    }
    models = {"default": Echo()}
    return Swarm.from_dict(config, store=location, models=models, embedder=WordEmbedder())


def life(seed, location, ledger, cuts):
    """One process. `cuts` says after how many steps of an attempt, or at its end, each cut comes, and how."""
    steps, stopped = 0, False

    async def cut(last=False):
        nonlocal steps, stopped
        steps += 1
        if not cuts or (steps < cuts[0][0] and not last):
            return
        steps, (_, how) = 0, cuts.pop(0)
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "error":
            raise OSError("A passing fault.")
        stopped = True
        swarm.stop()
        swarm.stop()
        if last:
            await trio.sleep_forever()

    async def decide():
        while True:
            await trio.sleep(random.random() / 20)
            for item in swarm.pending():
                with suppress(Conflict):  # It was withdrawn just now.
                    if item.kind == "question":
                        swarm.answer(item.id, str(random.random()))
                    else:
                        random.choice([swarm.approve, swarm.deny])(item.id)

    async def run():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(decide)
            while (summary := await swarm.run()).ok and (summary.parked or summary.waiting) and not stopped:
                await trio.sleep(0.02)
            nursery.cancel_scope.cancel()
        return summary

    waiting.POLL = 0.02
    with swarm_for(seed, location, ledger, cut) as swarm:
        summary = trio.run(run)
    sys.exit(None if summary.ok else f"{summary.dead} {summary.stopped}")


def lives(seed):
    """Each process meets some errors, and then a kill or a stop. The last is left alone."""
    chance = random.Random(f"cuts {seed}")

    def cut(how):
        return chance.randint(1, 12), how

    for _ in range(chance.randint(1, 3)):
        yield [*(cut("error") for _ in range(chance.randint(0, 2))), cut(chance.choice(["kill", "stop"]))]
    yield []


def faults(seed, location, folder):
    ledger = Path(folder, "ledger.txt")
    ledger.touch()
    for cuts in lives(seed):
        process = PROCESSES.Process(target=life, args=(seed, location, str(ledger), cuts))
        process.start()
        process.join(HANG)
        if process.exitcode not in (0, -signal.SIGKILL):
            process.kill()
            return ["it hung" if process.exitcode is None else "it failed"]
    with swarm_for(seed, location, None, None) as swarm:
        sql = "SELECT text FROM blocks WHERE speaker = 'Ops:Program' AND thread IS NOT NULL ORDER BY id"
        *turns, report = database_of(swarm.store).read(lambda tx: tx.column(sql)) or ["nothing"]
        made = [memory.text for memory in swarm.store.list(brain="Program")]
        had = Counter([*turns, *made, *ledger.read_text().split()]) + Counter(
            count=int(swarm.store.get(COUNT).text)
        )
    with suppress(ValueError):
        _, done, unsure = json.loads(report)
        believed = Counter(done) + (Counter(unsure) & had)
        return [f"{name}: {had[name]}, not {believed[name]}" for name in (had - believed) + (believed - had)]
    return ["it did not finish"]
