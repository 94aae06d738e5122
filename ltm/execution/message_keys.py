"""Keys that make a repeated message the same message."""

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.errors import Conflict
from ltm.execution import inbox
from ltm.execution.journal import digest
from ltm.limits import checked_label, checked_text
from ltm.records import Block
from ltm.timeline import blocks

_MESSAGES = KeyValue("key:", int, per_namespace=True)
"""By a digest of each key, its message."""


def post_once(
    tx: Transaction, key: str | None, recipient: str, text: str, sender: str, thread: str | None
) -> Block:
    """Send a person's message, unless this namespace has one under the key. Then it returns that."""
    if key is not None and (message := find(tx, key, recipient, text)):
        if message.thread != (inbox.thread_between(sender, recipient) if thread is None else thread):
            raise taken(key, "thread")
        return message
    message = inbox.post(tx, recipient, text, sender=sender, thread=thread)
    if key is not None:
        keep(tx, key, message)
    return message


def find(tx: Transaction, key: str, recipient: str, text: str) -> Block | None:
    """Raises `Conflict` if the key is another message's. One whose text was erased may have had any."""
    if (id := _MESSAGES.get(tx, digest(checked_label(key, "key")))) is None:
        return None
    message = blocks.get(tx, id)
    if message.recipient != recipient:
        raise taken(key, "recipient")
    if message.text not in (checked_text(text), ""):
        raise taken(key, "text")
    return message


def keep(tx: Transaction, key: str, message: Block) -> None:
    _MESSAGES.put(tx, digest(checked_label(key, "key")), message.id)


def taken(key: str, what: str) -> Conflict:
    return Conflict(f"The key {key!r:.80} was used with another {what}. Give each message its own key.")
