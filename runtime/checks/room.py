"""Whether a brain's instructions and tools leave it room to work in its model's context."""

from collections.abc import Sequence

from brains.desk.builder import instructions_for
from brains.desk.fitting import room_in, size_of
from brains.models.base import Model, ToolSpec, Turn
from brains.role import Role
from runtime.checks.finding import Verdict

LEAST = 50
"""Tokens that the headings of a desk and a short message take."""

ENOUGH = 2_000
"""Tokens for a message, a few recalled memories, some recent turns and a tool's result."""


def shortage(role: Role, model: Model, tools: Sequence[ToolSpec]) -> tuple[Verdict, str] | None:
    """What is wrong, if there is too little room for all that changes from one cycle to the next."""
    instructions = size_of(
        [Turn("system", instructions_for(role.settings, role.address))], model.count_tokens
    )
    for_turns = room_in(model, tools, None)
    left = for_turns - instructions
    if left >= min(ENOUGH, model.context // 2):
        return None
    taken = (
        f"of the {model.context:,} tokens of model {role.model}, its {len(tools)} tools take "
        f"{room_in(model, (), None) - for_turns:,}, its instructions {instructions:,} "
        f"and the reply {model.max_tokens:,}"
    )
    rest = "no room" if left < LEAST else f"only {left:,}"
    return "failed" if left < LEAST else "warning", (
        f"{taken}. That leaves {rest} for the message, ROM, memories and tools' results. "
        "Raise the model's `context`, list fewer `tools`, or shorten the instructions."
    )
