"""`brains replay`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runtime.cli import options, stores
from runtime.cli.display import counted, note, progress, show_json
from runtime.cli.groups import app
from runtime.errors import Failure, UsageError
from runtime.moments import parse_moment

if TYPE_CHECKING:
    from runtime.replaying import ReplayResult


@app.command(cls=options.with_pairs("--assume"))
def replay(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="The swarm's YAML file, as it is to be tried.")
    ],
    cycles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CYCLES]...", help="Their numbers, or a file from --save. Default: all."),
    ] = None,
    brain: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Only this brain's cycles.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help=f"Only those begun since {options.MOMENT}.")
    ] = None,
    saw: Annotated[
        str | None, typer.Option(metavar="ID", help="Only those that saw this memory, or this version.")
    ] = None,
    namespace: options.Namespace = None,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="ID TEXT", help="As if the memory had said this. May be repeated."),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="As if it had never been written. May be repeated.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Ask the model, even what the record can answer.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the cycles to a new file, to replay with no store."),
    ] = None,
    store: options.SwarmStore = None,
    as_json: options.Json = False,
) -> None:
    """Run recorded cycles again under a config, and show which go otherwise. It changes nothing.

    Each gets the memory, window, RAM and ROM as they stood for it. Tools, people and other brains answer
    from the record, and so does the model if its request is identical. The exit status is 1 if a cycle
    changed or was stopped, or if none could be replayed.

    Example: brains replay team.yaml --saw Ops:Buyer:Price --assume Ops:Buyer:Price "Steel costs 90."
    """
    import trio

    from brains.whatif.actions import NOT_RUN
    from runtime import config as configs
    from runtime import replaying
    from runtime.cli import comparison
    from runtime.runner import Runner

    numbers, file = _numbers_and_file(cycles or [])
    moment = None if since is None else parse_moment(since)
    asked = replaying.Question(
        numbers, brain, moment, saw, namespace, _pairs(assume or []), without or (), live, file, save
    )
    runner = Runner(configs.load(config), stores.location_of(store) if store else None)
    if brain is not None:
        with options.as_usage("--brain: "):
            runner.directory.resolve(brain)
    with closing(runner.store), progress("Replaying") as advance:

        def tell(result: "ReplayResult", done: int, total: int) -> None:
            if not as_json and (result.changed or numbers):
                comparison.show_result(result)
            advance(done, total)

        results = trio.run(partial(replaying.replay, runner, asked, tell, note))
    if as_json:
        show_json(results)
    comparison.show_summary(results, as_json)
    replayed = [result for result in results if result.after.ending not in NOT_RUN]
    if save:
        note(f"Saved to {save}.")
    if not results:
        raise Failure("No cycle matches. `brains status` and `brains trace` show what has run.")
    if not replayed or (numbers and len(replayed) < len(results)):
        raise Failure(f"{counted(len(results) - len(replayed), 'cycle')} could not be replayed.")
    raise typer.Exit(int(any(result.changed or result.after.ending == "stopped" for result in results)))


def _numbers_and_file(given: list[str]) -> tuple[list[int] | None, str | None]:
    files = [each for each in given if not (each.isascii() and each.isdecimal() and len(each) < 19)]
    numbers = [int(each) for each in given if each not in files]
    if len(files) > 1:
        raise UsageError(f"Give numbers of cycles, and at most one saved file, not {files[1][:80]!r} too.")
    return numbers or None, next(iter(files), None)


def _pairs(values: list[str]) -> dict[str, str]:
    if len(values) % 2:
        raise UsageError('--assume takes an id and a text, as in: --assume Ops:Buyer:Price "Steel costs 90."')
    if len(set(values[::2])) < len(values) // 2:
        raise UsageError("--assume names a memory twice. Give each one text.")
    return dict(zip(values[::2], values[1::2], strict=True))
