"""`brains status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ltm.execution import cycle_search
from ltm.execution.blockers import Blocker
from ltm.execution.cycle_search import Criteria
from ltm.store import database_of
from runtime.cli.display import counted, one_line, show, show_json, show_table
from runtime.cli.groups import app
from runtime.cli.options import Json, Store
from runtime.cli.stores import open_store, spelt

if TYPE_CHECKING:
    from runtime.reports.status import BrainStatus, JobStatus, Status, Use

BRAINS_SHOWN = 50
LONGEST_LINE = 500


@app.command()
def status(
    everything: Annotated[bool, typer.Option("--all", help="List every brain of a large swarm.")] = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Show what each brain is doing, what waits for it and what it has used.

    Example: brains status --store team.yaml
    """
    from runtime.reports import status as report

    with open_store(store) as ltm:
        found, parked = database_of(ltm).read(
            lambda tx: (report.status(tx), cycle_search.newest(tx, Criteria(state="parked"), 1))
        )
    if as_json:
        show_json(found)
        return
    _show_brains(found, everything)
    if found.jobs:
        show_table(["job", "for", "requests", "tokens in", "tokens out", "cost"], map(_job_row, found.jobs))
    if found.total.cycles or found.jobs:
        _, tokens_in, tokens_out, cost = _figures(found.total)
        cycles = counted(found.total.cycles, "cycle")
        show(f"In all: {cycles}, {tokens_in} tokens in, {tokens_out} out, cost {cost}.")
    for role in found.roles:
        if role.waiting:
            show(f"{counted(role.waiting, 'message')} for any free {role.address}.")
    _show_blockers(found.blockers)
    places = ", ".join(f"process {worker.pid} on {worker.host}" for worker in found.workers)
    show(f"Running in {places}." if places else "Not running.")
    if found.parked:
        behind = f", with {counted(found.behind_parked, 'message')} behind" * bool(found.behind_parked)
        first = f". See what one waits for: brains trace {parked[0].id} --store {spelt(store, None)}"
        show((f"{counted(found.parked, 'cycle')} parked", "yellow"), behind, first)
    if found.pending:
        count = counted(found.pending, "decision waits", "decisions wait")
        show((f"{count} for a person", "yellow"), f". See: brains pending list --store {spelt(store, None)}")
    if found.dead:
        show((counted(found.dead, "dead letter"), "red"), ". See them with: brains dead list")


def _show_blockers(found: list[Blocker]) -> None:
    paused: dict[str, list[str]] = {}
    for each in found:
        if each.kind == "paused":
            paused.setdefault(each.reason, []).append(each.subject)
        else:
            heading = "Stopped" if each.kind == "stopped" else "Waiting"
            show((heading, "red"), f": {one_line(each.reason, LONGEST_LINE).rstrip('.')}.")
    for reason, (first, *rest) in paused.items():
        show((f"{first}{f' and {len(rest):,} more' * bool(rest)} paused", "yellow"), f": {reason}.")


def _show_brains(found: "Status", everything: bool) -> None:
    listed = brains = found.brains
    if len(brains) > BRAINS_SHOWN and not everything:
        first_of_role = {brain.role: brain.address for brain in reversed(brains)}
        used = [b for b in brains if b.cycles or b.state != "idle" or first_of_role[b.role] == b.address]
        used.sort(key=lambda brain: (brain.state == "idle", -brain.waiting, -brain.cost, -brain.cycles))
        listed = used[:BRAINS_SHOWN]
    left = {role.address for role in found.roles if role.left}
    rows = [_row(brain, brain.role in left) for brain in listed]
    if everything or len(found.former_brains) == 1:
        rows += [_former_row(each.address, each) for each in found.former_brains]
    elif found.former_brains:
        rows.append(_former_row(counted(len(found.former_brains), "former replica"), *found.former_brains))
    show_table(["brain", "state", "waiting", "cycles", "tokens in", "tokens out", "cost", "RAM"], rows)
    if len(listed) < len(brains):
        show(f"And {len(brains) - len(listed):,} more, which --all lists.")


def _row(brain: "BrainStatus", has_left: bool) -> list[str]:
    doing = ("left" if has_left else brain.state) + (f" cycle {brain.cycle}" if brain.cycle else "")
    ram = f"{brain.ram.tokens:,} of {brain.ram.budget:,}"
    return [brain.address, doing, f"{brain.waiting:,}", *_figures(brain), ram]


def _former_row(name: str, *used: "Use") -> list[str]:
    return [name, "left", "", *_figures(*used), ""]


def _figures(*used: "Use | BrainStatus") -> list[str]:
    sums = (sum(getattr(each, name) for each in used) for name in ("cycles", "input_tokens", "output_tokens"))
    return [*(f"{number:,}" for number in sums), f"{sum(each.cost for each in used):,.4f}"]


def _job_row(job: "JobStatus") -> list[str]:
    counts = [f"{n:,}" for n in (job.requests, job.input_tokens, job.output_tokens)]
    return [job.kind, job.brain, *counts, f"{job.cost:,.4f}"]
