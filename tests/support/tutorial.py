"""docs/tutorial.md, and a scripted model for it that knows only what its prompt says."""

import json
import re

from tests.support.model_server import Call, ModelServer
from tests.support.stories import follow


def follow_tutorial(folder, run, export):
    """The arguments are those of `follow`."""
    with ModelServer(_answer) as server:
        export("MODEL_URL", server.openai_url)
        assert follow("tutorial.md", folder, run, export) > 15
        asked = len(server.requests)
        status, out = run("python", "app.py")
        assert (status, len(server.requests)) == (0, asked), f"The same keys were answered anew:\n{out}"
    assert (folder / "refunds.csv").read_text() == "1042,34.50\n"


def _answer(body):
    turns = body["messages"]
    if "You keep a long-term memory" in turns[0]["content"]:
        return json.dumps({"facts": list(_facts(json.loads(turns[-1]["content"])))})
    prompt = "\n".join(turn["content"] or "" for turn in turns)
    desk = next(turn["content"] for turn in reversed(turns) if turn["role"] == "user")
    message = desk.rpartition("\n> ")[2]
    if order := re.search(r"[Oo]rder (\d+)", message):
        return _about_order(int(order[1]), message, body)
    if "return" in message and (days := re.search(r"within (\d+) days", desk)):
        return f"You have {days[1]} days."
    if "damaged" in message and (policy := re.search(r"policy\n> (.*)", prompt)):
        return policy[1]
    home = re.search(r"lives? in (\w+)", prompt)
    return f"You live in {home[1]}." if home else "I do not know."


def _about_order(order, message, body):
    tools, last = {tool["function"]["name"] for tool in body["tools"]}, body["messages"][-1]
    if last["role"] != "tool":
        if "delegate" in tools:
            return Call("delegate", {"to": "Support:Billing", "text": message})
        return Call("find_order", {"order": order})
    result = last["content"].rpartition("> ")[2].removeprefix("Error: ")
    if not result.startswith("{"):
        return result
    found = json.loads(result)
    if "damaged" in message and "refund" in tools:
        return Call("refund", {"order": order, "euros": found["euros"]})
    return f"{found['item']}, {found['euros']:.2f} euros."


def _facts(asked):
    for turn in (turn for conversation in asked["conversations"] for turn in conversation):
        if "turn" in turn and (home := re.search(r"I live in (\w+)", turn["text"])):
            fact = {"quote": home[0], "fact": f"{turn['speaker']} lives in {home[1]}.", "relation": "new"}
            yield fact | {"turn": turn["turn"], "keyword": f"{turn['speaker']}Home"}
