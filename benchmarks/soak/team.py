"""The swarm under test, and the rules by which its loopback model answers."""

import json
import random
import re
from pathlib import Path
from typing import Any

from brains import Brain, Cycle
from tests.support.model_server import Call, Say

COUNT = "Ops:Shared:Count"
REFUNDS = "refunds.txt"
CODE = r"zq[0-9a-f]{12}"
"""Each customer has one, which must reach no other, and must not outlast their erasure."""

_THINGS = ("roof", "gate", "boiler", "van", "printer", "lift", "freezer", "alarm", "pump", "window")
_STATES = ("leaking", "mended", "late", "painted", "noisy", "inspected", "missing", "insured")
_TOWNS = ("Porto", "Kyoto", "Zürich", "Lagos", "Quito", "Tromsø", "Perth", "Cork", "Pune")


def remark() -> str:
    return f"the {random.choice(_THINGS)} in {random.choice(_TOWNS)} is {random.choice(_STATES)}"


class Counter(Brain):
    async def think(self, cycle: Cycle) -> None:
        await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))
        await cycle.scratch.set("last", cycle.message.text)
        await cycle.memory.search(cycle.message.text, 3)
        await cycle.say(cycle.message.text)


def refund(order: str) -> str:
    """Pay an order's money back."""
    with Path(REFUNDS).open("a") as file:
        print(order, file=file)
    return "Paid."


def write_configs(folder: Path, url: str) -> None:
    """A job goes to a clerk, who files it, and on to a counter. Triage delegates an order to Billing.

    Small windows and caches fill early.
    """
    brains = {
        "Clerk": {"model": "clerk", "replicas": 4, "route": "Ops:Counter", "compactor": "off", "window": 500},
        "Counter": {"class": f"{__name__}:Counter", "replicas": 4},
        "Reporter": {"model": "reporter", "compactor": "off", "window": 500, "ram": {"hold": [COUNT]}},
    }
    common = {
        "cache_mb": 8,
        "models": {
            name: {"provider": "openai", "model": name, "base_url": url}
            for name in ("default", "clerk", "reporter", "triage", "billing")
        },
        "rom": {"now": {"clock": "UTC"}, "date": {"command": "date", "every": "2s"}},
    }
    shop = {
        "Triage": {"model": "triage", "replicas": 4, "tools": ["delegate"]},
        "Billing": {"model": "billing", "description": "Refunds.", "tools": ["refund"]},
    }
    swarm = {
        "agents": {"Ops": {"brains": brains}, "Shop": {"brains": shop}},
        "tools": {"refund": {"python": f"{__name__}:refund", "approve": True}},
        "memories": {COUNT: "0"},
    }
    chat = {"agents": {"Home": {"brains": {"Companion": {"window": 500}}}}}
    for name, config in (("swarm.yaml", swarm), ("chat.yaml", chat)):
        (folder / name).write_text(json.dumps(common | config))


def answer(body: dict[str, Any]) -> Say | Call | str:
    messages = body["messages"]
    asked = [message["content"] for message in messages if message["role"] == "user"][-1]
    if "# Your task\nSummarise" in asked:
        return f"They said that {remark()}."
    if "tools" not in body:
        return json.dumps(_for_the_compactor(json.dumps(body), asked))
    if body["model"] in ("triage", "billing"):
        return _for_a_customer(body, asked)
    text = re.findall(r"(?:Job|Question|Locker) \d+ .*", asked)[-1]
    if messages[-1]["role"] == "tool" or body["model"] == "default":
        return text
    if body["model"] == "reporter":
        return Call("search", {"query": text})
    return Call("remember", {"name": "".join(text.split()[:2]), "text": text})


def _for_a_customer(body: dict[str, Any], asked: str) -> Say | Call | str:
    text, last = re.findall(r"Order \d+ .*", asked)[-1], body["messages"][-1]
    if len(set(re.findall(CODE, json.dumps(body)))) > 1:
        return "Another customer's code was in the prompt."
    if body["model"] == "billing":
        return last["content"] if last["role"] == "tool" else Call("refund", {"order": text.split()[1]})
    if last["role"] == "tool":
        return f"{last['content']} {text}"
    return Say("One moment.", [Call("delegate", {"to": "Shop:Billing", "text": text})])


def _for_the_compactor(request: str, asked: str) -> dict[str, Any]:
    if "can_both_be_true" in request:
        return {"can_both_be_true": True}
    if asked.startswith("Old: "):
        return {"relation": "separate"}
    if asked.startswith("1. Old: "):
        return {"pairs": []}
    turns = [entry for thread in json.loads(asked)["conversations"] for entry in thread if "turn" in entry]
    return {
        "facts": [
            {
                "turn": turn["turn"],
                "quote": fact,
                "fact": fact,
                "relation": "new",
                "keyword": "".join(fact.split()[:2]),
            }
            for turn in turns
            for fact in re.findall(r"(?:Locker|Order) \d+ .*", turn["text"])
        ]
    }
