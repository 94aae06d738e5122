"""The page that traces a wrong answer runs from top to bottom, and prints what it shows."""

import re
import shlex
from pathlib import Path

from tests.support.cli import brains
from tests.support.model_server import Call, ModelServer

PAGE = Path(__file__).parents[3] / "docs" / "wrong-answer.md"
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


def timeless(text):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?|block \d+", "_", text)


def test_the_story_runs_and_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config, ran = Path("shop.yaml"), 0
    with ModelServer(shopkeeper) as server:
        for language, block in re.findall(
            r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE
        ):
            if language == "yaml":
                assert block.count("provider: openai") == 1
                config.write_text(
                    block.replace("provider: openai", f'provider: openai, base_url: "{server.openai_url}"')
                )
            elif language == "text":
                config.write_text(re.sub("Answer the customer.*", block.strip(), config.read_text()))
            elif language == "python":
                exec(block, names := {})
                names["test_no_offer_is_made_at_an_absurd_price"]()
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                program, *arguments = shlex.split(command)
                if program == "export":
                    monkeypatch.setenv(*arguments[0].split("="))
                    continue
                outcome, ran = brains(*arguments), ran + 1
                assert outcome.status == ("changed\n" in shown), f"{command}: {outcome.err}"
                assert timeless(shown) in timeless(outcome.out), command
    assert ran > 10
