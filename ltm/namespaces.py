"""Namespaces: their paths, and which of them a reader may see.

A namespace is a path such as `acme/alice`. The shared one is None to users, and "" inside the store.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ltm.invalid_input import InvalidInput

SHARED = ""
ERASED = "/"
"""Where the blank rows of an erased namespace are kept. It is no valid path, so nobody can enter it."""
MAX_BYTES = 400
MAX_PARTS = 8

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Reach(NamedTuple):
    """What a transaction can see and change. Its new rows belong to the namespace `home`.

    One that is confined sees exactly the namespaces in `visible`. The operator has None there, and sees
    `home` and all below it.
    """

    home: str = SHARED
    visible: tuple[str, ...] | None = None
    write_shared: bool = False

    @property
    def is_confined(self) -> bool:
        return self.visible is not None

    @property
    def own(self) -> "Reach":
        """Only `home`: nothing above it, and nothing below."""
        return Reach(self.home, (self.home,))

    def sees(self, namespace: str) -> bool:
        return is_within(namespace, self.home) if self.visible is None else namespace in self.visible

    def may_change(self, namespace: str) -> bool:
        return self.sees(namespace) and (namespace == self.home or self.write_shared or not self.is_confined)

    def narrowed(self, namespace: str | None) -> "Reach":
        """Only what is in this namespace, or below it. None changes nothing."""
        if namespace is None:
            return self
        path = checked_namespace(namespace)
        if self.visible is not None:
            return self._replace(visible=tuple(seen for seen in self.visible if is_within(seen, path)))
        if is_within(self.home, path):
            return self
        return Reach(path) if self.sees(path) else Reach(self.home, ())


EVERYTHING = Reach()


@lru_cache(maxsize=1024)
def confined_to(namespace: str | None, write_shared: bool = False) -> Reach:
    """The reach of a cycle: its namespace, and those above it."""
    return Reach(namespace or SHARED, chain(namespace or SHARED), write_shared)


def chain(namespace: str) -> tuple[str, ...]:
    """The namespace, and each above it, up to the shared one."""
    parts = namespace.split("/") if namespace else []
    return tuple("/".join(parts[:length]) for length in range(len(parts), -1, -1))


def is_within(namespace: str, outer: str) -> bool:
    """Whether it is `outer`, or below it."""
    return outer in (SHARED, namespace) or namespace.startswith(f"{outer}/")


def checked_namespace(path: str) -> str:
    """A path from outside. Nothing in it is cleaned, as that could give two people the same one."""
    if not isinstance(path, str):
        raise InvalidInput(f"A namespace must be a str such as 'acme/alice', not a {type(path).__name__}.")
    if _UNPRINTABLE.search(path):
        raise InvalidInput(f"The namespace {path!r:.60} has a control character or a broken one. Remove it.")
    if len(path.encode()) > MAX_BYTES or path.count("/") >= MAX_PARTS:
        raise InvalidInput(
            f"The namespace {path!r:.60} is too long. It may have {MAX_PARTS} parts and {MAX_BYTES} bytes."
        )
    if not all(part.strip() for part in path.split("/")):
        raise InvalidInput(
            f"The namespace {path!r:.60} is empty, or has an empty part. Write it as alice or acme/alice."
        )
    return path


def optional_namespace(path: str | None) -> str | None:
    return None if path is None else checked_namespace(path)
