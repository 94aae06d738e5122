"""What the readers of exports share."""

from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from runtime.imports.files import bad
from runtime.imports.turns import ImportedTurn


class ExportedChat(NamedTuple):
    """One conversation of an export."""

    app: str
    id: str
    title: str | None
    turns: list[ImportedTurn]


class Part(BaseModel):
    """An object of an export, with only the fields that are read. Apps add others all the time."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def _zoned(time: datetime) -> datetime:
    if not 1 < time.year < 9999:
        raise ValueError("the year is out of range")
    return time.astimezone(UTC)


Time = Annotated[datetime, AfterValidator(_zoned)]
"""ISO 8601, or seconds or milliseconds since 1970."""

P = TypeVar("P", bound=Part)


def parsed(shape: type[P], value: Any, place: str, app: str) -> P:
    try:
        return shape.model_validate(value)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        field = ".".join(map(str, error["loc"]))[:200] or "its start"
        raise bad(
            place, f"this is not as {app} exports it, at {field}: {error['msg']}. Export it again."
        ) from None
