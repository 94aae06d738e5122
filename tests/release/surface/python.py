"""The Python API: each export, and each object that can be reached through one.

A class that is not exported is listed under the way to it, such as `ltm.LTM.timeline`. Its own name is free.
"""

import ast
import dataclasses
import inspect
import textwrap
import types
import typing
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from importlib import import_module

from tests.release.surface.pins import REQUIRED, default

MODULES = [
    "ltm",
    "rom",
    "brains",
    "brains.models",
    "brains.testing",
    "runtime",
    "runtime.integrations.langgraph",
]
OURS = {"ltm", "rom", "brains", "runtime"}
HANDED_OUT = {
    *("Block", "Difference", "Edge", "Erasure", "Event", "Hit", "Hits", "Impact", "Memory", "Reversal"),
    *("Actions", "Answer", "Cycle", "Pending", "ReplayResult", "RunningSwarm", "StreamEvent", "Summary"),
    *("Swarm", "Why"),
}
"""Users do not call these classes, so they may gain fields."""

REACHED = {
    *("CycleMemory", "CycleModel", "CycleTimeline", "Ledger", "Ledgers", "LedgerStep", "Ram", "Scratchpad"),
    *("Batch", "CycleResult", "FunctionTool", "Shown", "Timeline"),
}
"""These are handed out too. The first release did not export them, so their members keep their old paths."""

_SPECIAL = {f"__{name}__" for name in "call contains enter exit aenter aexit getitem iter len str".split()}  # noqa: SIM905


def surface():
    modules = [import_module(name) for name in MODULES]
    return of({f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__})


def of(exports):
    walk = _Walk(exports)
    for name, value in exports.items():
        walk.export(name, value)
    return walk.found


