"""The route behind the inspector's list of cycles."""

import pytest
import trio

from tests.support.serving import client_of, served
from tests.support.swarms import brain_of, swarm_of


async def answer(cycle):
    if "break" in cycle.message.text:
        raise ValueError("The pump is dry.")
    await cycle.say("Отправлено в Казань." if "ORD" in cycle.message.text else "Noted.")


@pytest.fixture
def find(location):
    brains = {"Clerk": {"class": brain_of(answer), "replicas": 12}, "Clerkship": answer}
    with swarm_of(location, brains) as swarm, served(swarm.store) as url, client_of(url) as api:
        for to, text in [
            ("Clerk1", "Where is ORD-77?"),
            ("Clerk12", "Is it 100% wool, or 3 [kinds]?"),
            ("Clerkship", "Please break."),
            ("Clerk2", "Is ORD-78 where it was?"),
            ("Clerk1", "Größe_5 (neu)*"),
        ]:
            swarm.send(f"Ops:{to}", text)
            trio.run(swarm.run)
        yield lambda **asked: api.get("../inspector/exchanges", params=asked).json()


def ids(page):
    return [item["cycle"]["id"] for item in page["items"]]


def test_cycles_are_found_by_text_number_role_state_and_time(find):
    third = find(query="#3", brain="nobody")["numbered"]["cycle"]
    assert third["id"] == 3
    assert find(query="99")["numbered"] is None
    assert find()["roles"] == ["Ops:Clerk", "Ops:Clerkship"]
    assert "Shorten it to 200" in find(query="x" * 201)["error"]
    for asked, expected in [
        ({"query": "ord-7"}, [4, 1]),
        ({"query": "is where"}, [4, 1]),
        ({"query": '"where is"'}, [1]),
        ({"query": "КАЗАНЬ 78"}, [4]),
        ({"query": "PUMP"}, [3]),
        ({"query": "%"}, [2]),
        ({"query": "_"}, [5]),
        ({"query": "[kinds]?\0"}, [2]),
        ({"query": '"GRÖße_5 (neu)*"'}, [5]),
        ({"query": "ö*e"}, []),
        ({"query": "ö.e"}, []),
        ({"brain": "ops:clerk"}, [5, 4, 2, 1]),
        ({"brain": "CLERK1"}, [5, 1]),
        ({"brain": "ops"}, [5, 4, 3, 2, 1]),
        ({"brain": "clerksh"}, [3]),
        ({"brain": "nobody"}, []),
        ({"state": "dead"}, [3]),
        ({"since": third["started_at"]}, [5, 4, 3]),
        ({"until": third["started_at"], "state": "done", "brain": "clerk", "query": "wool"}, [2]),
    ]:
        assert ids(find(**asked)) == expected, asked


def test_pages_turn_both_ways_and_know_their_ends(find):
    for asked, expected in [
        ({}, (False, [5, 4], True)),
        ({"before": 4}, (True, [3, 2], True)),
        ({"before": 2}, (True, [1], False)),
        ({"before": 99}, (False, [5, 4], True)),
        ({"after": 0}, (True, [2, 1], False)),
        ({"after": 1}, (True, [3, 2], True)),
        ({"after": 4}, (False, [5, 4], True)),
        ({"after": 0, "query": "ORD"}, (False, [4, 1], False)),
    ]:
        page = find(limit=2, **asked)
        assert (page["has_newer"], ids(page), page["has_older"]) == expected, asked
