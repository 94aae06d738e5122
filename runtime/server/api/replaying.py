"""The route that replays one cycle."""

from typing import Annotated

from fastapi import Body, Request
from pydantic import Field

from brains.whatif.actions import ReplayResult
from runtime import replaying
from runtime.server.access import Refusal
from runtime.server.inputs import Input, NumberInPath, WholeStore
from runtime.server.router import Router

router = Router()


class Supposing(Input):
    assume: dict[str, str] = Field(default_factory=dict)
    """By id, the text that a memory is to have had."""
    without: list[str] = Field(default_factory=list)
    """The ids of memories that are never to have existed."""
    live: bool = False
    """Ask the model even where the request is identical to a recorded one."""


@router.post("/cycles/{id}/replay")
async def replay_cycle(
    request: Request,
    _: WholeStore,
    id: NumberInPath,
    asked: Annotated[Supposing, Body(default_factory=Supposing)],
) -> ReplayResult:
    """Run a recorded cycle again, and report what it does beside what it did.

    It changes nothing, but may ask the model. It needs the swarm's config, so `brains serve` answers 409.
    """
    if (runner := request.app.state.runner) is None:
        raise Refusal(409, "A replay needs the swarm's config. Serve it with `brains run FILE --serve`.")
    (result,) = await replaying.replay(runner, replaying.Question([id], **dict(asked)))
    return result
