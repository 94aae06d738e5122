"""MemIds: how a memory, or one version of it, is named."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

from ltm.invalid_input import InvalidInput

EOT = "\x04"
MAX_NAME = 120

_PLAIN = re.compile(rf"[\w.-]{{1,{MAX_NAME}}}", re.ASCII)
_TAG = re.compile(r"~[0-9][0-9A-Za-z]{5}\Z")
_PLAIN_ID = re.compile(
    rf"({_PLAIN.pattern}):({_PLAIN.pattern}):({_PLAIN.pattern}(?:{_TAG.pattern})?)", re.ASCII
)
_VERSION = re.compile(r"-?[0-9]{1,15}")
_DELIMITED = re.compile(rf"{EOT}([^{EOT}\s]{{5,400}})(?={EOT})")


@dataclass(frozen=True, slots=True)
class MemId:
    """A memory's id: `agent`, `brain` and `name`, as in "Ops:Shared:Plan", with an optional `version`.

    Versions count from 1. For a read, 0 is the latest and -1 the one before it. In a namespace, the store
    ends the name with a tag, as in `Profile~4kq9zt`.

    Raises `InvalidInput` unless each part is 1 to 120 letters, digits, "_", "-" or ".".
    """

    agent: str
    brain: str
    name: str
    version: int | None = None

    def __post_init__(self) -> None:
        if _PLAIN_ID.fullmatch(self.agent + ":" + self.brain + ":" + self.name):
            return
        for part in (self.agent, self.brain, without_tag(self.name)):
            if not is_name(part):
                raise InvalidInput(
                    f"{part[:40]!r} cannot be part of a MemId. Use 1 to {MAX_NAME} letters, digits, "
                    "'_', '-' or '.', as in Ops:Shared:Count."
                )

    @classmethod
    def parse(cls, text: str) -> "MemId":
        """Read `text` as an id, with or without its EOT characters. Anything else raises `InvalidInput`."""
        return cls(*_split(text))

    @classmethod
    def find_all(cls, text: str) -> list["MemId"]:
        """The ids that stand between EOT characters in `text`, in order."""
        found = []
        position = 0
        while match := _DELIMITED.search(text, position):
            position = match.end()
            try:
                found.append(cls.parse(match[1]))
            except InvalidInput:
                continue
            position += 1
        return found

    def __str__(self) -> str:
        bare = f"{self.agent}:{self.brain}:{self.name}"
        return bare if self.version is None else f"{bare}:{self.version}"

    @property
    def delimited(self) -> str:
        """This id between two EOT characters, which is how prompts show it and texts link to it."""
        return f"{EOT}{self}{EOT}"

    @property
    def latest(self) -> "MemId":
        """This id without its version."""
        return self if self.version is None else self.with_version(None)

    def with_version(self, version: int | None) -> "MemId":
        """The id of another `version` of the same memory, or with None, of whichever is the latest."""
        return MemId(self.agent, self.brain, self.name, version)


def as_id(id: MemId | str) -> MemId:
    """An id as a caller gave it. The name is only a suggestion, so it is cleaned and not refused."""
    if isinstance(id, MemId):
        return id
    if isinstance(id, str) and (plain := _PLAIN_ID.fullmatch(id)):
        return MemId(plain[1], plain[2], plain[3])
    agent, brain, name, version = _split(id)
    return MemId(agent, brain, clean_tagged_name(name), version)


def tagged(id: MemId, tag: str) -> MemId:
    """The id of the same name in the namespace that has this tag."""
    return MemId(id.agent, id.brain, f"{without_tag(id.name)}~{tag}", id.version)


def untagged(id: MemId) -> MemId:
    return MemId(id.agent, id.brain, without_tag(id.name), id.version) if "~" in id.name else id


def key_of(id: MemId) -> str:
    """What all spellings and versions of one memory's id have in common."""
    return fold(f"{id.agent}:{id.brain}:{id.name}")


def without_tag(name: str) -> str:
    return _split_tag(name)[0] if "~" in name else name


def fold(name: str) -> str:
    if name.isascii():
        return name.lower()
    # Case folding may take an accent off its letter, as in ΐ, so the result is composed again.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def is_name(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) or (0 < len(text) <= MAX_NAME and all(map(_fits_name, text)))


def clean_name(suggestion: str) -> str:
    """Make a name of any text: "what I did" becomes WhatIDid."""
    if is_name(suggestion):
        return suggestion
    words = ["".join(run) for fits, run in groupby(suggestion[: MAX_NAME * 4], _fits_name) if fits]
    name = words[0] if len(words) == 1 else "".join(word[0].upper() + word[1:] for word in words)
    return name[:MAX_NAME] or "Memory"


def clean_tagged_name(suggestion: str) -> str:
    """Like `clean_name`, but a namespace's tag stays."""
    name, tag = _split_tag(suggestion)
    return clean_name(name) + tag


def _split_tag(name: str) -> tuple[str, str]:
    return (name[: found.start()], found[0]) if (found := _TAG.search(name)) else (name, "")


def _fits_name(character: str) -> bool:
    return character in "_-." or unicodedata.category(character)[0] in "LMN"


def _split(text: str) -> tuple[str, str, str, int | None]:
    if not isinstance(text, str):
        raise InvalidInput(f"A MemId is needed, not a {type(text).__name__}. For a memory, pass its .id.")
    match text.strip().strip(EOT + "␄").split(":", 4):
        case [agent, brain, name] if name:
            return agent, brain, name, None
        case [agent, brain, name, version] if name and _VERSION.fullmatch(version):
            return agent, brain, name, int(version)
    raise InvalidInput(f"{text[:80]!r} is not a MemId. Write Agent:Brain:Name, or Agent:Brain:Name:3.")