class _Walk:
    def __init__(self, exports):
        self.found = {}
        self._exported = {name.rpartition(".")[2]: value for name, value in exports.items()}
        self._ours = OURS | {getattr(value, "__module__", "").split(".")[0] for value in exports.values()}
        self._ours -= {"collections", "typing", "builtins"}

    def export(self, name, value):
        if self._is_private(value):
            self.found[name] = {"class"}
        elif inspect.isclass(value):
            self._class(name, value)
        elif inspect.isfunction(value):
            self._function(name, value, (), skip=0)
        else:
            self.found[name] = {f"is={self._spelt(value)}"}

    def _class(self, name, kind):
        bases = [
            b for b in kind.__mro__[1:] if not self._is_private(b) and b.__module__ not in ("typing", "abc")
        ]
        self.found[name] = {"class", *(f"base={base.__name__}" for base in bases if base is not object)}
        if self._is_ours(kind.__init__) and kind.__name__ not in HANDED_OUT:
            self._parameters(name, kind.__init__, skip=1)
        self._members(name, kind, ())

    def _members(self, name, kind, within):
        if kind in within:
            return
        within = (*within, kind)
        own = [base for base in reversed(kind.__mro__) if self._is_ours(base)]
        members = {key: value for base in own for key, value in vars(base).items()}
        attributes = {key: hint for base in own for key, hint in self._attributes(base).items()}
        is_model = hasattr(kind, "model_fields")
        for key in (members | attributes).keys() - ({"model_config"} if is_model else set()):
            if key.startswith("_") and key not in _SPECIAL:
                continue
            path, member = f"{name}.{key}", members.get(key)
            self._member(path, member, attributes.get(key), within)
            if getattr(member, "__isabstractmethod__", False) or getattr(kind, "_is_protocol", False):
                self.found[path].add(REQUIRED)

    def _member(self, path, member, hint, within):
        if isinstance(member, property | cached_property):
            self._value(path, self._hints(getattr(member, "fget", None) or member.func).get("return"), within)
        elif isinstance(member, classmethod | staticmethod):
            self._function(path, member.__func__, within, skip=isinstance(member, classmethod))
        elif inspect.isfunction(member):
            self._function(path, member, within, skip=1)
        elif inspect.isclass(member):
            self._class(path, member)
        else:
            self._value(path, hint, within)

    def _value(self, path, hint, within):
        self.found[path] = set() if hint is None else {f"gives={self._spelt(hint)}"}
        self._reach(path, hint, within)

    def _function(self, path, function, within, skip):
        result = self._hints(function).get("return", typing.Any)
        call = "async" if inspect.iscoroutinefunction(function) else "def"
        self.found[path] = {call, f"gives={self._spelt(result)}"}
        if type(result) is type and issubclass(result, list):  # It may stand in for the list that it extends.
            self.found[path] |= {
                f"gives={self._spelt(base)}" for base in getattr(result, "__orig_bases__", ())
            }
        if not path.endswith("__"):
            self._parameters(path, function, skip)
        self._reach(f"{path}()", result, within)

    def _parameters(self, path, function, skip):
        hints = self._hints(function)
        for position, each in enumerate([*inspect.signature(function).parameters.values()][skip:], 1):
            if stars := {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind):
                self.found[f"{path}({stars})"] = set()
                continue
            traits = {f"takes={choice}" for choice in self._choices(hints.get(each.name, typing.Any))}
            traits |= {REQUIRED} if each.default is each.empty else _default(each.default)
            traits |= set() if each.kind is each.KEYWORD_ONLY else {f"position={position}"}
            traits |= set() if each.kind is each.POSITIONAL_ONLY else {"keyword"}
            self.found[f"{path}({each.name})"] = traits

    def _reach(self, path, hint, within):
        kind = typing.get_origin(hint) or hint
        if self._is_private(kind):
            self._members(path, kind, within)
        elif kind is not Callable:
            for inner in typing.get_args(hint):
                self._reach(path if kind in (typing.Union, types.UnionType) else f"{path}[]", inner, within)

    def _attributes(self, kind):
        """Those that it declares or sets on `self`, with their types where those are plain."""
        nodes = []
        for holder in (kind.__init__, kind):  # A class has no source if its `__module__` was changed.
            with suppress(OSError, TypeError):
                nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(holder))))
        found, scope = {}, vars(inspect.getmodule(kind))
        for node in nodes:
            match node:
                case ast.Assign([ast.Attribute(ast.Name("self"), key)], ast.Call(ast.Name(called))) if (
                    inspect.isclass(scope.get(called))
                ):
                    found[key] = scope[called]
                case ast.Attribute(ast.Name("self"), key, ast.Store()):
                    found.setdefault(key, None)
        hints = self._hints(kind)
        return found | {key: hints[key] for key in inspect.get_annotations(kind) if key != "_"}

    def _hints(self, holder):
        if dataclasses.is_dataclass(holder) or not hasattr(holder, "model_fields"):
            return typing.get_type_hints(holder, localns=self._exported)
        return {key: field.annotation for key, field in holder.model_fields.items()}

    def _choices(self, hint):
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin in (typing.Union, types.UnionType):
            return {choice for each in arguments for choice in self._choices(each)}
        if getattr(origin or hint, "__module__", "").startswith("numpy"):
            return {"array"}
        if origin is typing.Literal:
            return {f"'{each}'" for each in arguments}
        if origin in (typing.Annotated, typing.ClassVar):
            return self._choices(arguments[0])
        return {self._name(origin or hint) + (self._name(list(arguments)) if arguments else "")}

    def _spelt(self, hint):
        return "|".join(sorted(self._choices(hint)))

    def _name(self, hint):
        if isinstance(hint, list):
            inner = (self._name(each) if isinstance(each, list) else self._spelt(each) for each in hint)
            return f"[{','.join(inner)}]"
        if isinstance(hint, typing.ForwardRef | str):
            return getattr(hint, "__forward_arg__", hint)
        if isinstance(hint, typing.TypeVar | typing.ParamSpec):
            return "T"
        if self._is_private(hint):
            return "object"
        return {...: "...", None: "None", types.NoneType: "None"}.get(hint) or hint.__name__

    def _is_ours(self, value):
        return getattr(value, "__module__", "").split(".")[0] in self._ours

    def _is_private(self, kind):
        is_ours = inspect.isclass(kind) and self._is_ours(kind)
        return is_ours and (kind.__name__ in REACHED or kind not in self._exported.values())


def _default(value):
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():.0f}s"
    return {default(value)} if value is None or value == () or isinstance(value, str | int | float) else set()
