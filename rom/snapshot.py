"""The ROM as one cycle sees it."""

from collections.abc import Iterable, Iterator, Mapping


class Snapshot(Mapping[str, str]):
    """The ROM at one instant: a mapping of names to `values`, the most stable first.

    `stale` and `changing` name some of them. An unknown name raises `KeyError`.
    """

    __slots__ = ("_changing", "_stale", "_values")

    def __init__(
        self, values: Mapping[str, str] | None = None, stale: Iterable[str] = (), changing: Iterable[str] = ()
    ) -> None:
        self._values = dict(values or {})
        self._stale = frozenset(stale)
        self._changing = frozenset(changing)

    @property
    def stale(self) -> frozenset[str]:
        """Names whose source failed or hung. They show its last value, or nothing if it never gave one."""
        return self._stale

    @property
    def changing(self) -> frozenset[str]:
        """Names whose values change by themselves: all but fixed text and set values."""
        return self._changing

    def __getitem__(self, name: str) -> str:
        if name not in self._values:
            raise KeyError(f"ROM has no value named {name!r}; it has: {', '.join(self) or 'none'}")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Snapshot({self._values!r}, stale={sorted(self.stale)}, changing={sorted(self.changing)})"
