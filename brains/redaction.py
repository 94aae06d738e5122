"""Keeping secrets out of errors, logs and the store."""

from collections.abc import Iterable

SHORTEST = 7
"""A shorter word is a setting, a scheme such as Bearer, or a dummy key, and may well occur in other text."""


def redact(text: str, secrets: Iterable[str]) -> str:
    """Each word of a secret is blanked out, since a server may quote only the token of a header."""
    words = {word for secret in secrets for word in secret.split() if len(word) >= SHORTEST}
    for word in sorted(words, key=len, reverse=True):
        text = text.replace(word, "***")
    return text


class Redactor:
    """`redact` for a list of secrets, which may grow."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = list(secrets)

    def __call__(self, text: str) -> str:
        return redact(text, self.secrets)
