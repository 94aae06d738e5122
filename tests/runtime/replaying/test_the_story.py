"""The page that traces a wrong answer runs from top to bottom, and prints what it shows."""

import re
import runpy

from tests.support.cli import as_typed
from tests.support.model_server import Call, ModelServer
from tests.support.stories import follow

TONS = {"two": 2, "five": 5}


def shopkeeper(body):
    """Follows the page's instructions, with the price that its prompt has."""
    system, *_, last = body["messages"]
    desk = next(turn["content"] for turn in reversed(body["messages"]) if turn["role"] == "user")
    recalled, _, message = desk.rpartition("# Message from ")
    if "each price" in system["content"]:
        return (
            "Noted."
            if last["role"] == "tool"
            else Call("remember", {"name": "Price", "text": message.partition("> ")[2]})
        )
    if not (asked := re.search(r"(\w+) tons", message)):
        return "Yes, until noon."
    price = int(re.search(r"Steel costs (\d+)", recalled)[1])
    if price > 200 and "over 200" in system["content"]:
        return "I will check the price, and come back to you."
    name, total = re.match(r"\w+", message)[0], price * TONS[asked[1]]
    offer = Call("remember", {"name": f"Offer{name}", "text": f"{name} was offered {asked[0]} for {total}."})
    return f"That comes to {total}." if last["role"] == "tool" else offer


def test_the_story_runs_and_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ModelServer(shopkeeper) as server:
        monkeypatch.setenv("MODEL_URL", server.openai_url)
        assert follow("wrong-answer.md", tmp_path, as_typed, monkeypatch.setenv) > 10
        runpy.run_path("test_price.py")["test_no_offer_is_made_at_an_absurd_price"]()
