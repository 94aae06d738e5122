"""The command line: its flags and variables, and the fields that `--json` prints on the format-1 store."""

import contextlib
import inspect
import json
import re
import shlex
import typing
from pathlib import Path

from brains import Brain, tool
from runtime.cli.chat.commands import NAMES
from tests.release.format_1.team import PLAN, copy_to
from tests.release.surface.pins import REQUIRED, default
from tests.release.surface.python import OURS
from tests.support.cli import brains, commands

ROOT = Path(__file__).parents[3]

SAMPLES = {
    "status": ["--all"],
    "trace": ["{cycle}"],
    "dead list": [""],
    "rom list": [""],
    "store verify": [""],
    "namespace list": [""],
    "store stats": [""],
    "timeline": [""],
    "timeline list": [""],
    "timeline search": ["Porto -k 100"],
    "mem show": [PLAN],
    "mem list": [""],
    "mem history": ["Home:Companion:Tea"],
    "mem log": [""],
    "mem diff": [PLAN],
    "mem why": ["Ops:Foreman:Tools", "Home:Companion:Chess", PLAN],
    "mem impact": [PLAN, "--block 1"],
    "mem search": ["roof"],
    "mem similar": [PLAN],
    "mem add": ["Ops:Shared:New text"],
    "mem edit": ["Ops:Shared:New changed", "Ops:Foreman:Tools changed"],
    "mem restore": ["Ops:Shared:New:1"],
    "mem pin": ["Ops:Shared:New"],
    "mem forget": ["Ops:Shared:New"],
    "mem unforget": ["Ops:Shared:New"],
    "mem revert": ["--author Ops:Foreman --yes"],
    "mem erase": ["Ops:Shared:New --yes"],
    "timeline erase": ["--block 1 --preview"],
    "mem import": ["rows.json --no-embed"],
    "timeline import": ["rows.json --no-embed"],
    "timeline branch": ["1"],
    "send": ["Ops:Foreman Hello"],
    "store prune": ["--before now"],
    "run": [
        "swarm.yaml --send Pin:Echo Hello",
        "swarm.yaml --send Pin:Ask pay --send Pin:Ask a --send Pin:Ask b",
    ],
    "replay": ["swarm.yaml"],
    "pending list": [""],
    "pending approve": ["1"],
    "pending deny": ["2 No"],
    "pending answer": ["3 Yes"],
}
"""Arguments for each command that takes `--json`, in the order in which they are run."""

ENDLESS = {"timeline follow"}
"""It prints the blocks that `timeline list` does."""

_FILES = {
    "rows.json": json.dumps([{"speaker": "Ana", "text": "Hello."}]),
    "swarm.yaml": """
models: {default: {provider: "tests.support.literal_model:LiteralModel"}}
agents: {Pin: {brains: {Echo: {compactor: off}, Ask: {class: "tests.release.surface.commands:Asker"}}}}
""",
}
_FREE_FORM = {"meta", "why", "rom", "body", "parameters", "schema", "arguments", "paused", "dead", "extra"}
"""Fields whose keys are data."""

_KINDS = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


@tool(approve=True)
def pay(amount: int) -> str:
    """Pay."""
    return "Paid."


class Asker(Brain):
    async def think(self, cycle):
        await (cycle.call(pay, amount=1) if cycle.message.text == "pay" else cycle.ask_person("Well?", 3600))


def flags(named):
    found = {}
    for name, command in named.items():
        found[f"cli {name}"] = set()
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        arguments = [each for each in command.params if not each.opts[0].startswith("-")]
        for each in command.params:
            traits = {f"takes={kind}" for kind in _takes(hints[each.name])}
            traits |= {REQUIRED} if each.required else {default(_plain(each.default))}
            spellings = (
                [f"<{arguments.index(each) + 1}>"] if each in arguments else each.opts + each.secondary_opts
            )
            found |= {f"cli {name} {spelling}": traits for spelling in spellings}
    return found


def words():
    source = "".join(file.read_text("utf-8") for package in OURS for file in (ROOT / package).rglob("*.py"))
    variables = {f"environment {name}": set() for name in re.findall(r'"(BRAINS_[A-Z_]+)"', source)}
    return variables | {f"chat {name}": set() for name in NAMES}


def outputs(folder):
    printing = {
        name for name, command in commands().items() if any("--json" in p.opts for p in command.params)
    }
    unsampled = {name.removeprefix("brains ") for name in printing} - SAMPLES.keys() - ENDLESS
    assert not unsampled, f"Add {unsampled} to SAMPLES in {Path(__file__).name}."
    found, store = {}, copy_to(folder)
    with contextlib.chdir(folder):
        for name, text in _FILES.items():
            Path(name).write_text(text)
        cycle = brains("mem", "show", "Ops:Writer:Tiles", "--store", store, "--json").json["cycle"]
        for name, samples in SAMPLES.items():
            for sample in samples:
                arguments = shlex.split(f"{name} {sample.format(cycle=cycle)}")
                _note(found, f"json brains {name} ->", brains(*arguments, "--store", store, "--json").json)
    return found


def _note(found, name, value):
    """A field has a trait for being there, and one for each type that it was seen with."""
    if isinstance(value, list):
        for item in value:
            _note(found, f"{name}[]", item)
    elif isinstance(value, dict):
        traits = found.setdefault(name, set())
        for key, inner in value.items():
            traits.add(key if inner is None else f"{key}={_KINDS[type(inner)]}")
            if not (key in _FREE_FORM and isinstance(inner, dict)):
                _note(found, f"{name}.{key}", inner)
        traits -= {trait.partition("=")[0] for trait in traits if "=" in trait}


def _takes(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return {f"'{each}'" for each in arguments}
    if origin:
        return {kind for each in arguments for kind in _takes(each)} | ({"many"} if origin is list else set())
    return {bool: {"nothing"}, int: {"integer"}, float: {"number"}, type(None): set()}.get(hint, {"text"})


def _plain(value):
    return str(value) if isinstance(value, Path) else value
