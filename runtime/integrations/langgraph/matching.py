"""LangGraph's two kinds of pattern: filters on a value, and conditions on a namespace."""

import operator
from collections.abc import Callable
from typing import Any

from langgraph.store.base import MatchCondition

from ltm import InvalidInput

Test = Callable[[Any], bool]

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passing(filter: dict[str, Any]) -> Test:
    """The test of a dict with these entries. One that the dict lacks counts as None."""
    tests = {name: _test_for(wanted) for name, wanted in filter.items()}
    return lambda value: isinstance(value, dict) and all(test(value.get(n)) for n, test in tests.items())


def meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    """In the condition's path, "*" stands for any one label."""
    kind, path = condition
    if kind not in ("prefix", "suffix"):
        raise InvalidInput(f"{kind!r:.60} is not a way to match a namespace. Use prefix or suffix.")
    if len(path) > len(namespace):
        return False
    start = 0 if kind == "prefix" else len(namespace) - len(path)
    return all(wanted in ("*", label) for wanted, label in zip(path, namespace[start:], strict=False))


def _test_for(wanted: Any) -> Test:
    if isinstance(wanted, dict) and any(str(name).startswith("$") for name in wanted):
        comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(compare(value) for compare in comparisons)
    if isinstance(wanted, dict):
        return passing(wanted)
    if isinstance(wanted, list | tuple):
        tests = [_test_for(each) for each in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(each) for test, each in zip(tests, value, strict=True))
        )
    return _comparison("$eq", wanted)


def _comparison(name: str, operand: Any) -> Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, operand))
    if name not in _RANGES:
        known = ", ".join([*_EQUALITIES, *_RANGES])
        raise InvalidInput(f"{name!r:.60} is not an operator of LangGraph's filters. Use one of {known}.")
    if (bound := _number(operand)) is None:
        raise InvalidInput(f"{name} takes a number, not {operand!r:.60}.")
    return lambda value: (number := _number(value)) is not None and _RANGES[name](number, bound)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
