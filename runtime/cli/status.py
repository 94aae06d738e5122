"""`brains status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ltm.execution import cycle_search
from ltm.execution.cycle_search import Criteria
from ltm.store import database_of
from runtime.cli.display import counted, show, show_json, show_table
from runtime.cli.groups import app
from runtime.cli.options import Json, Store, open_store, spelt

if TYPE_CHECKING:
    from runtime.reports.status import BrainStatus, JobStatus

BRAINS_SHOWN = 50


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
    _show_brains(found.brains, everything)
    if found.jobs:
        show_table(["job", "for", "requests", "tokens in", "tokens out", "cost"], map(_job_row, found.jobs))
    for role in found.roles:
        if role.waiting:
            show(f"{counted(role.waiting, 'message')} for any free {role.address}.")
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


def _show_brains(brains: "list[BrainStatus]", everything: bool) -> None:
    listed = brains
    if len(brains) > BRAINS_SHOWN and not everything:
        listed = sorted(brains, key=lambda brain: (brain.state == "idle", -brain.waiting))[:BRAINS_SHOWN]
    headings = ["brain", "state", "waiting", "cycles", "tokens in", "tokens out", "cost", "RAM"]
    show_table(headings, map(_row, listed))
    if len(listed) < len(brains):
        show(f"And {len(brains) - len(listed):,} more, which --all lists.")


def _row(brain: "BrainStatus") -> list[str]:
    doing = brain.state + (f" cycle {brain.cycle}" if brain.cycle else "")
    counts = [f"{n:,}" for n in (brain.waiting, brain.cycles, brain.input_tokens, brain.output_tokens)]
    ram = f"{brain.ram.tokens:,} of {brain.ram.budget:,}"
    return [brain.address, doing, *counts, f"{brain.cost:,.4f}", ram]


def _job_row(job: "JobStatus") -> list[str]:
    counts = [f"{n:,}" for n in (job.requests, job.input_tokens, job.output_tokens)]
    return [job.kind, job.brain, *counts, f"{job.cost:,.4f}"]
