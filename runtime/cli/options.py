"""The options that many commands share, and reading what was typed for them."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ltm import LTM, NotFound
from ltm.records import Mode
from ltm.store import transactions_of
from ltm.times import from_micros
from runtime.cli.display import note
from runtime.cli.stores import DEFAULT_STORE
from runtime.errors import UsageError
from runtime.moments import parse_moment, parse_time

MAX_NUMBER = 2**53
MOMENT = 'a time, a date, "2 hours ago" or a commit number'

Store = Annotated[
    str | None,
    typer.Option(
        "--store",
        envvar="BRAINS_STORE",
        metavar="STORE",
        help=f"A store's file or URL, or the YAML file of a swarm that uses it. Default: {DEFAULT_STORE}.",
    ),
]
SwarmStore = Annotated[
    str | None,
    typer.Option("--store", envvar="BRAINS_STORE", metavar="STORE", help="Use this store, not the config's."),
]
Namespace = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Work in this namespace, such as acme/alice, and those below it."),
]
ToNamespace = Annotated[
    str | None, typer.Option(metavar="PATH", help="The person's namespace, such as alice. Default: shared.")
]
Speaker = Annotated[str, typer.Option(metavar="NAME", help="Who is talking. This hides nothing.")]
Thread = Annotated[str | None, typer.Option(help="Default: your own thread with that brain.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsOf = Annotated[
    str | None, typer.Option("--as-of", metavar="WHEN", help=f"Read the store as it stood at {MOMENT}.")
]
ValidAt = Annotated[
    str | None, typer.Option(metavar="WHEN", help='Read what was true at a time, a date or "2 years ago".')
]
Id = Annotated[str, typer.Argument(metavar="ID", help="Agent:Brain:Name, with or without a version.")]
Agent = Annotated[str | None, typer.Option(help="Only this agent's memories.")]
Author = Annotated[str | None, typer.Option(help="Only what this author wrote: Agent:Brain, user or import.")]
Cycle = Annotated[int | None, typer.Option(min=1, max=MAX_NUMBER, help="Only what this cycle wrote.")]
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=0, max=MAX_NUMBER, help="At most this many.")]
Top = Annotated[int, typer.Option("-k", min=1, help="How many hits.")]
SearchMode = Annotated[Mode, typer.Option("--mode", help="Match by keywords, by meaning, or by both.")]
Explain = Annotated[bool, typer.Option("--explain", help="Show the parts of each score.")]
Embed = Annotated[bool, typer.Option(help="Embed the new texts now, or leave that to the store's next use.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]


def with_pairs(option: str) -> type[TyperCommand]:
    """A command in which this option takes two values and may be repeated. typer has no annotation for it."""

    class Paired(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            rest, spread = iter(args), []
            for argument in rest:
                if argument != option:
                    spread.append(argument)
                    continue
                spread += [f"{option}={value}" for value in islice(rest, 2)] or [argument]
            return super().parse_args(ctx, spread)

    return Paired


def understood(ltm: LTM, moment: str | None, label: str = "As of") -> datetime | int | None:
    """What the user typed, as an `as_of`. The instant that it stands for is printed on stderr."""
    if moment is None:
        return None
    as_of = parse_moment(moment, from_micros(transactions_of(ltm).read(lambda tx: tx.now)))
    if as_of == 0:
        note((f"{label} commit 0: the empty store", "dim"))
        return as_of
    instant = from_micros(transactions_of(ltm).read(lambda tx: tx.instant(as_of)))
    commit = f"commit {as_of}: " if isinstance(as_of, int) else ""
    note((f"{label} {commit}{instant.astimezone().isoformat(sep=' ')}", "dim"))
    return as_of


def time_of(text: str | None) -> datetime | None:
    """What the user typed as a time in the world."""
    return None if text is None else parse_time(text)


@contextmanager
def as_usage(prefix: str = "") -> Iterator[None]:
    """An address or a scope that the swarm lacks is a mistake in the command, and not a missing thing."""
    try:
        yield
    except NotFound as error:
        raise UsageError(f"{prefix}{error}") from None


def decoded(data: bytes, origin: str) -> str:
    """The text of what a person piped in or edited."""
    from rom.text import Unreadable, decode  # `rom` brings trio, which would slow every command.

    try:
        return decode(data, None, lambda doubt: note(f"{origin}: {doubt}"), "Convert it to UTF-8.")
    except Unreadable as error:
        raise UsageError(f"{origin} cannot be read. {error}") from None


def agrees(question: str) -> bool:
    """Whether there is a person at the terminal, and they say yes."""
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def parse_meta(pairs: list[str] | None) -> dict[str, Any] | None:
    """KEY=VALUE pairs. A value that is JSON, such as 3 or true, is read as JSON, and any other as text."""
    meta = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--meta takes KEY=VALUE, such as team=ops, not {pair[:60]!r}.")
        try:
            meta[key] = json.loads(value, parse_constant=str)
        except (ValueError, RecursionError):
            meta[key] = value
    return meta or None
