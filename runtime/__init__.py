"""Many brains: a swarm from a config, its scheduler, the command line and the server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brains.whatif.actions import Actions, ReplayResult
    from ltm.execution.pending import Pending
    from runtime.asking.events import Answer, StreamEvent
    from runtime.config import ConfigError
    from runtime.running import RunningSwarm
    from runtime.summary import Summary
    from runtime.swarm import Swarm

__all__ = [
    "Actions",
    "Answer",
    "ConfigError",
    "Pending",
    "ReplayResult",
    "RunningSwarm",
    "StreamEvent",
    "Summary",
    "Swarm",
]

_HOMES = {
    "Actions": "brains.whatif.actions",
    "Answer": "runtime.asking.events",
    "ConfigError": "runtime.config",
    "Pending": "ltm.execution.pending",
    "ReplayResult": "brains.whatif.actions",
    "RunningSwarm": "runtime.running",
    "StreamEvent": "runtime.asking.events",
    "Summary": "runtime.summary",
    "Swarm": "runtime.swarm",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command that runs no swarm starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'runtime' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
