"""A surface maps each public name to its traits, which are words. This is its file, and what breaks it.

A name and each of its traits must stay. `required` is the exception: it may go, and may not come, not even on
a new member of an old name. So what may widen, such as the types that an argument takes, has a trait for each
choice, and what may not change, such as the type of a result, is one trait.
"""

import json
import re
from pathlib import Path

FILE = Path(__file__).with_name("surface.txt")
REQUIRED = "required"
RECORD = "python -m tests.release.surface"

_HEAD = f"# The public surface: each name, and what is promised about it. To record an addition: {RECORD}\n"
_GAP = "  "


def default(value):
    """As JSON, and not as `repr` happens to have it."""
    plain = int(value) if isinstance(value, float) and value.is_integer() else value
    return "default=" + json.dumps(plain, separators=(",", ":")).replace(" ", "\\u0020")


def read():
    lines = (line.partition(_GAP) for line in FILE.read_text("utf-8").splitlines()[1:])
    return {name: set(traits.split()) for name, _, traits in lines}


def write(surface):
    lines = (f"{name}{_GAP}{' '.join(sorted(surface[name]))}".rstrip() + "\n" for name in sorted(surface))
    FILE.write_text(_HEAD + "".join(lines), "utf-8")


def breaks(pinned, now):
    found = [f"{name} is gone" for name in pinned.keys() - now.keys()]
    for name, traits in now.items():
        found += [f"{name} has lost {trait}" for trait in pinned.get(name, traits) - traits - {REQUIRED}]
        if REQUIRED in traits - pinned.get(name, set()) and (name in pinned or _had_members(name, pinned)):
            found.append(f"{name} is newly required")
    return sorted(found)


def _had_members(name, pinned):
    """Whether a user may have written the name's owner without it. A key that took no object had no keys."""
    traits = pinned.get(_owner(name))
    took_only_scalars = "." in name and "takes=string" in (traits or ()) and "takes=object" not in traits
    return traits is not None and not took_only_scalars


def _owner(name):
    """That of `a.b(c)` is `a.b`, and that of `a.b` or `a --b` is `a`."""
    return re.sub(r"\([^()]+\)$" if name.endswith(")") else r"[. ][^. ]+$", "", name)
