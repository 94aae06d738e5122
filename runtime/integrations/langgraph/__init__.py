"""The LTM as a LangGraph store."""

from importlib.util import find_spec

if find_spec("langgraph") is None:
    raise ImportError("This needs LangGraph. Install it with: pip install 'brains-runtime[langgraph]'")

from runtime.integrations.langgraph.store import LTMStore

__all__ = ["LTMStore"]
