"""Finding a phrase in a column of text, in any case, on either back end."""

import re

from ltm.db.database import Transaction


def holding(tx: Transaction, phrase: str) -> tuple[str, str]:
    """SQL to follow a column, and its parameter, that match a text with the phrase in it, in any case.

    SQL folds only ASCII, so any other phrase is spelt with all the cases of each letter: [пП][рР].
    """
    is_sqlite = tx.db.dialect == "sqlite"
    if phrase.isascii():
        escaped = re.sub(r"[%_!]", r"!\g<0>", phrase)
        return f"{'LIKE' if is_sqlite else 'ILIKE'} ? ESCAPE '!'", f"%{escaped}%"
    if is_sqlite:
        return "GLOB ?", "*" + "".join(_cases(c) or (f"[{c}]" if c in "*?[" else c) for c in phrase) + "*"
    return "~ ?", "".join(_cases(c) or re.escape(c) for c in phrase)


def _cases(character: str) -> str:
    """The class of a letter's cases, or "" for a character that has none."""
    forms = {character, character.lower(), character.upper(), character.casefold()}
    single = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(single)}]" if len(single) > 1 else ""
