"""Checking a node against a pydantic model, ours or a user's."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from brains.settings import Settings
from runtime.config.node import ConfigNode
from runtime.config.report import suggestion

M = TypeVar("M", bound=BaseModel)

DURATION_KEYS = ("every", "timeout", "backoff", "outage", "lease", "fade_after")

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?(ms|s|m|h|d)")
_WANTS_TEXT = ("string_type", "path_type", "literal_error", "enum")
_WANTS_MAPPING = ("model_type", "dict_type", "dataclass_type")
_WANTS_LIST = ("list_type", "tuple_type", "set_type", "frozen_set_type")
_WANTS_SECONDS = ("float_parsing", "time_delta_parsing")


def checked(node: ConfigNode, model: type[M], folder: Path, beside: Sequence[str] = ()) -> M | None:
    """The node as an instance of the model, with each fault reported.

    Keys at fault are left out if the model can do without them, so that the rest is still looked at.
    `beside` names keys that stand next to the model's own, and that the caller has taken.
    """
    result = _mended(node, model, folder)
    if isinstance(result, list):
        for error in result:
            _report(node, error, model, beside)
        if not isinstance(node.value, dict):
            return None
        result = _mended(node.without(error["loc"][0] for error in result if error["loc"]), model, folder)
    node.report.keep_secrets(result)
    if not isinstance(result, list):
        _check_numbers(node, result, finite=isinstance(result, Settings))
    return None if isinstance(result, list) else result


def _check_numbers(node: ConfigNode, value: object, finite: bool) -> None:
    """pydantic reads `true` as 1, and `inf` as a number."""
    match value:
        case BaseModel():
            names = {field.alias or name: name for name, field in type(value).model_fields.items()}
            _check_numbers(node, {key: getattr(value, name) for key, name in names.items()}, finite)
        case dict():
            for key in node.entries.keys() & value.keys():
                _check_numbers(node[key], value[key], finite)
        case list() | tuple() if isinstance(node.value, list):
            for item, validated in zip(node.value, value, strict=False):
                _check_numbers(item, validated, finite)
        case bool():
            pass
        case int() | float() if isinstance(node.value, bool):
            node.fail(f"This takes a number, not {node.text}.")
        case float() if finite and not math.isfinite(value):
            node.fail("This takes a finite number. Where a limit may be lifted, write null.")


def _mended(node: ConfigNode, model: type[M], folder: Path) -> M | list[ErrorDetails]:
    while True:
        try:
            return model.model_validate(node.plain(), context={"folder": folder})
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        except Exception as error:  # A user's validator may raise anything.
            node.fail(f"{model.__qualname__} raised {type(error).__name__}: {error}")
            return []
        mended = [error for error in errors if _mend(_locate(node, error), error["type"])]
        if not mended:
            return errors


def _mend(node: ConfigNode, fault: str) -> bool:
    """Read a value in the way that its place calls for, where YAML alone could not tell."""
    if fault in _WANTS_TEXT and node.typed is not None and not isinstance(node.value, str | dict | list):
        node.value = node.typed
    elif fault == "string_type" and isinstance(node.value, Path):
        node.value = str(node.value)
    elif fault in _WANTS_MAPPING and node.value is None:
        node.value = {}
    elif fault in _WANTS_LIST and not isinstance(node.value, list | dict) and not _is_item(node):
        node.value = [] if node.value is None else [replace(node, path=(*node.path, 0))]
    elif fault in _WANTS_SECONDS and _takes_duration(node, fault) and (it := DURATION.fullmatch(node.text)):
        node.value, node.typed = float(it[1]) * _UNITS[it[2]], None
    else:
        return False
    return True


def _is_item(node: ConfigNode) -> bool:
    return bool(node.path) and isinstance(node.path[-1], int)


def _takes_duration(node: ConfigNode, fault: str) -> bool:
    return fault == "time_delta_parsing" or node.path[-1] in DURATION_KEYS


def _locate(node: ConfigNode, error: ErrorDetails) -> ConfigNode:
    for part in error["loc"]:  # Some parts name a branch of a union, and no place.
        if isinstance(part, str):
            node = node.entries.get(part, node)
        elif isinstance(node.value, list) and part < len(node.value):
            node = node.value[part]
    return node


def _report(root: ConfigNode, error: ErrorDetails, model: type[BaseModel], beside: Sequence[str]) -> None:
    node, fault = _locate(root, error), error["type"]
    if fault == "extra_forbidden":
        known = [*_keys_at(model, error["loc"][:-1]), *(beside if len(error["loc"]) == 1 else ())]
        unknown_key(node, known)
    elif fault == "missing":
        node[str(error["loc"][-1])].fail("This key is required. Add it.")
    elif fault in _WANTS_MAPPING:
        keys = ", ".join(_keys_at(model, error["loc"])[:6])
        node.fail(f"This takes `key: value` pairs{f', with keys such as {keys}' if keys else ''}.")
    elif fault in _WANTS_LIST:
        node.fail("This takes a list: write [a, b], or start each item with `- `.")
    elif fault in _WANTS_SECONDS and _takes_duration(node, fault):
        node.fail("This takes seconds, or a duration such as 500ms, 10s, 5m, 2h or 7d.")
    elif fault == "string_type" and isinstance(node.value, dict | list):
        node.fail("This takes text. Put it in quotes if it starts with a brace or a bracket, or holds `: `.")
    else:
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "This must")
        node.fail(message[:1].upper() + message[1:].rstrip(".") + ".")


def unknown_key(node: ConfigNode, known: Sequence[str]) -> None:
    key = str(node.path[-1])
    hint = suggestion(key, known)
    if node.typed == "" and hint.startswith("Choose"):
        hint = "Between braces, a text that holds a comma needs quotes."
    if node.typed == "" and (run_on := re.match(r"(\w+)[:= ]", key)) and run_on[1] in known:
        # The rest of this key is really a value, and may be a secret.
        node, hint = replace(node, path=(*node.path[:-1], run_on[0])), f"Write `{run_on[1]}: ` and the value."
    node.fail(f"Unknown key. {hint}")


def keys_of(model: type[BaseModel]) -> dict[str, Any]:
    """Each key that a model takes, with its type."""
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _keys_at(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    for part in location:
        model = next(_models_in(keys_of(model).get(str(part))), model)
    return list(keys_of(model))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
