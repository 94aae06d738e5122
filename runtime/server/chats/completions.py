"""The routes of OpenAI's chat API."""

from functools import partial
from typing import Annotated, Any

from fastapi import Header, Response
from starlette.responses import StreamingResponse

from brains.errors import NoReply
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import message_keys
from ltm.namespaces import confined_to, optional_namespace
from ltm.store import entered, transactions_of
from runtime.asking.listeners import listeners_of
from runtime.asking.waiting import Events, answer_of
from runtime.roster import directory_of
from runtime.server.chats import history, replies
from runtime.server.chats.requests import ChatRequest
from runtime.server.inputs import OPENAI_PREFIX, Granted, Store
from runtime.server.problems import OpenAIProblem, for_openai
from runtime.server.responses import json_response, shape_of
from runtime.server.router import Router, on_thread

router = Router(OPENAI_PREFIX)

_RESPONSES: dict[int | str, dict[str, Any]] = {
    "default": {"model": shape_of(OpenAIProblem), "description": "A refusal or a failure."}
}
Key = Annotated[
    str | None, Header(alias="Idempotency-Key", description="It makes a repeated request the same message.")
]
Retries = Annotated[
    int, Header(alias="X-Stainless-Retry-Count", description="OpenAI's clients count their retries here.")
]


@router.get("/models", responses=_RESPONSES)
def list_models(store: Store) -> Response:
    """List the brains of the swarms that have run on this store."""
    roles = transactions_of(store).read(directory_of).roles
    return json_response({"object": "list", "data": [_model(role.address) for role in roles]})


@router.get("/models/{model}", responses=_RESPONSES)
def get_model(store: Store, model: str) -> Response:
    """Read one of them."""
    return json_response(_model(transactions_of(store).read(directory_of).resolve(model)))


@router.post("/chat/completions", responses=_RESPONSES)
async def complete_chat(
    store: Store, grant: Granted, asked: ChatRequest, key: Key = None, retries: Retries = 0
) -> Response:
    """Give a brain a chat's last message, and return its answer, streamed or whole."""
    namespace = optional_namespace((asked.user or grant.namespace) if grant.namespace else asked.user)
    entered(store, namespace)  # It refuses a bound token any namespace but its own.
    reach, db = confined_to(namespace), transactions_of(store).db
    post = partial(_post, asked=asked, key=key, retried=retries > 0)
    message = await on_thread(lambda: db.write(lambda tx: tx.within(reach, post)))
    follow = partial(listeners_of(db).follow, message)
    if asked.stream:
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        chunks = replies.Chunks(message, Events(follow), with_usage)
        return StreamingResponse(chunks, media_type="text/event-stream")
    try:
        return json_response(replies.completion(await answer_of(follow)))
    except NoReply as error:  # The swarm has made its own retries.
        return json_response(for_openai(str(error), 503), 503, {"X-Should-Retry": "false"})


ROUTES = list(router.routes)


def _post(tx: Transaction, asked: ChatRequest, key: str | None, retried: bool) -> Block:
    to, chat = directory_of(tx).resolve(asked.model), asked.exchanges()
    if asked.metadata and asked.metadata.thread is not None:
        return message_keys.post_once(tx, key, to, chat[-1].text, chat[-1].speaker, asked.metadata.thread)
    if key is None:
        return history.post(tx, to, chat, retried)
    if (found := message_keys.find(tx, key, to, chat[-1].text)) and not history.leads_to(tx, chat, found):
        raise message_keys.taken(key, "chat")
    message = found or history.post(tx, to, chat, retried=False)
    message_keys.keep(tx, key, message)
    return message


def _model(address: str) -> dict[str, Any]:
    return {"id": address, "object": "model", "created": 0, "owned_by": "brains"}
