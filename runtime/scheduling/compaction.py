"""Running each agent's compactor while it has something to read."""

from collections.abc import Callable, Sequence

import trio

from brains.durable.halt import Halt
from brains.facts.compactor import Compactor
from brains.facts.feeds import compacts
from brains.role import Role


class Compaction:
    def __init__(
        self,
        roles: Sequence[Role],
        compactor_of: Callable[[Sequence[Role]], Compactor],
        nursery: trio.Nursery,
        on_rest: Callable[[], None],
        on_stop: Callable[[str], None],
        paused: dict[str, str],
    ) -> None:
        """A compactor that reaches `limits.brain` is added to `paused`, with the reason."""
        self._paused = paused
        self._compactor_of = compactor_of
        self._nursery = nursery
        self._on_rest = on_rest
        self._on_stop = on_stop
        self._roles: dict[str, list[Role]] = {}
        for role in filter(compacts, roles):
            self._roles.setdefault(role.agent, []).append(role)
        self._following = {
            agent for agent, roles in self._roles.items() if any(r.settings.learn_from for r in roles)
        }
        self._due = set(self._roles)
        self._running: set[str] = set()

    @property
    def busy(self) -> bool:
        return bool(self._running or self._due)

    def note_cycle(self, brain: str) -> None:
        if (agent := brain.partition(":")[0]) in self._roles:
            self._due.add(agent)

    def note_commit(self, shared: bool) -> None:
        """With other workers about, any agent may have had a cycle."""
        self._due.update(self._roles if shared else self._following)

    def start_due(self) -> None:
        for agent in self._due - self._running:
            self._due.remove(agent)
            self._running.add(agent)
            self._nursery.start_soon(self._run, agent, name=f"compactor {agent}")

    async def _run(self, agent: str) -> None:
        try:
            await self._compactor_of(self._roles[agent]).catch_up()
        except Halt as halt:
            if halt.ending == "paused":
                self._paused[f"the compactor of {agent}"] = halt.reason
                del self._roles[agent]
                self._following.discard(agent)
                self._due.discard(agent)
            else:
                self._on_stop(halt.reason)
        finally:
            self._running.remove(agent)
            self._on_rest()
