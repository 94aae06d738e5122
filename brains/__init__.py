"""One brain: the class to extend, the cycle that it is given, and the doors for tools and models."""

from brains.brain import Brain
from brains.cycle import Cycle
from brains.desk.ram import RamFull
from brains.errors import NoReply, ToolError
from brains.llm import LLMBrain
from brains.tools.base import Tool
from brains.tools.function import tool

__all__ = ["Brain", "Cycle", "LLMBrain", "NoReply", "RamFull", "Tool", "ToolError", "tool"]
