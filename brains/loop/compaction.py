"""Keeping a long tool loop within the model's context.

Nothing changes until the loop no longer fits, and then much does at once, so that a provider's prompt cache
mostly hits. First the results that the model has seen, and long arguments, become pointers to their blocks.
Once the pointers themselves take much of the room, the model sums them up. The model is warned beforehand.
"""

import json
from dataclasses import dataclass, field, replace

from brains.desk.fitting import TURN_OVERHEAD, size_of
from brains.desk.text import entry, quoted_size
from brains.loop.rounds import Round
from brains.models.base import Request, Turn
from brains.tokens import Count, equal_shares, fitting, shorten

WARN_SHARE = 1 / 2
POINTERS_SHARE = 1 / 3
SUMMARY_SHARE = 1 / 6
"""Parts of the room: at which the model is warned, at which pointers are summed up, and for the summary."""

NOTICE = (
    "Notice: your context is filling up, so results that you have seen will soon be removed from it. "
    "In the text of your next reply, which stays, note what you will still need from them."
)
_SUM_UP = (
    "Your context is full, so the work above will be replaced by what you write now. Call no tool, and do "
    "not answer the message yet. In at most {words} words, write down what you have done, every finding and "
    "figure that you will still need, the blocks worth reading again, and what is left to do."
)


@dataclass(frozen=True)
class CompactionPlan:
    """What one compaction does. It is journalled, so a replay does the same whatever its model's context.

    With none of these set, it only warns. `keeps` cuts the newest results, if they alone are too long.
    """

    put_away: bool = False
    sum_up: bool = False
    brief: bool = False
    keeps: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        if not self.put_away:
            return "warned the model that its context is filling up"
        return f"replaced old results by {'a summary' if self.sum_up else 'pointers'}"


@dataclass
class Transcript:
    """The turns after the desk. `summary` stands for the first `summed_up` calls."""

    rounds: list[Round] = field(default_factory=list)
    summary: str = ""
    summed_up: int = 0
    warned: bool = False

    def turns(self) -> list[Turn]:
        return [*self._opening(), *(turn for each in self.rounds for turn in each.turns())]

    def size(self, count: Count) -> int:
        return size_of(self._opening(), count) + sum(each.size(count) for each in self.rounds)

    def plan(self, room: int, count: Count) -> CompactionPlan | None:
        """None if nothing need be done."""
        if not self.rounds:
            return None
        size, noticed = self.size(count), room - count(NOTICE) - 2
        if size <= (room if self.warned else noticed):
            return (
                CompactionPlan()
                if size > room * WARN_SHARE and self.rounds[-1].results and not self.warned
                else None
            )
        *old, last = self._after(CompactionPlan(put_away=True))
        left = room - size_of(self._opening(), count) - sum(each.size(count) for each in old)
        sum_up = bool(old) and (room - left > room * POINTERS_SHARE or last.size(count) > left)
        if sum_up:
            left = room - int(room * SUMMARY_SHARE) - count(self._heading()) - 2 * TURN_OVERHEAD
        if last.size(count) <= left:
            return CompactionPlan(True, sum_up)
        return CompactionPlan(True, sum_up, True, _keeps(replace(last, brief=True), left, count))

    def summary_request(self, desk: tuple[Turn, ...], room: int, count: Count) -> Request:
        """It has the results that are about to go, as many of them whole as fit."""
        task = _SUM_UP.format(words=max(20, int(room * SUMMARY_SHARE) // 3))
        parts = [turn.text for turn in self._opening()] + [each.transcript() for each in self.rounds[:-1]]
        for back in range(len(self.rounds) - 1, 0, -1):
            if sum(map(count, parts)) + count(task) > room:
                parts[-back] = _put_away(self.rounds[-back - 1]).transcript()
        latest = self.rounds[-1].reply.text.strip()
        work = "\n".join([*parts, entry("You wrote:", latest)] if latest else parts)
        work = shorten(work, fitting(work, room - count(task), count))
        return Request((desk[0], Turn("user", f"{desk[-1].text}\n\n# Your work so far\n{work}\n\n{task}")))

    def apply(self, plan: CompactionPlan, summary: str = "") -> None:
        self.rounds, self.warned = self._after(plan), True
        if plan.sum_up:
            *old, last = self.rounds
            self.summary, self.rounds = summary, [last]
            self.summed_up += sum(len(each.results) for each in old)

    def fit_summary(self, written: str, room: int, count: Count) -> str:
        """If the model wrote none, the latest of its calls stand in."""
        calls = (
            f"{c.name} {json.dumps(c.arguments)[:200]}" for r in self.rounds[-2::-1] for c in r.reply.calls
        )
        text = written.strip() or "\n".join(["Your calls, the latest first:", *calls, self.summary])
        return shorten(text, fitting(text, int(room * SUMMARY_SHARE), quoted_size(count)))

    def _after(self, plan: CompactionPlan) -> list[Round]:
        *old, last = self.rounds
        if plan.keeps:
            cut = [replace(result, keep=keep) for result, keep in zip(last.results, plan.keeps, strict=True)]
            last = replace(last, results=cut)
        if last.results:
            last = replace(last, note=NOTICE, brief=plan.brief, readable=last.readable or plan.put_away)
        return [*map(_put_away, old), last] if plan.put_away else [*old, last]

    def _opening(self) -> list[Turn]:
        return [Turn("user", entry(self._heading(), self.summary))] if self.summary else []

    def _heading(self) -> str:
        return f"# Summary of your first {self.summed_up} tool calls for this message. Go on from there."


def _put_away(old: Round) -> Round:
    return replace(old, put_away=True, brief=True, note="") if old.results else old


def _keeps(last: Round, room: int, count: Count) -> list[int]:
    """How many characters of each result fit, if they share the room."""
    left = room - replace(last, results=[replace(result, keep=0) for result in last.results]).size(count)
    texts, size = [result.text for result in last.results], quoted_size(count)
    shares = equal_shares([size(text) for text in texts], left)
    return [fitting(text, share, size) for text, share in zip(texts, shares, strict=True)]
