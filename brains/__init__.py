"""One brain: the class to extend, the cycle that it is given, and its tools."""

from brains.brain import Brain
from brains.cycle import Cycle
from brains.cycle.ledgers import Ledger, Ledgers, LedgerStep
from brains.cycle.memory import CycleMemory
from brains.cycle.model import CycleModel
from brains.cycle.ram import Ram
from brains.cycle.scratch import Scratchpad
from brains.cycle.timeline import CycleTimeline
from brains.desk.ram import RamFull
from brains.desk.shown import Shown
from brains.errors import NoReply, ToolError
from brains.llm import LLMBrain
from brains.tools.base import Tool
from brains.tools.function import FunctionTool, tool

__all__ = [
    "Brain",
    "Cycle",
    "CycleMemory",
    "CycleModel",
    "CycleTimeline",
    "FunctionTool",
    "LLMBrain",
    "Ledger",
    "LedgerStep",
    "Ledgers",
    "NoReply",
    "Ram",
    "RamFull",
    "Scratchpad",
    "Shown",
    "Tool",
    "ToolError",
    "tool",
]
