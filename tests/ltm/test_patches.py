import difflib
import random
import re

import pytest

from ltm import patches


def pairs():
    chance = random.Random(1)
    for _ in range(300):
        kinds = chance.choice([2, 10, 1000])
        old = [str(chance.randrange(kinds)) for _ in range(chance.randrange(40))]
        new = old.copy()
        for _ in range(chance.randrange(5)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randrange(3)] = chance.choices([*old, "new"], k=chance.randrange(3))
        yield old, new


def applied(patch, old):
    new, done = [], 0
    for line in patch.split("\n")[2:]:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            new, done = new + old[done:start], start
            continue
        if line[0] != "+":
            assert old[done] == line[1:]
            done += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[done:]


def test_a_short_text_gets_the_patch_that_difflib_gives():
    for old, new in pairs():
        assert patches.patch(old, new, "a", "b") == "\n".join(
            difflib.unified_diff(old, new, "a", "b", lineterm="")
        )


@pytest.mark.parametrize("most", [0, 30])
def test_the_patch_of_a_long_text_turns_the_old_into_the_new(monkeypatch, most):
    monkeypatch.setattr(patches, "_MOST_PAIRS", most)
    for old, new in pairs():
        assert applied(patches.patch(old, new, "a", "b"), old) == new


def test_many_changes_in_a_long_text_show_as_just_those():
    old = [f"line {n}" for n in range(20_000)]
    new = [line + "!" * (n % 5 == 0) for n, line in enumerate(old)]
    assert patches.patch(old, new, "a", "b").count("\n-line") == 4_000
