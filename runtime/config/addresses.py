"""The addresses of a swarm's brains."""

from ltm.ids import MAX_NAME, fold, is_name
from runtime.config.node import ConfigNode
from runtime.config.report import suggestion
from runtime.config.schema import MAX_BRAINS


class Addresses:
    """Every agent, role and replica, found whatever its case."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, ConfigNode]] = {}
        self._roles: list[str] = []
        self._brains = 0

    def add_agent(self, agent: str, node: ConfigNode) -> None:
        _check_name(agent, node)
        self._claim(agent, node)

    def add_role(self, agent: str, name: str, replicas: int | None, node: ConfigNode) -> None:
        _check_name(f"{name}{replicas or ''}", node)
        self._roles.append(f"{agent}:{name}")
        self._claim(f"{agent}:{name}", node)
        self._brains += replicas or 1
        if self._brains > MAX_BRAINS:
            node.fail(f"A swarm has at most {MAX_BRAINS:,} brains. Use fewer replicas.")
            return
        for number in range(1, (replicas or 0) + 1):
            self._claim(f"{agent}:{name}{number}", node)

    def canonical(self, node: ConfigNode) -> str:
        """The address that a node names, as its brain spells it."""
        given = node.text.strip()
        if ":" in given and fold(given) in self._known:
            return self._known[fold(given)][0]
        partly = [role for role in self._roles if fold(given) in fold(role).split(":")]
        node.fail(f"No brain has the address {given!r}. {suggestion(given, partly or self._roles)}")
        return given

    def _claim(self, address: str, node: ConfigNode) -> None:
        taken, owner = self._known.setdefault(fold(address), (address, node))
        if owner is not node:
            where = f" on line {owner.line}" if owner.line else ""
            node.fail(
                f"{address} clashes with {taken}, from {owner.path[-1]}{where}. Rename one: "
                "case is ignored, and replicas are numbered from 1."
            )


def _check_name(name: str, node: ConfigNode) -> None:
    if not is_name(name):
        node.fail(f"A name is part of MemIds, so it takes 1 to {MAX_NAME} letters, digits, '_', '-' or '.'.")
