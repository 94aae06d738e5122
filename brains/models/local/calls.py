"""Requests as plain chat and a grammar.

Chat templates disagree about tools, and many have none. So tools are described in the system message, and a
reply that opens with a brace is a call, which the grammar holds to one tool's schema.
"""

import json
import re
import secrets
from typing import Any

from brains.models.base import Request, ToolCall, ToolSpec, Turn
from ltm.limits import encodable

_TOOLS = """To use a tool, reply with only {"tool": NAME, "arguments": {...}}, and you will get its result. \
Otherwise reply in plain text. The tools are:"""
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def messages(request: Request) -> list[dict[str, str]]:
    """A system message, if there is any, and then user and assistant by turns."""
    turns = list(request.turns)
    if request.tools:
        listing = (f"{tool.name}: {tool.description} {json.dumps(tool.parameters)}" for tool in request.tools)
        turns.insert(0, Turn("system", "\n".join([_TOOLS, *listing])))
    chat: list[dict[str, str]] = []
    for turn in turns:
        opening = turn.role == "system" and all(message["role"] == "system" for message in chat)
        role = turn.role if opening or turn.role == "assistant" else "user"
        content = encodable(_content(turn))
        if chat and chat[-1]["role"] == role:
            chat[-1]["content"] += "\n\n" + content
        else:
            chat.append({"role": role, "content": content})
    return chat


def grammar(request: Request) -> str:
    """The replies that are allowed, in llguidance's Lark syntax."""
    rules = {f"call_{number}": _call_rule(tool) for number, tool in enumerate(request.tools)}
    # Prose does not open like a call, nor like a heading, id or quotation, which a small model would copy.
    prose = r"/[^#>\x04\s" + "{" * bool(request.tools) + "](?s:.*)/"
    rules["answer"] = prose if request.schema is None else _json_rule(request.schema)
    return "\n".join([f"start: {' | '.join(rules)}", *(f"{name}: {rule}" for name, rule in rules.items())])


def is_call(request: Request, text: str) -> bool:
    """Whether a reply that starts with this text is a call, or may still become one."""
    opening = "{" if request.schema is None else '{"tool": "'
    return bool(request.tools and text) and opening.startswith(text[: len(opening)])


def parse(text: str) -> ToolCall | None:
    """None for a typed answer whose own first key is `tool`."""
    call_id = f"call_{secrets.token_hex(6)}"
    try:
        call = json.loads(text)
    except ValueError:
        name = re.match(r'\{"tool": "([^"]*)', text)
        error = "The call was cut short at the token limit. Try shorter arguments."
        return ToolCall(name[1] if name else "", id=call_id, error=error)
    return ToolCall(call["tool"], call["arguments"], call_id) if list(call) == ["tool", "arguments"] else None


def _content(turn: Turn) -> str:
    if turn.role == "tool":
        return f"The tool's result:\n{turn.text}"
    made = (json.dumps({"tool": c.name, "arguments": c.arguments}, ensure_ascii=False) for c in turn.calls)
    return "\n".join(filter(None, [turn.text, *made]))


def _call_rule(tool: ToolSpec) -> str:
    opening = f'{{"tool": {json.dumps(tool.name)}, "arguments": '
    closed = {"type": "object", "additionalProperties": not tool.parameters.get("properties")}
    return f'{json.dumps(opening)} {_json_rule(closed | tool.parameters)} "}}"'


def _json_rule(schema: dict[str, Any]) -> str:
    # Lenient, because one keyword that cannot be enforced should not cost a brain all of its tools.
    return "%json " + json.dumps(schema | {"x-guidance": _LAYOUT | {"lenient": True, "coerce_one_of": True}})
