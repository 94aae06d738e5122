"""Users' own files, into a store: in one commit, and on a second import only what changed."""

from ltm import InvalidInput, MemId
from runtime.errors import UsageError

AUTHOR = "import"
OWNER = "Knowledge:Docs"
"""How the ids of imported memories begin, unless the person names another owner."""


def owned(owner: str, name: str) -> MemId:
    agent, _, brain = owner.partition(":")
    try:
        return MemId(agent, brain, name)
    except InvalidInput:
        raise UsageError(f"{owner[:80]!r} is not an owner. Write Agent:Brain, such as {OWNER}.") from None
