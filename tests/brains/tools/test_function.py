import threading
from datetime import date
from typing import Annotated, Literal

import pytest
import trio
from pydantic import BaseModel, Field

from brains.errors import ToolError
from brains.tools.function import tool


class Book(BaseModel):
    title: str


@tool
def lend(book: Book, until: date, copies: Annotated[int, Field(gt=0, description="How many.")] = 1):
    """Lend a book.

    Args:
        until: The day it is due.
    """
    return {"title": book.title, "until": until, "copies": copies}


def test_the_schema_comes_from_types_and_docstring_without_titles():
    assert (lend.spec.name, lend.spec.description, lend.outside) == ("lend", "Lend a book.", True)
    assert lend.spec.parameters == {
        "$defs": {
            "Book": {"properties": {"title": {"type": "string"}}, "required": ["title"], "type": "object"}
        },
        "additionalProperties": False,
        "properties": {
            "book": {"$ref": "#/$defs/Book"},
            "until": {"format": "date", "type": "string", "description": "The day it is due."},
            "copies": {"default": 1, "description": "How many.", "exclusiveMinimum": 0, "type": "integer"},
        },
        "required": ["book", "until"],
        "type": "object",
    }


async def test_arguments_arrive_typed_and_results_leave_as_json():
    result = await lend.run(None, {"book": {"title": "Émile"}, "until": "2026-05-01", "copies": "2"})
    assert result == '{"title":"Émile","until":"2026-05-01","copies":2}'


async def test_wrong_arguments_are_each_named():
    with pytest.raises(ToolError, match=r"book\.title.*until.*copies.*untill.*takes: book, until, copies"):
        await lend.run(None, {"book": {}, "untill": "x", "copies": 0})


async def test_any_parameter_name_and_a_field_as_default_will_do():
    @tool(name="echo", idempotent=True, timeout=3)
    async def anything(schema: str, _id: "Literal[1]", *, model_config: int = Field(4, description="Four.")):
        return f"{schema} {_id} {model_config}"

    assert (anything.spec.name, anything.idempotent, anything.timeout) == ("echo", True, 3)
    assert await anything.run(None, {"schema": 7, "_id": 1}) == "7 1 4"


async def test_a_first_parameter_named_cycle_receives_the_cycle():
    @tool
    async def greet(cycle: "Unimported", name: str) -> "Unimported":  # noqa: F821
        return f"{cycle} {name}"

    assert (greet.outside, list(greet.spec.parameters["properties"])) == (False, ["name"])
    assert await greet.run("the cycle", {"name": "Ana"}) == "the cycle Ana"


async def test_a_sync_function_that_hangs_can_be_abandoned():
    release = threading.Event()

    @tool
    def hang():
        release.wait()

    with trio.move_on_after(0.05) as scope:
        await hang.run(None, {})
    release.set()
    assert scope.cancelled_caught


def untyped(city): ...
def starred(*cities: str): ...
def sync_with_cycle(cycle): ...
def opaque(lock: threading.Event): ...
def unresolved(city: "City"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "cure"),
    [
        (untyped, "city: str"),
        (starred, "by its name"),
        (sync_with_cycle, "async def"),
        (opaque, "JSON cannot carry"),
        (unresolved, "City"),
        (lambda: 1, "name="),
        ("weather", "name='weather'"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_with_the_cure(function, cure):
    with pytest.raises(TypeError, match=cure):
        tool(function)
