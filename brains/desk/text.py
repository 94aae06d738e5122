"""How text enters a prompt. Only our own lines start at the margin, so that no text can pose as one."""

import re

from brains.tokens import shorten
from ltm import Block, Memory

_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def quote(text: str) -> str:
    return "> " + _LINE_BREAK.sub("\n> ", text)


def entry(heading: str, text: str, keep: int | None = None) -> str:
    return f"{_LINE_BREAK.sub(' ', heading)}\n{quote(shorten(text, keep))}"


def memory_entry(memory: Memory, note: str, keep: int | None) -> str:
    return entry(f"{memory.id.delimited} ({note})", memory.text, keep)


def turn_heading(block: Block) -> str:
    return f"Block {block.id}, {block.at:%Y-%m-%d}, from {name_of(block.speaker)}"


def name_of(speaker: str) -> str:
    return speaker.replace("\x04", "")
