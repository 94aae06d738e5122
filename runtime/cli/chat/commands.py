"""The commands that begin with a slash."""

import shlex
from dataclasses import dataclass

from brains.durable.worker import Worker
from brains.models.gate import Gate
from brains.role import Role
from ltm import LTM, Memory, NotFound
from ltm.ids import as_id, fold, without_tag
from runtime import config
from runtime.cli.chat.screen import Screen
from runtime.cli.display import note, one_line, show, show_table, when
from runtime.config.parts import PROVIDERS
from runtime.errors import UsageError

NAMES = ("/memories", "/pin", "/forget", "/branch", "/model", "/help", "/quit")
LISTED = 50


@dataclass
class Commands:
    """Each takes the rest of its line, and its docstring is its help."""

    worker: Worker
    store: LTM
    gates: dict[str, Gate]
    role: Role
    screen: Screen

    def run(self, line: str) -> None:
        name = line.split()[0]
        if name not in NAMES:
            raise UsageError(f"There is no command {name[:80]}. Try /help, or begin with // to say it.")
        getattr(self, name[1:])(line.removeprefix(name).strip())

    def memories(self, query: str) -> None:
        """[WORDS]  List what is remembered, or what matches."""
        store, agent = self.store, self.role.agent
        found = [hit.item for hit in store.search(query, agent=agent)] if query else store.list(agent=agent)
        rows = [(m.id, f"fades {when(m.expires_at)}" if m.expires_at else m.tier, m.text) for m in found]
        if rows:
            show_table(("memory", "tier", "text"), rows[:LISTED])
        if not 0 < len(rows) <= LISTED:
            note(
                f"And {len(rows) - LISTED:,} more. Try /memories WORDS." if rows else "Nothing is remembered."
            )

    def pin(self, name: str) -> None:
        """[NAME]   Keep a memory for good. Without a name, the one last learned."""
        memory = self.store.pin(self._memory(name).id)
        show(f"Pinned {memory.id.latest}: {one_line(memory.text)}")

    def forget(self, name: str) -> None:
        """[NAME]   Forget a memory, and the turns that give it away."""
        memory = self._memory(name)
        self.store.forget(memory.id)
        show(f"Forgot {memory.id.latest}: {one_line(memory.text)}")

    def branch(self, block: str) -> None:
        """[BLOCK]  Go on from an earlier turn, in a new thread. Without a block, list the latest turns."""
        timeline = self.store.timeline
        if not block:
            turns = timeline.list(self.screen.thread, limit=10)
            show_table(("block", "speaker", "text"), [(turn.id, turn.speaker, turn.text) for turn in turns])
            note("Go on from one of these with /branch BLOCK.")
        elif block.isdecimal() and len(block) < 19:
            self.screen.thread = timeline.branch(int(block))
            show(f"Now in a new thread. To come back to it later: --thread {shlex.quote(self.screen.thread)}")
        else:
            raise UsageError("/branch takes the number of a block. On its own, it lists some.")

    def model(self, name: str) -> None:
        """[NAME]   Switch to a model of the config, or to PROVIDER:MODEL. Without a name, list them."""
        if not name:
            show(
                ", ".join(f"{known} (in use)" if known == self.role.model else known for known in self.gates)
            )
            return
        if name not in self.gates:
            self.gates[name] = self._new_gate(name)
        self.role.model = name
        show(f"Now using {name}.")

    def help(self, _: str) -> None:
        """Show this."""
        for name in NAMES:
            takes, _, does = getattr(self, name[1:]).__doc__.rpartition("  ")
            show(f"{name:<10}{takes:<9}{does}")

    def quit(self, _: str) -> None:
        """Leave. So does Ctrl-D."""
        raise EOFError

    def _new_gate(self, name: str) -> Gate:
        provider, colon, model = name.partition(":")
        if not colon or provider not in PROVIDERS:
            known = ", ".join(self.gates)
            raise UsageError(f"There is no model {name!r}. Use one of {known}, or one like openai:gpt-4o.")
        brain = {"model": "new", "compactor": "off"}
        plan = config.from_mapping(
            {
                "models": {"new": {"provider": provider, "model": model}},
                "agents": {"A": {"brains": {"B": brain}}},
            }
        )
        self.worker.redact.secrets += plan.secrets
        return Gate(name, plan.models["new"].model, self.worker)

    def _memory(self, name: str) -> Memory:
        store, last = self.store, self.screen.learned_last
        if not name:
            if last is None:
                raise UsageError("Nothing has been learned yet. Give a name from /memories.")
            return store.get(last.id.latest)
        if name.count(":") >= 2:
            return store.get(as_id(name).latest)
        named = [
            m
            for m in store.list(agent=self.role.agent)
            if fold(name) in (fold(m.id.name), fold(without_tag(m.id.name)), fold(m.keyword or ""))
        ]
        if len(named) == 1:
            return named[0]
        near = [m.id.latest for m in named] or [
            hit.item.id.latest for hit in store.search(name, 3, agent=self.role.agent, relevant=True)
        ]
        hint = f"Give one of: {', '.join(map(str, near))}." if near else "See /memories."
        raise NotFound(f"No one memory is named {name!r}. {hint}")
