"""The support team behind a web application. Each customer has a namespace, and staff approve refunds.

    export OPENAI_API_KEY=... STAFF_TOKEN=change-me
    uvicorn app:app

    curl -N localhost:8000/messages -H 'X-Customer: ana' --json '{"text": "Order 1042 broke.", "key": "1"}'
    curl localhost:8000/staff/pending -H 'X-Staff-Token: change-me'
    curl localhost:8000/staff/pending/1 -H 'X-Staff-Token: change-me' --json '{"approve": true}'

The customer then repeats their request, with its key, and gets the rest of the answer.
"""

import json
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

from brains import NoReply
from ltm import Conflict, InvalidInput, NotFound
from runtime import Pending, StreamEvent, Swarm

swarm = Swarm.from_yaml(Path(__file__).with_name("support.yaml"))


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with swarm.running():
        yield


async def refuse(request: Request, error: Exception) -> JSONResponse:
    status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400
    return JSONResponse({"detail": str(error)}, status)


app = FastAPI(lifespan=lifespan, exception_handlers=dict.fromkeys((NotFound, Conflict, InvalidInput), refuse))


class Message(BaseModel):
    text: str
    key: str
    """The client makes one up for each message, and sends it again with any retry."""
    thread: str = "support"


@app.post("/messages")
def post_message(
    message: Message, x_customer: Annotated[str, Header(pattern="^[^/]+$")]
) -> StreamingResponse:
    """X-Customer stands in for a login. A real application must not take a customer's word for it."""
    options = {"thread": message.thread, "namespace": x_customer, "key": message.key}
    swarm.send("Support:Triage", message.text, **options)  # So that a bad request is refused with a status.
    events = swarm.stream("Support:Triage", message.text, **options)
    return StreamingResponse(for_the_customer(events), media_type="text/event-stream")


async def for_the_customer(events: AsyncIterator[StreamEvent]) -> AsyncIterator[str]:
    """Tool calls, their results and the causes of failures are not the customer's to see."""
    try:
        async for event in events:
            if event.kind in ("text", "reset", "done"):
                yield server_sent(event.kind, event.text)
            elif event.kind == "pending":
                yield server_sent("pending", "A colleague has to approve this first.")
    except NoReply:
        yield server_sent("error", "Sorry, we cannot answer just now.")


def server_sent(kind: str, text: str) -> str:
    return f"data: {json.dumps({'kind': kind, 'text': text})}\n\n"


def check_staff(x_staff_token: Annotated[str, Header()]) -> None:
    token = os.environ.get("STAFF_TOKEN", "")
    if not (token and secrets.compare_digest(x_staff_token.encode(), token.encode())):
        raise HTTPException(403, "X-Staff-Token must be the STAFF_TOKEN that the server was started with.")


staff = APIRouter(prefix="/staff", dependencies=[Depends(check_staff)])


class Decision(BaseModel):
    approve: bool
    reason: str = ""


@staff.get("/pending")
def list_pending() -> list[Pending]:
    return swarm.pending()


@staff.post("/pending/{id}", status_code=204)
def decide(id: int, decision: Decision) -> None:
    if decision.approve:
        swarm.approve(id, by="staff")
    else:
        swarm.deny(id, decision.reason, by="staff")


app.include_router(staff)
