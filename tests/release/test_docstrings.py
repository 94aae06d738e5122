"""The public API can be used from an editor: all is described, and no parameter or type is hidden."""

import dataclasses
import inspect
import re
import typing
from functools import cached_property
from importlib import import_module

import pytest

from brains import CycleMemory, CycleTimeline
from brains.settings import BrainSettings
from brains.testing import Harness
from ltm import LTM, Timeline
from tests.release.surface.python import HANDED_OUT, MODULES, OURS, REACHED

EXPORTS = {name: getattr(module, name) for module in map(import_module, MODULES) for name in module.__all__}
NOT_OURS_TO_NAME = {"Cycle.call"}
"""Its keywords are the tool's."""


def is_ours(value):
    return getattr(value, "__module__", "").split(".")[0] in {*OURS, __name__.split(".")[0]}


def public(name, value):
    """The export and its members: each one's name, its docstring, and the function behind it, if any."""
    if inspect.isfunction(value):
        yield name, value.__doc__, value
    if not inspect.isclass(value):
        return
    doc = vars(value).get("__doc__") or ""
    made_by_users = is_ours(value.__init__) and name not in HANDED_OUT | REACHED
    is_generated = doc.startswith(f"{value.__name__}(")
    yield name, "" if is_generated else doc, value.__init__ if made_by_users else None
    members = {key: each for base in value.__mro__[::-1] if is_ours(base) for key, each in vars(base).items()}
    for key, member in members.items():
        if isinstance(member, property | cached_property | classmethod | staticmethod):
            member = getattr(member, "fget", None) or getattr(member, "func", None) or member.__func__
        if not key.startswith("_") and is_ours(member):
            yield from public(f"{name}.{key}", member)


def parameters(function):
    found = inspect.signature(function).parameters if function else {}
    return {name: each for name, each in found.items() if name not in ("self", "cls")}


def types_in(hint):
    yield typing.get_origin(hint) or hint
    for inner in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from types_in(inner)


def faults(exports):
    found = {name: rest for each in exports.items() for name, *rest in public(*each)}
    for name, (doc, function) in found.items():
        if not doc:
            yield f"{name} has no docstring"
            continue
        # It may say that its arguments are those of another method, of its own class or of a named one.
        words, owner = re.findall(r"`\*?([\w.]+)", doc), name.rpartition(".")[0]
        others = [found[key] for word in words for key in (word, f"{owner}.{word}") if key in found]
        named = {
            *words,
            *(each for _, other in others if other is not function for each in parameters(other)),
        }
        for each in parameters(function).values():
            if each.kind is each.VAR_KEYWORD and name not in NOT_OURS_TO_NAME:
                yield f"{name} hides its parameters behind **{each.name}"
            elif each.name not in named:
                yield f"{name} does not describe `{each.name}`"
    for name, value in exports.items():
        hints = {f"{name}.{key}": hint for key, hint in attributes(value, exports).items()}
        for key, _, function in public(name, value):
            hints[key] = function and typing.get_type_hints(function, localns=EXPORTS).get("return")
        for key, hint in hints.items():
            for kind in types_in(hint):
                if inspect.isclass(kind) and is_ours(kind) and kind not in exports.values():
                    yield f"{key} gives a {kind.__name__}, which is not exported"


def attributes(value, exports):
    if not (dataclasses.is_dataclass(value) or value in (LTM, exports.get("Cycle"))):
        return {}
    return {key: hint for key, hint in typing.get_type_hints(value, localns=EXPORTS).items() if key[0] != "_"}


def test_all_that_is_public_is_described_and_its_parameters_and_types_have_names():
    assert list(faults(EXPORTS)) == []


class Label:
    pass


@dataclasses.dataclass
class Shelf:
    label: Label

    def count(self) -> int: ...

    def find(self, name: str, limit: int, **filters: str) -> list[Label]:
        """The labels with this `name`."""

    def first(self, name: str) -> str:
        """Takes what `find` takes."""


def test_each_kind_of_fault_is_found():
    assert list(faults({"Shelf": Shelf})) == [
        "Shelf has no docstring",
        "Shelf.count has no docstring",
        "Shelf.find does not describe `limit`",
        "Shelf.find hides its parameters behind **filters",
        "Shelf.label gives a Label, which is not exported",
        "Shelf.find gives a Label, which is not exported",
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "apart"),
    [
        (CycleMemory.search, LTM.search, {"wait"}),
        (CycleMemory.similar, LTM.similar, set()),
        (CycleMemory.list, LTM.list, set()),
        (CycleTimeline.search, Timeline.search, {"wait", "as_of"}),
    ],
)
def test_a_cycle_reads_with_the_parameters_and_defaults_of_the_store(ours, theirs, apart):
    ours, theirs = parameters(ours), parameters(theirs)
    assert {name for name in ours | theirs if ours.get(name) != theirs.get(name)} == apart


def test_a_harness_takes_each_setting_of_a_brain():
    assert BrainSettings.model_fields.keys() <= parameters(Harness).keys()
