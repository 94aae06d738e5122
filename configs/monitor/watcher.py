"""Two readings for ROM, and a brain that holds any reading to its limit."""

import os
import shutil
from pathlib import Path

from pydantic import Field

from brains import Brain, Cycle
from ltm import NotFound


def disk_percent() -> float:
    usage = shutil.disk_usage(Path(__file__).parent)
    return round(100 * usage.used / usage.total, 1)


def load() -> float:
    """The last minute's load, for each core."""
    return round(os.getloadavg()[0] / (os.cpu_count() or 1), 2)


class Watcher(Brain):
    """Writes and speaks only when a state changes, so a memory's history is the log of its incidents."""

    class Options(Brain.Options):
        margin: float = Field(default=0.0, ge=0, lt=1)
        """How far below its limit, as a share of it, a high reading must fall to count as ok again."""

    async def think(self, cycle: Cycle) -> None:
        for line in cycle.rom["limits"].splitlines():
            if words := line.partition("#")[0].split():
                await self._watch(cycle, words[0], " ".join(words[1:]))

    async def _watch(self, cycle: Cycle, name: str, limit: str) -> None:
        try:
            before = (await cycle.memory.get(name)).meta["state"]
        except NotFound:
            before = None
        state, detail = self._judge(cycle, name, limit, before)
        if state != before:
            write = cycle.memory.create if before is None else cycle.memory.update
            memory = await write(name, f"{name} is {state}: {detail}.", meta={"state": state})
            await cycle.say(memory.text)

    def _judge(self, cycle: Cycle, name: str, limit: str, before: str | None) -> tuple[str, str]:
        if name not in cycle.rom or name in cycle.rom.stale:
            return "unknown", "ROM has no fresh reading"
        try:
            reading, most = float(cycle.rom[name]), float(limit)
        except ValueError:
            return "unknown", "its reading or its limit is not a number"
        slack = self.options.margin * abs(most) if before == "high" else 0
        return "high" if reading > most - slack else "ok", f"{reading:g}, with a limit of {most:g}"
