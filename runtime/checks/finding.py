"""What a check reports."""

from collections.abc import Callable
from typing import Literal, NamedTuple

Verdict = Literal["ok", "skipped", "warning", "failed"]


class Finding(NamedTuple):
    """`subject` is such as `model default`. Only the verdict `failed` means that the swarm cannot run."""

    verdict: Verdict
    subject: str
    text: str


Tell = Callable[[Verdict, str], None]
"""Reports a finding about a subject that is understood."""
