"""What a cycle starts from. It is kept, so that every attempt and every trace starts from the same."""

import json
from typing import NamedTuple

from brains.desk.ram import Stored
from ltm import Block, Memory
from ltm.db.database import Transaction
from ltm.execution import cycles, journal
from rom import Snapshot


class Start(NamedTuple):
    rom: Snapshot
    ram: Stored
    awaited: bool

    def keep(self, tx: Transaction, cycle: int) -> None:
        if not any(self):
            return
        seen: list[Memory | Block] = []
        rom = {
            "values": dict(self.rom),
            "stale": sorted(self.rom.stale),
            "changing": sorted(self.rom.changing),
        }
        record = {
            "rom": journal.put_part(tx, cycle, rom) if self.rom else None,
            "ram": journal.encode(self.ram, seen),
            "awaited": self.awaited,
        }
        journal.witness(tx, cycle, seen)
        cycles.keep_snapshot(tx, cycle, journal.dump(record))


def kept_start(tx: Transaction, snapshot: str) -> Start:
    if not (record := json.loads(snapshot)):
        return Start(Snapshot(), [], awaited=False)
    rom = Snapshot(**journal.get_part(tx, record["rom"])) if record["rom"] else Snapshot()
    return Start(rom, journal.decode(tx, record["ram"]), record["awaited"])
