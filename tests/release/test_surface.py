"""What was released stays: names, arguments, config keys, flags, routes, JSON fields and tools."""

import pytest
import typer

from tests.release.surface import commands, current, pins, python, schemas


def test_the_public_surface_is_as_it_was_recorded():
    pinned, now = pins.read(), current()
    assert pins.breaks(pinned, now) == [], "Users rely on these. Put them back."
    added = sorted(name for name in now if now[name] != pinned.get(name))
    assert added == [], f"If these are to be kept for good, record them: {pins.RECORD}"


def of_class(kind):
    return python.of({"shop.Shelf": kind})


class Shelf(LookupError):
    def find(self, name: str, limit: int = 10) -> list[str]: ...


class Emptied(LookupError):
    pass


class Renamed(LookupError):
    def find(self, title: str, limit: int = 10) -> list[str]: ...


class Demanding(LookupError):
    def find(self, name: str, limit: int = 10, *, owner: str) -> list[str]: ...


class Shuffled(LookupError):
    def find(self, name: str, exact: bool = False, limit: int = 10) -> list[str]: ...


class Unsure(LookupError):
    def find(self, name: str, limit: int = 5) -> list[str] | None: ...


class Disowned(Exception):
    find = Shelf.find


class Widened(KeyError):
    def find(self, name: str | int = "", limit: int = 10, *, exact: bool = False) -> list[str]: ...
    def put(self, name: str) -> None: ...


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (Emptied, [".find is gone", ".find(limit) is gone", ".find(name) is gone"]),
        (Renamed, [".find(name) is gone", ".find(title) is newly required"]),
        (Demanding, [".find(owner) is newly required"]),
        (Shuffled, [".find(limit) has lost position=2"]),
        (Unsure, [".find has lost gives=list[str]", ".find(limit) has lost default=10"]),
        (Disowned, [" has lost base=LookupError"]),
        (Widened, []),
    ],
)
def test_a_change_to_a_class_is_caught_if_it_would_break_a_caller(changed, expected):
    assert pins.breaks(of_class(Shelf), of_class(changed)) == [f"shop.Shelf{each}" for each in expected]


def test_a_flag_that_is_renamed_or_newly_required_is_caught():
    def flags(function):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return commands.flags({"shop": typer.main.get_command(app)})

    def before(limit: int = 10): ...
    def after(owner: str, count: int = 10): ...

    assert pins.breaks(flags(before), flags(after)) == [
        "cli shop --limit is gone",
        "cli shop <1> is newly required",
    ]


def test_a_key_that_is_renamed_or_newly_required_and_a_field_that_changes_are_caught():
    def shape(**kinds):
        schema = {"properties": {key: {"type": kind} for key, kind in kinds.items()}, "required": ["owner"]}
        found = schemas.Schemas(schema)
        found.takes("in", schema)
        found.gives("out", schema)
        return found.found

    assert pins.breaks(shape(id="integer", name="string"), shape(id="string", owner="string")) == [
        "in.id has lost takes=integer",
        "in.name is gone",
        "in.owner is newly required",
        "out has lost id=integer",
        "out has lost name=string",
    ]


def test_a_key_that_took_only_text_may_also_take_an_object_with_required_keys():
    now = {"in.docs": {"takes=string", "takes=object"}, "in.docs.path": {"required"}}
    assert pins.breaks({"in.docs": {"takes=string"}}, now) == []
    assert pins.breaks({"in.docs": now["in.docs"]}, now) == ["in.docs.path is newly required"]
