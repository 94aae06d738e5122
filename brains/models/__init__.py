"""Models behind one interface, and the built-in providers."""

from brains.models.base import (
    Model,
    ModelError,
    ModelRefused,
    ModelUnavailable,
    OnText,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    Turn,
    Usage,
)

__all__ = [
    "Model",
    "ModelError",
    "ModelRefused",
    "ModelUnavailable",
    "OnText",
    "Reply",
    "Request",
    "ToolCall",
    "ToolSpec",
    "Turn",
    "Usage",
]
