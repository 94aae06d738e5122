"""The errors that a brain's or a tool's author meets, beside those of the store and the models."""


class NoReply(Exception):
    """No answer will come, from another brain or from a person."""


class ToolError(Exception):
    """A tool's call went wrong in a way that its caller can mend. A model gets the message as the result."""
