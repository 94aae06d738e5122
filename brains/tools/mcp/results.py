"""An MCP tool's result as text for a model."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp import types


def text_of(result: "types.CallToolResult") -> str:
    """Each block, and then the structured content, unless it only repeats them."""
    lines = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _repeats(result.structured_content, result.content):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(lines)


def _block_text(block: "types.ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        title = f" ({block.title})" if block.title and block.title != block.name else ""
        description = f": {block.description}" if block.description else ""
        return f"[link to {block.name}{title}, {block.uri}{description}]"
    if block.type == "resource":
        return getattr(block.resource, "text", f"[not text, so not shown: {block.resource.uri}]")
    return f"[not text, so not shown: {block.mime_type}]"


def _repeats(structured: Any, blocks: "list[types.ContentBlock]") -> bool:
    """Servers send one value both ways. The SDKs wrap a value that is no object in one with a single key."""
    texts = [block.text for block in blocks if block.type == "text"]
    values = [_parsed(text) for text in texts]
    if structured in values:
        return True
    if not (blocks and isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})):
        return False
    as_sent = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in blocks]
    return next(iter(structured.values())) in (*texts, *values, texts, values, as_sent)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
