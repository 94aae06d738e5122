"""Routes that destroy text for good."""

from typing import Annotated

from fastapi import Body
from pydantic import Field

from runtime.documents import ErasureReport, erased
from runtime.server.api.memories import IdInPath
from runtime.server.inputs import InNamespace, Input, Number, Store, WholeStore
from runtime.server.router import Router

router = Router()

Preview = Annotated[bool, Field(description="Only say what would go.")]


class Erasing(InNamespace):
    preview: Preview = False
    wide: bool = False
    """Also erase all that was said by the cycles that saw it, for paraphrases."""


class TurnErasing(Erasing):
    block: Number | None = None
    """One turn. Give this or `thread`."""
    thread: str | None = None
    """Every turn of this thread."""


class Namespaces(Input):
    namespaces: Annotated[list[str], Field(min_length=1, max_length=10_000)]
    """Each goes with those below it."""
    preview: Preview = False


@router.post("/memories/{id}/erase")
def erase_memory(
    store: Store, id: IdInPath, asked: Annotated[Erasing, Body(default_factory=Erasing)]
) -> ErasureReport:
    """Destroy a memory's text, and the copies that brains made of it."""
    store = asked.enter(store)
    whole = store.history(id)[-1].id.latest
    return erased(store.erase(id, **asked.arguments()), not asked.preview, str(whole))


@router.post("/timeline/erase")
def erase_turns(store: Store, asked: TurnErasing) -> ErasureReport:
    """Destroy the text of a turn or a thread, and the copies that brains made of it."""
    return erased(asked.enter(store).timeline.erase(**asked.arguments()), not asked.preview)


@router.post("/namespaces/erase")
def erase_namespaces(store: WholeStore, asked: Namespaces) -> ErasureReport:
    """Destroy all that is in these namespaces, and end their tokens."""
    return erased(store.erase_namespace(*asked.namespaces, preview=asked.preview), not asked.preview)
