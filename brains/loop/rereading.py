"""`read_block` for a brain that was not given it, once its tool loop has pointers to follow."""

from collections.abc import Container
from functools import partial
from typing import Any

from brains.desk.text import page_of
from brains.durable.journal import Journal
from brains.errors import ToolError
from brains.models.base import ToolSpec
from brains.tools.base import BuiltIn, Tool
from ltm.timeline import blocks

SPEC = ToolSpec(
    "read_block",
    "Read one of your earlier calls or results again, from a character offset.",
    {
        "type": "object",
        "properties": {"block": {"type": "integer"}, "offset": {"type": "integer", "default": 0}},
        "required": ["block"],
    },
)


def rereading(journal: Journal, own: Container[int]) -> Tool:
    """It reads only the blocks in `own`, so it opens no conversation that the config keeps closed."""

    async def run(_: object, arguments: dict[str, Any]) -> str:
        id, offset = arguments.get("block"), arguments.get("offset", 0)
        if not (isinstance(id, int) and isinstance(offset, int) and id in own):
            raise ToolError("Give the block of one of your calls or results, and the offset, as numbers.")
        read = partial(blocks.readable_by, id=id, cycle=journal.outcome.cycle)
        return page_of(await journal.commit("timeline.get", id, read, id), offset)

    return BuiltIn(SPEC, run, outside=False, idempotent=True)
