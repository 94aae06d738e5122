"""The inspector's routes for conversations. They are promised to nobody else."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ltm import Block, Conflict
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.execution.message_keys import post_once
from ltm.namespaces import confined_to, optional_namespace
from ltm.store import database_of
from ltm.timeline import conversations
from runtime import roster
from runtime.reports.conversation import Conversation, conversation
from runtime.server.api.inspector_cycles import LONGEST_SEARCH
from runtime.server.api.timeline import Message
from runtime.server.inputs import InNamespace, Input, Number, WholeStore
from runtime.server.paging import Limit
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

TURNS_SHOWN = 40


class ConversationQuery(Input):
    query: Annotated[str, Field(max_length=LONGEST_SEARCH)] = ""
    limit: Limit = 30


class Thread(InNamespace):
    thread: str
    before: Number | None = None


class KeyedMessage(Message):
    key: str | None = None
    """With it, a message that is sent again because its response was lost is still one message."""


@router.get("/conversations")
def list_conversations(store: WholeStore, asked: Annotated[ConversationQuery, Query()]) -> list[Block]:
    """List the last message from a person in each recent thread, newest first."""
    return database_of(store).read(lambda tx: conversations.latest(tx, asked.limit, asked.query))


@router.get("/conversation")
def get_conversation(store: WholeStore, asked: Annotated[Thread, Query()]) -> Conversation:
    """Report one namespace's thread, with all that came of each message."""
    reach = confined_to(optional_namespace(asked.namespace))

    def read(tx: Transaction) -> Conversation:
        return conversation(tx, asked.thread, TURNS_SHOWN, asked.before)

    return database_of(store).read(lambda tx: tx.within(reach, read))


@router.post("/messages", status_code=201)
def send_to_present_role(store: WholeStore, asked: KeyedMessage) -> Block:
    """Send a message, unless its recipient has left the config, so that nobody would take it."""
    reach, speaker = confined_to(optional_namespace(asked.namespace)), inbox.checked_speaker(asked.speaker)

    def post(tx: Transaction) -> Block:
        to = roster.directory_of(tx).resolve(asked.to)
        if roster.present(tx).role_of(to) is None:
            raise Conflict(f"{to} is no longer in the swarm, so nothing was sent. Choose another brain.")
        return tx.within(reach, lambda tx: post_once(tx, asked.key, to, asked.text, speaker, asked.thread))

    return database_of(store).write(post)
