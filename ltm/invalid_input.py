"""The error that ids raise. It stands apart because `ltm.errors` needs records, which are made of ids."""


class InvalidInput(ValueError):
    """An id, text, time or filter that the store cannot take."""
