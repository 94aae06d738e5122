"""Printing a replay beside its record."""

import json
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from brains.whatif.actions import NOT_COMPARED, Actions, ReplayResult
from runtime.cli.display import counted, note, one_line, show

LONGEST = 2_000
"""Characters of one text. `--json` has all of it."""

_LISTED = 10
_ENDINGS = {"dead": "fails", "unrecorded": "stops", "stopped": "is stopped", "unfinished": "has not ended"}


def show_result(result: ReplayResult) -> None:
    """What it did is marked with -, what it does now with +, and what is the same with neither."""
    message, after = result.message, result.after
    place = f" in {message.namespace}" if message.namespace else ""
    verdict = "changed" if result.changed else "the same"
    if after.ending in NOT_COMPARED:
        verdict = f"not replayed, as {after.reason}"
    show((f"Cycle {result.cycle}, {result.brain}{place}: {verdict}", "bold"))
    show((f"  from {one_line(message.speaker)}: {one_line(message.text)}", "dim"))
    if after.ending not in NOT_COMPARED:
        was, now = _lines(result.before), _lines(after if result.changed else result.before)
        for kind, start, stop, first, last in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            if kind == "equal":
                _show_lines(" ", was[start:stop], "")
            else:
                _show_lines("-", was[start:stop], "red")
                _show_lines("+", now[first:last], "green")
    show()


def show_summary(results: Sequence[ReplayResult], aside: bool) -> None:
    """With `aside`, it goes to stderr."""
    say, left_out = note if aside else show, defaultdict(list)
    for result in results:
        if result.after.ending in NOT_COMPARED:
            left_out[result.after.reason].append(str(result.cycle))
    ran = len(results) - sum(map(len, left_out.values()))
    changed, requests = sum(each.changed for each in results), sum(each.requests for each in results)
    tokens = sum(each.usage.input_tokens + each.usage.output_tokens for each in results)
    cost = sum(each.cost for each in results)
    spent = (
        counted(requests, "model request")
        + f", {tokens:,} tokens" * bool(tokens)
        + f", cost {cost:.4f}" * bool(cost)
    )
    if results:
        say(f"Replayed {counted(ran, 'cycle')}: {changed:,} changed, {ran - changed:,} the same. {spent}.")
    for reason, numbers in left_out.items():
        listed = ", ".join(numbers[:_LISTED]) + ", ..." * (len(numbers) > _LISTED)
        say(f"Not replayed, as {reason}: {counted(len(numbers), 'cycle')} ({listed}).")


def _lines(actions: Actions) -> list[str]:
    return [
        *(f"calls {call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in actions.called),
        *(f"writes {memory.id.latest}: {memory.text}{_meta(memory.meta)}" for memory in actions.wrote),
        *actions.other,
        *(f"sends {block.recipient}: {block.text}" for block in actions.sent),
        *(f"says: {block.text}" for block in actions.said),
        *[": ".join(filter(None, (_ENDINGS.get(actions.ending), actions.reason)))]
        * (actions.ending != "done"),
    ]


def _meta(meta: dict[str, object]) -> str:
    return f" (meta {json.dumps(meta, ensure_ascii=False)})" if meta else ""


def _show_lines(mark: str, lines: Sequence[str], style: str) -> None:
    for line in lines:
        text = line[:LONGEST] + f" [and {len(line) - LONGEST:,} more characters]" * (len(line) > LONGEST)
        show((f"{mark} " + text.replace("\n", f"\n{mark}   "), style))
