"""Filters on a version's meta, such as `{"team": "ops", "priority": {"$gte": 3}}`."""

import hashlib
import json
import logging
from functools import lru_cache
from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.errors import InvalidInput
from ltm.limits import checked_json, checked_meta

MAX_CONDITIONS = 100
MAX_CHOICES = 10_000

_RANGES = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_OPERATORS = ("$eq", "$ne", *_RANGES, "$in", "$contains")
_KNOWN = f"{', '.join(_OPERATORS[:-1])} or {_OPERATORS[-1]}"

_log = logging.getLogger(__name__)


class Condition(NamedTuple):
    """A test of one top-level entry of a meta."""

    key: str
    operator: str
    operand: Any

    @property
    def labels(self) -> list[str] | None:
        """For `$eq`, `$in` and `$ne`, the labels of the values that it names. Otherwise None."""
        if self.operator not in ("$eq", "$in", "$ne"):
            return None
        values = self.operand if self.operator == "$in" else [self.operand]
        return [_label(self.key, spelling) for value in values for spelling in _spellings(value)]

    def sql(self, tx: Transaction) -> tuple[str, list[Any]]:
        """A test on `versions v`, and its parameters."""
        if (labels := self.labels) is not None:
            among, parameter = tx.among(labels)
            labelled = f"v.id IN (SELECT version FROM labels WHERE label {among})"
            return f"NOT {labelled}" if self.operator == "$ne" else labelled, [parameter]
        test, parameters = (_on_sqlite if tx.db.dialect == "sqlite" else _on_postgres)(self)
        return f"v.meta <> '{{}}' AND {test}", parameters


def conditions_of(meta: dict[str, Any] | None) -> list[Condition]:
    """A filter's conditions, all of which a version must meet."""
    found = []
    for key, test in json.loads(checked_meta(meta) or "{}").items():
        if key in _OPERATORS or (key.startswith("$") and isinstance(test, list | dict)):
            raise InvalidInput(
                f"A meta filter cannot start with {key!r:.60}. Name an entry first, as in "
                f'{{"priority": {{"$gte": 3}}}}, and use {_KNOWN}.'
            )
        has_operators = isinstance(test, dict) and any(name.startswith("$") for name in test)
        if isinstance(test, dict) and test and all(f"${name}" in _OPERATORS for name in test):
            _warn_of_missing_dollar(key, next(iter(test)))
        tests = test.items() if has_operators else [("$eq", test)]
        found += [_checked(Condition(key, operator, operand)) for operator, operand in tests]
    if sum(condition.operator != "$eq" for condition in found) > MAX_CONDITIONS:
        raise InvalidInput(f"A meta filter may have up to {MAX_CONDITIONS} operators. Use fewer.")
    return found


@lru_cache(maxsize=100)
def _warn_of_missing_dollar(key: str, name: str) -> None:
    """Cached, so that it is said once. It is no error, as a meta may hold just such an object."""
    _log.warning(
        "The meta filter on %.60r looks for an equal object, since %r is no operator. Did you mean '$%s'? "
        "If you mean the object, put it under '$eq'.",
        *(key, name, name),
    )


def labels_of(meta: str) -> list[str]:
    """A digest of each top-level entry. Equality is tested by these, as they are indexed."""
    return [] if meta == "{}" else [_label(key, value) for key, value in json.loads(meta).items()]


def _label(key: str, value: Any) -> str:
    return hashlib.blake2b(checked_json((key, value), "meta").encode(), digest_size=12).hexdigest()


def _spellings(value: Any) -> list[Any]:
    """JSON writes 5 and 5.0 differently."""
    whole = _is_number(value) and abs(value) < 2**53 and value == int(value)
    return [int(value), float(value)] if whole else [value]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _checked(condition: Condition) -> Condition:
    key, operator, operand = condition
    if operator not in _OPERATORS:
        raise InvalidInput(f"{operator!r:.60} is not an operator of meta filters. Use {_KNOWN}.")
    comparable = isinstance(operand, str) or (_is_number(operand) and abs(operand) < 1e300)
    if operator in (*_RANGES, "$contains") and not comparable:
        raise InvalidInput(f"{operator} on {key!r:.60} takes a number or a text, not {operand!r:.60}.")
    if operator == "$in" and not (isinstance(operand, list) and len(operand) <= MAX_CHOICES):
        raise InvalidInput(f"$in on {key!r:.60} takes a list of up to {MAX_CHOICES:,} values.")
    return condition


def _on_sqlite(condition: Condition) -> tuple[str, list[Any]]:
    key, operator, operand = condition
    is_text = isinstance(operand, str)
    kinds = "('text')" if is_text else "('integer', 'real')"
    value, operand = "json_extract(?, '$')", json.dumps(operand)
    if operator in _RANGES:
        test, parameters = f"e.type IN {kinds} AND e.value {_RANGES[operator]} {value}", [operand]
    else:
        listed = f"EXISTS (SELECT 1 FROM json_each(e.value) i WHERE i.type IN {kinds} AND i.value = {value})"
        within = f"WHEN 'text' THEN instr(e.value, {value}) > 0" if is_text else ""
        test, parameters = f"CASE e.type WHEN 'array' THEN {listed} {within} END", [operand] * (1 + is_text)
    return f"EXISTS (SELECT 1 FROM json_each(v.meta) e WHERE e.key = ? AND {test})", [key, *parameters]


def _on_postgres(condition: Condition) -> tuple[str, list[Any]]:
    """jsonb cannot hold NUL, so on both sides the next character stands for it."""
    key, operator, operand = condition
    is_text = isinstance(operand, str)
    entry = _jsonb("v.meta"), _jsonb("?::text")
    source = f"(SELECT {entry[0]} -> ({entry[1]} #>> '{{}}') AS value, {entry[1]} AS operand) e"
    value, wanted = "(e.value #>> '{}') COLLATE \"C\"", "(e.operand #>> '{}')"
    if operator == "$contains":
        within = f"WHEN 'string' THEN strpos({value}, {wanted}) > 0" if is_text else ""
        test = f"CASE jsonb_typeof(e.value) WHEN 'array' THEN e.value @> e.operand {within} END"
    elif is_text:
        test = f"jsonb_typeof(e.value) = 'string' AND {value} {_RANGES[operator]} {wanted}"
    else:
        test = f"jsonb_typeof(e.value) = 'number' AND e.value {_RANGES[operator]} e.operand"
    return f"EXISTS (SELECT 1 FROM {source} WHERE {test})", [json.dumps(key), json.dumps(operand)]


def _jsonb(text: str) -> str:
    return rf"replace({text}, '\u0000', '\u0001')::jsonb"
