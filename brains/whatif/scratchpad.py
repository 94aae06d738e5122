"""A brain's scratchpad during a replay."""

from typing import Any

from brains.durable.records import Record
from brains.whatif.recording import Recording
from ltm import NotFound
from ltm.past import scratchpads
from ltm.past.stage import Stage

SETTING = ("scratch.set", "scratch.delete")


class Scratch:
    """`differing` has the keys whose values are not the recorded ones. A saved file has no store to ask."""

    def __init__(self, recording: Recording, stage: Stage, has_store: bool) -> None:
        self.differing: set[str] = set()
        self._recording = recording
        self._stage = stage
        self._has_store = has_store
        self._values: dict[str, str | None] = {}

    def set(self, key: str, text: str | None, is_recorded: bool) -> None:
        self._values[key] = text
        (self.differing.discard if is_recorded else self.differing.add)(key)

    def read(self, op: str, key: Any, record: Record | None) -> Any:
        """What `scratch.get` or `scratch.keys` gives. Raises `NotFound` if that cannot be known."""
        if op == "scratch.keys":
            if record and not self.differing:
                return record.value
            values = dict.fromkeys(self._at_first("scratch.keys", None), "") | self._values
            return sorted(key for key, text in values.items() if text is not None)
        if record and key not in self.differing:
            return record.value
        return self._values[key] if key in self._values else self._at_first(f"scratch.get {key}", key)

    def _at_first(self, reading: str, key: str | None) -> Any:
        """What the recorded cycle read before it wrote, or else what the store can still tell."""
        for record in self._recording.records:
            if record.block.text.removesuffix(" ") == reading and not record.error:
                return record.value
            if record.op in SETTING and key in (None, record.block.text.partition(" ")[2]):
                break
        if not self._has_store:
            raise NotFound("A saved file has no scratchpad.")
        brain, at = self._recording.cycle.brain, self._stage.now
        values = self._stage.store.read(lambda tx: scratchpads.values_at(tx, brain, at, key))
        return values if key is None else values.get(key)
