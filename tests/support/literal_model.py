"""A model that answers the compactor's questions by rule."""

import json
import re

from brains.testing import ScriptedModel


def literal(request):
    """Each sentence but a question is a fact, and only `lives` has a single value."""
    text = request.turns[-1].text
    match request.schema and request.schema["required"]:
        case ["facts"]:
            return {"facts": list(_batch(json.loads(text)))}
        case ["facts", "intent"]:
            said = _statements(text.splitlines()[-1].partition(": ")[2])
            return {"intent": "other", "facts": [{"quote": s, "fact": s, "keyword": "Key"} for s in said]}
        case ["relation"]:
            return {"relation": "changed" if text.count("lives") == 2 else "separate"}
        case ["pairs"]:
            pairs = re.findall(r"(\d+)\. Old: .*lives.*\n.*lives", text)
            return {"pairs": [{"pair": int(number), "relation": "changed"} for number in pairs]}
        case ["can_both_be_true"]:
            return {"can_both_be_true": False}
    return "Noted."


def turns_in(request):
    """The texts of the turns that a batch request asks about."""
    threads = json.loads(request.turns[-1].text)["conversations"]
    return [entry["text"] for thread in threads for entry in thread if "turn" in entry]


def _statements(text):
    return [f"{each.strip().rstrip('.')}." for each in re.split(r"(?<=[.?]) ", text) if "?" not in each]


def _batch(asked):
    homes = [memory["keyword"] for memory in asked["memories"] if "lives" in memory["text"]]
    turns = [entry for thread in asked["conversations"] for entry in thread if "turn" in entry]
    for entry in sorted(turns, key=lambda entry: entry["turn"]):
        for fact in _statements(entry["text"]):
            found = {"turn": entry["turn"], "quote": fact, "fact": fact, "relation": "new", "keyword": "Key"}
            if "lives" in fact:
                found |= {"relation": "changed", "keyword": homes[0]} if homes else {"keyword": "Home"}
                homes.append(found["keyword"])
            yield found


class LiteralModel(ScriptedModel):
    """For `provider:` in YAML. It replies with the present values of the memories that it was shown."""

    def __init__(self, options=None):
        super().__init__(self._answer)

    def _answer(self, request):
        if request.schema:
            return literal(request)
        desk = re.sub(r"Before that.*\n.*", "", request.turns[-1].text.partition("# Message")[0])
        return " ".join(line[2:] for line in desk.splitlines() if line.startswith("> ")) or "No idea."
