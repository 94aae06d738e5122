"""Long lists, a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Generic

from pydantic import Field

from runtime.documents import Item

Limit = Annotated[int, Field(ge=1, le=1000, description="The most items to return.")]


@dataclass(frozen=True)
class Page(Generic[Item]):
    """`next` is null on the last page. Otherwise, pass it as the cursor that the route names."""

    items: list[Item]
    next: str | None


def page(found: list[Item], limit: int, cursor: Callable[[Item], object]) -> Page[Item]:
    """From up to `limit + 1` items, in the order of the pages."""
    return Page(found[:limit], str(cursor(found[limit - 1])) if len(found) > limit else None)
