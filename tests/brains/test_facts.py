import json

import pytest

from brains.facts import Fact, Match, extract_facts, find_match
from brains.models.base import Reply


class Answers:
    """A model that gives these replies in order."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.asked = []

    async def __call__(self, request):
        self.asked.append(request.turns[-1].text)
        reply = self.replies.pop(0)
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


def listing(*facts, keyword="Key"):
    return {"facts": [{"fact": fact, "keyword": keyword} for fact in facts]}


SAME, CHANGED, SEPARATE = ({"relation": relation} for relation in ("same", "changed", "separate"))
BOTH, ONLY_ONE = ({"can_both_be_true": answer} for answer in (True, False))


async def test_a_fact_has_a_sentence_and_a_keyword_of_one_word():
    ask = Answers(listing("Ana lives in Porto.", keyword="Ana's home: city"))
    assert await extract_facts(ask, "Ana", "I live in Porto.") == [Fact("Ana lives in Porto.", "AnaHomeCity")]


async def test_questions_never_reach_the_model():
    ask = Answers(listing())
    assert await extract_facts(ask, "Ana", "Do I live in Porto? 你好吗？") == []
    await extract_facts(ask, "Ana", "Is Dr. Ruiz in? I have a cold.")
    assert ask.asked == ["Ana: I have a cold."]


@pytest.mark.parametrize(
    "invented", ["Ana lives in Lisbon.", "Ana lives in Porto at 12.", "Ana keeps many bees.", "Ana.", ""]
)
async def test_what_was_not_said_is_dropped(invented):
    ask = Answers(listing(invented, "Ana lives in Porto."))
    assert [fact.text for fact in await extract_facts(ask, "Ana", "I live in Porto.")] == [
        "Ana lives in Porto."
    ]


@pytest.mark.parametrize("reply", ["", "No.", "[1]", '{"facts": 3}', '{"facts": [1, {"fact": 2}]}', "{]"])
async def test_an_unreadable_reply_states_nothing_and_matches_nothing(reply):
    assert await extract_facts(Answers(reply), "Ana", "I live in Porto.") == []
    assert await find_match(Answers(reply), "Ana lives in Porto.", ["Ana lives in Faro."]) is None


@pytest.mark.parametrize("form", ["```json\n%s]}\n```", '%s, {"fact": "Ana lives'])
async def test_whole_facts_are_kept_from_a_fenced_or_cut_reply(form):
    ask = Answers(form % '{"facts": [{"fact": "Ana lives in Porto.", "keyword": "AnaCity"}')
    assert await extract_facts(ask, "Ana", "I live in Porto.") == [Fact("Ana lives in Porto.", "AnaCity")]


async def test_a_long_turn_is_read_to_its_end_in_short_passages():
    ask = Answers(*[listing()] * 20)
    await extract_facts(ask, "Ana", "It rained all day. " * 100 + "I live in Porto.")
    assert max(map(len, ask.asked)) < 600
    assert ask.asked[-1].endswith("I live in Porto.")


async def test_the_same_words_are_a_repeat_without_asking():
    memories = ["Ana likes tea.", "Ana lives in Porto."]
    assert await find_match(Answers(), "ana lives in Porto", memories) == Match(1, corrects=False)


async def test_each_memory_is_compared_until_one_matches():
    ask = Answers(SEPARATE, SAME)
    memories = ["Ana works in Porto.", "Ana lives in Porto."]
    assert await find_match(ask, "Ana's home is in Porto.", memories) == Match(1, corrects=False)


async def test_a_correction_needs_two_answers_that_agree():
    new, old = "Ana lives in Porto.", ["Ana lives in Faro."]
    assert await find_match(Answers(CHANGED, ONLY_ONE), new, old) == Match(0, corrects=True)
    assert await find_match(Answers(CHANGED, BOTH), new, old) is None


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("Order 1041 shipped on Monday.", "Order 1042 shipped on Monday.", CHANGED),
        ("Ana lives in Faro. She keeps bees.", "Ana lives in Porto.", CHANGED),
        ("Ana lives in Faro.", "The roof leaks.", CHANGED),
        ("Ana lives in Faro.", "Ana lives in Porto.", SAME),
        ("Ana has two cats.", "Ana has three cats.", SAME),
        ("Ana eats fish.", "Ana doesn't eat fish.", SAME),
        ("Ana keeps bees.", "Ana keeps bees and sells their honey at the market.", SAME),
    ],
)
async def test_a_wrong_verdict_that_would_lose_a_fact_is_overruled(old, new, verdict):
    assert await find_match(Answers(verdict, ONLY_ONE), new, [old]) is None
