"""`brains trace`."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ltm.store import database_of
from runtime.cli import groups
from runtime.cli.display import counted, note, one_line, show, show_json, when
from runtime.cli.options import Json, Store
from runtime.cli.pending import show_items
from runtime.cli.stores import open_store, spelt
from runtime.cli.views import show_message, show_text
from runtime.errors import Failure, UsageError

if TYPE_CHECKING:
    from runtime.reports.parked import Waits
    from runtime.reports.trace import ModelCall, Reply, Trace, TracedJob, TracedStep


@groups.app.command()
def trace(
    cycle: Annotated[
        int | None, typer.Argument(metavar="CYCLE", help="Its number, as `brains run` prints it.")
    ] = None,
    block: Annotated[
        int | None, typer.Option(help="In place of a cycle, show what the compactor made of this turn.")
    ] = None,
    request: Annotated[
        bool, typer.Option("--request", help="Print only each request's body, as one line of JSON.")
    ] = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Show what a cycle's model was shown, and what the cycle did, with tokens and time.

    Example: brains trace 17 --store team.yaml
    """
    from runtime.reports import trace as report

    if cycle is None and block is not None:
        _trace_turn(block, request, store, as_json)
        return
    if cycle is None or block is not None:
        raise UsageError("Give either a cycle's number, as in `brains trace 17`, or --block with a turn's.")
    with open_store(store) as ltm:
        found = database_of(ltm).read(lambda tx: report.trace(tx, cycle))
    if request:
        _show_requests(found)
    elif as_json:
        show_json(found)
    else:
        _show_trace(found)
        for job in found.jobs:
            _show_job(job, in_full=False)
        if any(job.calls for job in found.jobs):
            turn = next(job.turns[0] for job in found.jobs if job.calls)
            note(f"For those requests: brains trace --block {turn} --store {spelt(store, None)}")
        if found.waits:
            _show_waits(found.waits, found.cycle.parked, spelt(store, None))
    if not found.whole:
        note("Its journal was pruned or erased, so this is all that is left.")
    if erased := [id for step in found.steps if step.desk for id in step.desk.erased]:
        note(f"The model saw text that has been erased since, in blocks {', '.join(map(str, erased))}.")


def _trace_turn(block: int, request: bool, store: str | None, as_json: bool) -> None:
    from runtime.reports import trace as report

    with open_store(store) as ltm:
        turn = ltm.timeline.get(block)
        jobs = database_of(ltm).read(lambda tx: report.jobs_on(tx, [turn.id]))
    if not jobs:
        raise Failure(
            f"No job has read block {block}. The compactor reads a message once its cycle has ended, "
            "and other turns if `learn_from` names their thread."
        )
    if as_json and not request:
        show_json(jobs)
        return
    for job in jobs:
        if request:
            for call in job.calls:
                show_json(call.body or call.request, indent=None)
        else:
            _show_job(job, in_full=True)


def _show_job(job: "TracedJob", in_full: bool) -> None:
    """`in_full` adds the last turn of each request, which is the part that varies, and its reply."""
    usages = [call.reply.usage for call in job.calls if call.reply]
    tokens = sum(usage.input_tokens for usage in usages), sum(usage.output_tokens for usage in usages)
    spent = f"{counted(len(job.calls), 'request')}, {_spent(*tokens, sum(call.cost for call in job.calls))}"
    figures = [f"read {'block' if len(job.turns) == 1 else 'blocks'} {', '.join(map(str, job.turns))}"]
    figures += [spent if job.calls else "no request on record", *["unfinished"] * (not job.finished_at)]
    show((f"\nThe {job.kind} of {job.brain}", "bold"), f": {'; '.join(figures)}")
    for call in job.calls if in_full else ():
        show((f"  asked {one_line(call.model)}", "cyan"))
        show_text(call.request.turns[-1].text)
        if call.reply:
            details, text = _account_of_call(call, call.reply)
            show((f"  reply: {', '.join(details[1:])}", "cyan"))
            show_text(text)
    for id in job.wrote:
        show(("  learned ", "green"), str(id))
    for text in job.notes:
        show((f"  {one_line(text, 1000)}", "yellow"))


