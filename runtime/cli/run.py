"""`brains run`."""

import signal
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from ltm import NotFound
from runtime.cli import options, serve
from runtime.cli.groups import app
from runtime.display import note, show, show_json
from runtime.errors import UsageError

if TYPE_CHECKING:
    from runtime.summary import Summary
    from runtime.swarm import Swarm


class _PairedSend(TyperCommand):
    """Lets `--send` take two values and be repeated, for which typer has no annotation."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest, spread = iter(args), []
        for argument in rest:
            if argument != "--send":
                spread.append(argument)
                continue
            spread += [f"--send={value}" for value in islice(rest, 2)] or [argument]
        return super().parse_args(ctx, spread)


@app.command(cls=_PairedSend)
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The swarm's YAML file.")],
    store: options.SwarmStore = None,
    send: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS TEXT", help="Send this message. May be repeated.")
    ] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Wait for more work until stopped.")] = False,
    serving: Annotated[
        bool, typer.Option("--serve", help="Serve the inspector and the HTTP API too. Implies --forever.")
    ] = False,
    port: serve.Port = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only what is said, and failures.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")] = False,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"] | None, typer.Option(help="`info` logs each cycle.")
    ] = None,
    log_json: Annotated[bool, typer.Option("--log-json", help="Log as JSON lines, from `info` up.")] = False,
) -> None:
    """Run a swarm until no work is left. Run again, it resumes. Ctrl-C stops it cleanly.

    Example: brains run team.yaml --send Ops:Reporter "What is left to do?"
    """
    import trio

    from runtime import documents, logs, narrator
    from runtime.swarm import Swarm

    logs.set_up(log_level, log_json)
    swarm = Swarm.from_yaml(file, store=store and options.location_of(store))
    messages = _addressed(swarm, send or [])
    if not as_json:
        swarm._observer = narrator.Narrator(quiet)
    if port is not None and not serving:
        raise UsageError("--port is the port of --serve. Add that.")
    with serve.Site(port, say=note if as_json else show) if serving else nullcontext() as site, swarm:
        for address, text in messages:
            swarm.send(address, text)
        work = partial(run_until_signal, swarm, forever or serving)
        summary = trio.run(site.beside, swarm.store, work) if site else trio.run(work)
    named = options.spelt(store, file)
    if as_json:
        show_json(documents.document(summary) | {"ok": summary.ok})
        narrator.show_troubles(summary, named)
    else:
        narrator.show_summary(summary, named)
    raise typer.Exit(0 if summary.ok else 1)


async def run_until_signal(swarm: "Swarm", forever: bool) -> "Summary":
    import trio

    async def heed(stop_starting: Callable[[], None], task_status: trio.TaskStatus[None]) -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            task_status.started()
            async for _ in signals:
                note("Stopping. Once more, and running cycles are left for the next run.")
                swarm.stop() if swarm._run else stop_starting()

    async with trio.open_nursery() as nursery:
        await nursery.start(heed, nursery.cancel_scope.cancel)
        summary = await swarm.run(forever=forever)
        nursery.cancel_scope.cancel()
        return summary
    raise KeyboardInterrupt


def _addressed(swarm: "Swarm", values: list[str]) -> list[tuple[str, str]]:
    """All are checked before any is sent."""
    if len(values) % 2:
        raise UsageError('--send takes an address and a text, as in: --send Ops:Reporter "Hello".')
    try:
        pairs = zip(values[::2], values[1::2], strict=True)
        return [(swarm._directory.resolve(address), text) for address, text in pairs]
    except NotFound as error:
        raise UsageError(f"--send: {error}") from None
