"""The two ways in which a command fails. Their messages name the cause and the cure."""


class UsageError(ValueError):
    """Bad arguments, a bad config or a bad input file. Exit status 2."""


class Failure(Exception):
    """Work that was rightly asked for, and could not be done. Exit status 1."""
