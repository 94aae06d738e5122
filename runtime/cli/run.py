"""`brains run`."""

from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ltm.execution.inbox import PERSON
from runtime.cli import logs, options, serve, stores
from runtime.cli.display import note, show, show_json
from runtime.cli.groups import app
from runtime.errors import UsageError

if TYPE_CHECKING:
    from runtime.cli.narrator import Narrator
    from runtime.runner import Runner
    from runtime.summary import Summary


@app.command(cls=options.with_pairs("--send"))
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The swarm's YAML file.")],
    store: options.SwarmStore = None,
    send: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS TEXT", help="Send this message. May be repeated.")
    ] = None,
    thread: options.Thread = None,
    namespace: options.ToNamespace = None,
    speaker: options.Speaker = PERSON,
    forever: Annotated[bool, typer.Option("--forever", help="Wait for more work until stopped.")] = False,
    serving: Annotated[
        bool, typer.Option("--serve", help="Serve the inspector and the HTTP API too. Implies --forever.")
    ] = False,
    port: serve.Port = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only what is said, and failures.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")] = False,
    log_level: Annotated[logs.Level | None, typer.Option(help="`info` logs each cycle.")] = None,
    log_json: Annotated[bool, typer.Option("--log-json", help="Log as JSON lines, from `info` up.")] = False,
) -> None:
    """Run a swarm until no work is left. Run again, it resumes. Ctrl-C stops it cleanly.

    Example: brains run team.yaml --send Ops:Reporter "What is left to do?"
    """
    import trio

    from runtime import config
    from runtime.cli import narrator
    from runtime.runner import Runner

    if port is not None and not serving:
        raise UsageError("--port is the port of --serve. Add that.")
    if not send and (thread is not None or namespace is not None or speaker != PERSON):
        raise UsageError("--thread, --namespace and --speaker go with --send. A run serves everybody.")
    logs.set_up(log_level, log_json)
    runner = Runner(config.load(file), stores.location_of(store) if store else None)
    messages = _addressed(runner, send or [])
    teller = narrator.Narrator(quiet)
    if not as_json:
        runner.observer = teller
    with (
        serve.Site(port, say=note if as_json else show) if serving else nullcontext() as site,
        closing(runner.store),
    ):
        ltm = runner.store.open()
        for address, text in messages:
            runner.send(address, text, thread, namespace, speaker)
        work = partial(_run_until_signal, runner, teller, forever or serving)
        summary = trio.run(site.beside, ltm, work, runner) if site else trio.run(work)
    named, again = stores.spelt(store, file), stores.command_line("run", file, store)
    if as_json:
        show_json(summary)
        narrator.show_troubles(summary, named, again)
    else:
        narrator.show_summary(summary, named, again)
    raise typer.Exit(0 if summary.ok else 1)


async def _run_until_signal(runner: "Runner", narrator: "Narrator", forever: bool) -> "Summary":
    import trio

    from runtime.cli.signals import STOPS, heeding

    def stop() -> None:
        note("Stopping. Once more, and running cycles are left for the next run.")
        if runner.current:
            runner.stop()
        else:
            starting.cancel()

    with trio.CancelScope() as starting:
        async with heeding(stop, *STOPS), narrator.printing():
            return await runner.run(forever=forever, patient=forever)
    raise KeyboardInterrupt


def _addressed(runner: "Runner", values: list[str]) -> list[tuple[str, str]]:
    """All are checked before any is sent."""
    if len(values) % 2:
        raise UsageError('--send takes an address and a text, as in: --send Ops:Reporter "Hello".')
    with options.as_usage("--send: "):
        return list(zip(map(runner.directory.resolve, values[::2]), values[1::2], strict=True))
