"""Dates that a query names, in English or as ISO 8601."""

import re
from typing import Any

import numpy as np

from ltm.search.embedders import Floats
from ltm.search.index import Ints

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_YEAR, _DAY, _TH = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>3[01]|[12]\d|0?[1-9])", "(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"\b{form}\b", re.IGNORECASE | re.ASCII)
    for form in (
        rf"{_YEAR}-(?P<month>1[012]|0[1-9])(?:-{_DAY})?",
        rf"{_DAY}[./](?P<month>1[012]|0?[1-9])[./]{_YEAR}",
        rf"(?P<month>1[012]|0?[1-9])/{_DAY}/{_YEAR}",
        rf"{_DAY}{_TH} (?:of )?(?P<month>{_MONTH})(?:,? ?{_YEAR})?",
        rf"(?P<month>{_MONTH})\.? {_DAY}{_TH}(?:,? ?{_YEAR})?",
        rf"(?P<month>{_MONTH}),? (?:of )?{_YEAR}",
        rf"(?:in|of|during|last|this|since|early|late|mid)[ -](?P<month>{_MONTH})",
        _YEAR,
    )
]
_DAYS_BEFORE, _DAYS_AFTER = 1.0, 5.0


def closeness(query: str, said: Ints) -> Floats | None:
    """For each instant, 1 within a date that the query names, and less away from it. None without a date.

    It falls slowly afterwards, because people tell of a thing in the days that follow.
    """
    days = said.astype("datetime64[us]").astype("datetime64[D]")
    fits = []
    for form in _FORMS:
        fits += [_fit(days, **found.groupdict()) for found in form.finditer(query)]
        query = form.sub(" ", query)
    return np.max(fits, axis=0).astype(np.float32) if fits else None


def _fit(
    days: np.ndarray, year: str | None = None, month: str | None = None, day: str | None = None
) -> Floats:
    """A date without a year is taken in the year of each instant."""
    first: Any = np.datetime64(year, "Y") if year else days.astype("datetime64[Y]")
    if month:
        first = first + np.timedelta64(
            int(month) - 1 if month.isdigit() else _MONTHS.index(month[:3].lower()), "M"
        )
    if day:
        first = first + np.timedelta64(int(day) - 1, "D")
    early = (first - days).astype(np.float32)
    late = (days - (first + 1)).astype(np.float32) + 1
    fit: Floats = np.exp(-np.maximum(early, 0) / _DAYS_BEFORE - np.maximum(late, 0) / _DAYS_AFTER)
    return fit
