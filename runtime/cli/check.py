"""`brains check`: whether a swarm could run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from runtime.checks.finding import Finding
from runtime.cli.display import counted, show, show_json
from runtime.cli.groups import app
from runtime.cli.options import Yes, agrees
from runtime.errors import Failure, UsageError

_STYLES = {"ok": "green", "skipped": "dim", "warning": "yellow", "failed": "bold red"}


@app.command()
def check(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A swarm's YAML file.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Reach no model, embedder or server.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, for editors.")] = False,
    yes: Yes = False,
) -> None:
    """Check a swarm's file without running it.

    The code that it names is imported, and each MCP server is started. Each model is asked for a typed
    answer and a tool call, and each brain's tools and instructions are measured against its context.
    The embedder gets one text.

    Example: brains check brains.yaml
    """
    import trio

    from runtime.checks.swarm import Checks
    from runtime.config import load
    from runtime.config.editors import json_schema

    if schema:
        show_json(json_schema())
        return
    if file is None:
        raise UsageError("Name the file to check, as in: brains check brains.yaml")
    plan = load(file)
    brains = sum(role.replicas or 1 for role in plan.roles)
    agents = len({role.agent for role in plan.roles})
    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        show((f"{finding.verdict:8}", _STYLES[finding.verdict]), f"{finding.subject}: {finding.text}")

    report(Finding("ok", str(file), f"{counted(brains, 'brain')} in {counted(agents, 'agent')}"))
    checks = Checks(plan, report, agrees if sys.stdin.isatty() and not yes else None)
    if offline:
        checks.offline()
    else:
        trio.run(checks.online)
    if failures := sum(finding.verdict == "failed" for finding in findings):
        raise Failure(f"{counted(failures, 'check')} failed. The file itself is valid.")
