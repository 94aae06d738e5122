"""Values that the system writes and brains only read, and their sources."""

from rom.memory import ROM
from rom.snapshot import Snapshot
from rom.source import Source

__all__ = ["ROM", "Snapshot", "Source"]
