"""Following a page of the manual from top to bottom, as its reader would.

A `yaml` or `python` block is saved as the file that the prose named last, and a `diff` block edits that file.
The commands of a `console` block are run, and must print what it shows, where `...` stands for any lines.
This needs only the standard library, so .ci/try_install.py can use it on an installed Brains.
"""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
_BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_VARIES = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?|block \d+|~[a-z0-9]{6}\b")


def follow(page, folder, run, export):
    """Returns the number of commands that were run.

    `run(program, *arguments)` returns the exit status and the output. `export(name, value)` sets a variable.
    """
    file, ran = None, 0
    for prose, language, block in _BLOCK.findall((DOCS / page).read_text("utf-8")):
        if named := re.findall(r"`(\w+\.(?:yaml|py))`", prose):
            file = folder / named[-1]
        if language in ("yaml", "python"):
            file.write_text(block, "utf-8")
        elif language == "diff":
            _edit(file, block)
        for command, shown in _COMMAND.findall(block):
            program, *arguments = shlex.split(command)
            if program == "export":
                export(*arguments[0].split("="))
                continue
            status, out = run(program, *arguments) if program != "cat" else (0, _read(folder, *arguments))
            has_changed = ": changed\n" in shown  # A replay then exits with 1.
            assert status == has_changed, f"{command} exited with {status}:\n{out}"
            assert _shows(out, shown), f"{command} printed:\n{out}\nThe page has:\n{shown}"
            ran += 1
    return ran


def _read(folder, name):
    return (folder / name).read_text("utf-8")


def _edit(file, diff):
    lines, text = diff.splitlines(keepends=True), file.read_text("utf-8")
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert text.count(old) == 1, f"{file.name} does not have these lines exactly once:\n{old}"
    file.write_text(text.replace(old, new), "utf-8")


def _shows(out, shown):
    """A line may be shown without its end, if `...` follows it."""
    parts = [re.escape(part.rstrip("\n")) for part in _VARIES.sub("_", shown).split("...\n")]
    parts[-1] += "(?m:$)"
    return re.search(".*".join(parts), _VARIES.sub("_", out), re.DOTALL)
