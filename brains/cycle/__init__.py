"""One cycle: what a brain can do with one message, and how each thing is done exactly once."""

from brains.cycle.cycle import Cycle

__all__ = ["Cycle"]
