"""A model that answers the compactor's questions by rule."""

import re

from brains.testing import ScriptedModel


def literal(request):
    """Each sentence is a fact under one keyword, and only `lives` has a single value."""
    text = request.turns[-1].text
    match request.schema and request.schema["required"]:
        case ["facts"]:
            sentences = text.partition(": ")[2].rstrip(".").split(". ")
            return {"facts": [{"fact": f"{sentence}.", "keyword": "Key"} for sentence in sentences]}
        case ["relation"]:
            return {"relation": "changed" if text.count("lives") == 2 else "separate"}
        case ["can_both_be_true"]:
            return {"can_both_be_true": False}
    return "Noted."


class LiteralModel(ScriptedModel):
    """For `provider:` in YAML. It replies with the present values of the memories that it was shown."""

    def __init__(self, options=None):
        super().__init__(self._answer)

    def _answer(self, request):
        if request.schema:
            return literal(request)
        desk = re.sub(r"Before that.*\n.*", "", request.turns[-1].text.partition("# Message")[0])
        return " ".join(line[2:] for line in desk.splitlines() if line.startswith("> ")) or "No idea."
