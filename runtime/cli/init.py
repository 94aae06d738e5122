"""`brains init`: a project to start from."""

import os
from pathlib import Path

from runtime.cli.display import note, show
from runtime.cli.groups import app
from runtime.errors import Failure
from runtime.examples import examples


@app.command()
def init() -> None:
    """Write a small project in this folder.

    It has a swarm's YAML file, a custom brain and its test, and needs no key. Nothing is overwritten.

    Example: brains init
    """
    templates = sorted(file for file in (examples() / "starter").iterdir() if file.suffix in (".yaml", ".py"))
    if taken := [template.name for template in templates if os.path.lexists(template.name)]:
        raise Failure(
            f"This folder already has {', '.join(taken)}, so nothing was written. Use an empty one."
        )
    for template in templates:
        with Path(template.name).open("xb") as file:
            file.write(template.read_bytes())
        show(f"Wrote {template.name}")
    note("\nNext:\n  brains run brains.yaml\n  brains mem list\n  pytest   (after pip install pytest)")
