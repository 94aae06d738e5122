"""What a step of a replay needs on the stage, and how the memories that differ change a recorded result."""

from dataclasses import replace
from typing import Any

from brains.durable.records import Record
from brains.durable.snapshot import Start
from brains.settings import BrainSettings
from brains.whatif.recording import items_in
from ltm import Hit, Hits, MemId, Memory
from ltm.ids import as_id, key_of
from ltm.past.searching import bring_listed
from ltm.past.stage import Stage


def bring_for(stage: Stage, op: str, arguments: Any) -> None:
    """Put on the stage all that this step can touch."""
    given = arguments if isinstance(arguments, tuple) else (arguments,)
    filters = given[-1] if op in ("list", "search", "similar") else {}
    if target := _target_of(arguments):
        stage.bring_named(target)
        if op in ("create", "mention"):
            stage.bring_rivals(target)
    if isinstance(as_of := given[1] if op == "get" else filters.get("as_of"), int) and abs(as_of) < 2**62:
        stage.bring_commit(as_of)
    if op == "list":
        bring_listed(stage, filters)
    if op == "timeline.get" and isinstance(arguments, int) and abs(arguments) < 2**62:
        stage.bring_block(arguments)


def concerns_difference(stage: Stage, arguments: Any, record: Record | None) -> bool:
    """Whether a call names a memory that differs, or its recorded result has one."""
    if not stage.differing:
        return False
    target = _target_of(arguments)
    return bool((target and stage.may_differ(target)) or (record and differing_in(stage, record.value)))


def differing_in(stage: Stage, value: Any) -> set[MemId]:
    differing = stage.differing
    return {item.id for item in items_in(value) if isinstance(item, Memory) and key_of(item.id) in differing}


def supposed(stage: Stage, value: Any) -> Any:
    """A recorded result, with each memory as the replay has it, and without those that it lacks."""
    match value:
        case Memory():
            return stage.counterpart(value)
        case Hit():
            item = supposed(stage, value.item)
            return value if item is value.item else item and replace(value, item=item, spans=())
        case Hits():
            return Hits(supposed(stage, list(value)), value.pending)
        case list():
            pairs = ((item, supposed(stage, item)) for item in value)
            return [now for before, now in pairs if now is not None or before is None]
        case dict():  # A recall's passages, by version.
            return {id: spans for id, spans in value.items() if ":" not in id or not _differs(stage, id)}
    return value


def start_of(stage: Stage, recorded: Start, settings: BrainSettings) -> Start:
    """The recorded ROM and RAM, with the memories as the replay has them, and what today's config holds."""
    holds = {key_of(as_id(id)): {"id": id, "held": "config", "used": 0} for id in settings.ram.hold}
    known = {entry["id"]: entry["memory"] for entry in recorded.ram}
    others = [e for e in recorded.ram if e["held"] != "config" and key_of(as_id(e["id"])) not in holds]
    entries = []
    for entry in (*holds.values(), *others):
        id = str(entry["id"])
        memory = known[id] if id in known and not _differs(stage, id) else stage.find(as_id(id))
        entries += [entry | {"memory": memory}] * (memory is not None)
    return recorded._replace(ram=entries)


def _differs(stage: Stage, id: str) -> bool:
    return key_of(as_id(id)) in stage.differing


def _target_of(arguments: Any) -> MemId | None:
    """A step that is about one memory has its id first."""
    first = arguments[0] if isinstance(arguments, tuple) and arguments else arguments
    return first if isinstance(first, MemId) else None