def _show_requests(found: "Trace") -> None:
    calls = [step.call for step in found.steps if step.call]
    if not calls:
        reason = "made no request of a model" if found.whole else "has had its journal pruned or erased"
        raise Failure(f"Cycle {found.cycle.id} {reason}.")
    for call in calls:
        show_json(call.body or call.request, indent=None)


def _show_trace(found: "Trace") -> None:
    cycle = found.cycle
    figures = ["parked" if cycle.parked else cycle.state, f"began {when(cycle.started_at)}"]
    if cycle.finished_at:
        took = cycle.finished_at - cycle.started_at
        figures.append(f"took {took.total_seconds():.2f} s")
    figures.append(_spent(cycle.input_tokens, cycle.output_tokens, cycle.cost))
    show((f"Cycle {cycle.id} of {cycle.brain}", "bold"), f": {', '.join(figures)}")
    show_message(cycle.message)
    if not any(step.desk for step in found.steps):
        _show_start(found)
    for step in found.steps:
        _show_step(step, cycle.started_at)
    if found.partial:
        show(("\nAn unfinished reply:", "bold"))
        show_text(found.partial)
    if cycle.error:
        show(("\nIt did not finish:", "bold red"))
        show_text(cycle.error)


def _show_waits(waits: "Waits", parked: bool, store: str) -> None:
    if waits.pending or waits.replies or waits.wake_at:
        show(("\nIt waits for:", "bold yellow"))
    elif parked:
        show("\nWhat it waited for has come. A running swarm goes on with it, or else the next `brains run`.")
    for reply in waits.replies:
        where = (
            f"brains trace {reply.cycle} --store {store}" if reply.cycle else "it has yet to take the request"
        )
        show(f"A reply from {reply.brain}: {where}")
    if waits.wake_at:
        show(f"The time {when(waits.wake_at)}, when a run wakes it.")
    if waits.pending:
        show_items(waits.pending, store)
    if waits.behind:
        show(f"Behind it in its thread: {counted(waits.behind, 'message')}.")


def _show_start(found: "Trace") -> None:
    for name, value in found.rom.items():
        show((f"ROM {one_line(name)}: ", "dim"), one_line(value))
    if found.ram:
        show(("RAM: ", "dim"), ", ".join(map(str, found.ram)))


def _show_step(step: "TracedStep", started: datetime) -> None:
    details, text = _account_of(step)
    seconds = max(0.0, (step.block.committed_at - started).total_seconds())
    heading = f"\n{step.block.step or '-':>3} {seconds:7.2f} s  "
    show((heading, "dim"), (step.op or "note", "bold"), f"  {one_line(', '.join(details), 1000)}".rstrip())
    if text:
        show_text(text)
    for part in step.desk.parts if step.desk else ():
        show((f"  {part.name}, about {counted(part.tokens, 'token')}", "cyan"))
        show_text(part.text)


def _account_of(step: "TracedStep") -> tuple[list[str], str]:
    """What to say beside a step's name, and the text to put under it."""
    block = step.block
    if step.desk:
        return [counted(step.desk.tokens, "token")], ""
    if step.call and step.call.reply:
        return _account_of_call(step.call, step.call.reply)
    if step.error:
        return [f"failed with {step.error}"], block.text
    if step.op and block.kind == "system":
        return [*map(str, step.memories)] or [block.text.removeprefix(step.op).strip()], ""
    return [f"to {block.recipient}"] if block.recipient else [], block.text


def _account_of_call(call: "ModelCall", reply: "Reply") -> tuple[list[str], str]:
    spent = _spent(reply.usage.input_tokens, reply.usage.output_tokens, call.cost)
    details = [call.model, spent, f"{call.seconds:.2f} s", *["cut short"] * reply.truncated]
    asked = [f"calls {each.name} {json.dumps(each.arguments, ensure_ascii=False)}" for each in reply.calls]
    thought = reply.thinking and f"thinks {reply.thinking}"
    return details, "\n".join(filter(None, [thought, reply.text, *asked]))


def _spent(tokens_in: int, tokens_out: int, cost: float) -> str:
    return f"{tokens_in:,} tokens in and {tokens_out:,} out" + (f", cost {cost:,.4f}" if cost else "")
