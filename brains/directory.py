"""The addresses of a swarm's brains."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Generic, TypeVar

from ltm import NotFound
from ltm.ids import EOT, fold


@dataclass(eq=False)
class Listing:
    """A role as others know it: its address, those of its replicas, and what it is for."""

    agent: str
    name: str
    _: KW_ONLY
    replicas: int | None = None
    description: str = ""

    @property
    def address(self) -> str:
        return f"{self.agent}:{self.name}"

    @cached_property
    def members(self) -> tuple[str, ...]:
        """The address of each brain in this role."""
        if self.replicas is None:
            return (self.address,)
        return tuple(f"{self.address}{number}" for number in range(1, self.replicas + 1))

    def inboxes(self, member: str) -> tuple[str, ...]:
        """The addresses whose messages a member takes."""
        number = member.removeprefix(self.address)
        return (member, self.address) if number and int(number) <= (self.replicas or 0) else (member,)


R = TypeVar("R", bound=Listing, covariant=True)


class Directory(Generic[R]):
    """The addresses of a swarm: each brain's own, and each role's."""

    def __init__(self, roles: Iterable[R]) -> None:
        self.roles: Sequence[R] = list(roles)
        self._role_of = {address: role for role in self.roles for address in (role.address, *role.members)}
        self._folded = {fold(address): address for address in self._role_of}

    def resolve(self, address: str, agent: str = "") -> str:
        """An address as the swarm spells it. A bare name is a brain of `agent`."""
        wanted = address.strip().strip(EOT)
        if found := self._folded.get(fold(wanted)) or self._folded.get(fold(f"{agent}:{wanted}")):
            return found
        if not self.roles:
            raise NotFound(f"There is no brain {wanted[:80]!r}. No swarm has run on this store yet.")
        known = [role.address for role in self.roles[:1000]]
        near = get_close_matches(wanted[:200], known, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"Try one of: {', '.join(known[:20])}."
        raise NotFound(f"There is no brain {wanted[:80]!r}. {hint}")

    def scope(self, scope: str) -> str:
        """An agent or an address as the swarm spells it, or "" for the whole swarm."""
        agents = {fold(role.agent): role.agent for role in self.roles}
        return scope and (agents.get(fold(scope)) or self.resolve(scope))

    def role_of(self, address: str) -> R | None:
        return self._role_of.get(address)

    def former_role_of(self, address: str) -> R | None:
        """The role that has this address, or had it as one of more replicas than it has now."""
        while address not in self._role_of and address[-1:].isdecimal():
            address = address[:-1]
        return self._role_of.get(address)

    def members(self, address: str) -> Sequence[str]:
        """The brains that may take a message sent to this address."""
        role = self._role_of.get(address)
        return role.members if role and role.address == address else (address,)
