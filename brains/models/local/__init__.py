"""A Hugging Face model on this machine. Only `model` is imported here; the rest runs in a child process."""

from brains.models.local.model import LocalModel

__all__ = ["LocalModel"]
