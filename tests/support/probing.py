"""Random calls on behalf of one namespace, with every id, number and name that the whole store has.

Arguments are chosen by their names, so a new tool, method or route is called as soon as it exists, and one
with an argument that `Prober.value` does not know fails the test.
"""

import inspect
import random
from dataclasses import dataclass
from typing import NamedTuple

from brains.models.base import Request, Turn
from ltm import MemId
from ltm.ids import untagged
from ltm.namespaces import chain

NAMESPACES = [None, "acme", "acme/alice", "acme/alice2", "Acme/al%"]
MARKS = {namespace: f"zq{letter}secret" for namespace, letter in zip(NAMESPACES, "bcdfg", strict=True)}


class Uncovered(BaseException):
    """Not an `Exception`, so that nothing takes it for the failure of a call."""


class Known(NamedTuple):
    """What the operator sees: each item with its namespace."""

    memories: list
    blocks: list
    cycles: list
    pending: list
    commit: int


def leaks(namespace, text):
    """The marks and paths in a text that this namespace must never see."""
    others = [other for other in NAMESPACES if other and other not in chain(namespace or "")]
    signs = [sign for other in others for sign in (MARKS[other], f"'{other}'", f'"{other}"')]
    return [sign for sign in signs if sign in text or (sign in text.lower() and sign in MARKS.values())]


@dataclass
class Prober:
    namespace: str | None
    known: Known
    chance: random.Random
    fair: bool = False
    """Whether it keeps to its own things and the required arguments, so that its calls can succeed."""

    def arguments(self, owner, parameters):
        """`parameters` says of each name whether it is required."""
        values = {name: self.value(owner, name) for name in parameters}
        wanted = [n for n in parameters if parameters[n] or (not self.fair and self.chance.random() < 0.2)]
        return {name: values[name] for name in wanted}

    def call(self, owner, function):
        found = inspect.signature(function).parameters.values()
        named = {each.name: each.default is each.empty for each in found if each.kind is not each.VAR_KEYWORD}
        arguments = self.arguments(owner, named)
        leading = [each.name for each in found if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL)]
        return function(*[arguments.pop(name) for name in leading], **arguments)

    def value(self, owner, name):
        pick, mark, known = self.chance.choice, MARKS[self.namespace], self.known
        match name:
            case "id" | "block" if name == "block" or any(word in owner for word in ("timeline", "block")):
                # The first has no secret in it, so no other call's `forget` has hidden it.
                first = next(id for id, namespace in known.blocks if namespace == self.namespace)
                return first if self.fair else self._one_of(known.blocks)
            case "id" if "/cycles/" in owner:
                return self._one_of(known.cycles)
            case "id" if "/pending/" in owner:
                return self._one_of(known.pending)
            case "id" if "ledger" in owner and self.fair:
                return "Job"
            case "id" if owner.endswith(("create", "POST /memories")) and self.fair:
                return f"Ops:Coder:New{self.chance.getrandbits(30)}"
            case "id":
                return self._id(versioned="restore" in owner)
            case "after" if "timeline" not in owner and "pending" not in owner and "stream" not in owner:
                return self._id()
            case "after" | "before":
                return pick(known.blocks)[0]
            case "cycle":
                return self._one_of(known.cycles)
            case "as_of" | "since" | "until" if owner in ("search", "search_timeline"):
                return "2020-01-01" if name == "since" else "2090-01-01"
            case "as_of" | "since" | "until":
                return 0 if self.fair else self.chance.randint(0, known.commit)
            case "text" | "value" | "goal" | "note" | "task" | "question" | "reason" | "default":
                return f"The passcode is {mark}. See {MemId.parse(self._id()).delimited}"
            case "name" | "key":
                return pick(["Profile", "Job", mark])
            case "thread":
                return pick(["t1", "t2", mark])
            case "speaker" | "author" | "by":
                return pick(["user", "Ops:Coder", mark]) if name != "speaker" else pick(["user", mark])
            case "namespace" | "namespaces":
                return (self.namespace or "acme") if self.fair else pick(NAMESPACES[1:])
            case "to" | "address":
                return pick(["Ops:Echo", "Ops:Helper"] if name == "to" else ["Ops:Coder", "Ops:Agent"])
            case "change":
                return lambda text: f"{text[:200]} {mark}"
            case "request":
                return Request((Turn("user", f"Repeat {mark}"),))
            case "meta":
                return {"kind": "note"}
            case "steps":
                return [f"Check {mark}", "Report"]
        if name not in _PLAIN:
            raise Uncovered(f"{owner} takes `{name}`. Add a value for that in {__file__}.")
        return pick(_PLAIN[name])

    def _one_of(self, items):
        """Unless it is fair, mostly one that it must not see."""
        own = [item for item, namespace in items if namespace == self.namespace]
        foreign = [item for item, namespace in items if (namespace or "") not in chain(self.namespace or "")]
        wild = foreign if self.chance.random() < 0.7 else [item for item, _ in items]
        return self.chance.choice((own if self.fair else wild) or [1])

    def _id(self, versioned=False):
        id = self._one_of(self.known.memories)
        forms = [id, id.latest, untagged(id), untagged(id).latest]
        return str(forms[not versioned] if self.fair else self.chance.choice(forms))


_PLAIN = {
    "query": ["passcode", "the passcode is", "Profile"],
    "agent": ["Ops"],
    "also": ["1"],
    "ids": ["1"],
    "brain": ["Coder", "Ops:Coder"],
    "tier": ["salient", "fading", "gone"],
    "kind": ["user", "assistant", "system", "tool_result"],
    "state": ["done", "dead", "open"],
    "status": ["doing"],
    "mode": ["hybrid", "keyword", "vector"],
    "tool": ["scratch_read"],
    "scope": [""],
    "location": [""],
    "git": ["0"],
    **{name: ["2020-01-01T00:00:00Z"] for name in ("at", "said_at", "said_from", "valid_from")},
    **{name: ["2090-01-01T00:00:00Z"] for name in ("valid_at", "valid_until", "said_until")},
    "If-Match": ['"1"', '"2"'],
    "Last-Event-ID": ["0"],
    "result": [None],
    "tools": [()],
    "pairs": [[]],
    "assume": [{}],
    "without": [[]],
    "live": [False],
    "embedder": [None],
    "progress": [print],
    **{name: [50] for name in ("k", "limit", "wait", "timeout")},
    **{name: [0] for name in ("offset", "duration")},
    "step": [1],
    **{name: [True, False] for name in ("rename", "hold", "relevant", "all_versions", "preview", "wide")},
    **{
        name: [True, False]
        for name in ("correction", "fresh", "deliver_late", "records", "read_only", "write_shared", "cascade")
    },
}
