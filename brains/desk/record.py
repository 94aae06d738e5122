"""A desk in the journal: memories, turns and summaries by reference, and the instructions by hash."""

from dataclasses import fields
from typing import Any

from brains.desk.layout import DeskContents
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import journal
from ltm.timeline import summaries
from rom import Snapshot

_ELSEWHERE = ("instructions", "rom", "message")


def to_record(desk: DeskContents) -> dict[str, Any]:
    """The ROM and the message are left out, as the cycle has them."""
    record = {field.name: getattr(desk, field.name) for field in fields(desk) if field.name not in _ELSEWHERE}
    record["summaries"] = [summary.id for summary in desk.summaries]
    return record | {"instructions": journal.digest(journal.dump(desk.instructions))}


def from_record(tx: Transaction, record: dict[str, Any], rom: Snapshot, message: Block) -> DeskContents:
    kept = {name: value for name, value in record.items() if name not in _ELSEWHERE}
    kept["summaries"] = summaries.get_many(tx, kept.get("summaries", []))
    return DeskContents(journal.get_part(tx, record["instructions"]), rom, message, **kept)
