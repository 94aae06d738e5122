"""The official MCP client, over HTTP."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime

import httpx2
import pytest
import trio
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from ltm import MemId
from ltm.execution import inbox
from ltm.store import database_of
from tests.support.serving import READ_TOKEN, TOKEN, client_of
from tests.support.spans import exporting, tree

PLAN = "Ops:Shared:Plan"
ACCEPT = {"Accept": "application/json, text/event-stream"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connected(url, token=TOKEN, query="", mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{url}mcp{query}", http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error == content.text.startswith("Error: ") and "\x04" not in content.text
    return content.text


async def found(client, **arguments):
    """The texts of a search's hits."""
    lines = (await call(client, "search", **arguments)).splitlines()
    assert not lines[0].startswith("Error"), lines
    return sorted(line[2:] for line in lines if line.startswith("> "))


def token_for(api, namespace, **options):
    return api.post("/tokens", json={"namespace": namespace, **options}).json()["token"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_writes_and_reads_and_a_revision_keeps_links(store, url, mode):
    store.create(PLAN, f"See {MemId.parse('Ops:Shared:Budget').delimited}. The sign ␄ is text.")
    async with connected(url, query="?as=Me:Editor", mode=mode) as client:
        assert await call(client, "remember", name="key", text="Mat.") == "Remembered as ␄Me:Editor:key:1␄."
        text = (await call(client, "read", id=PLAN)).partition("\n> ")[2]
        assert "now" in await call(client, "revise", id=f"␄{PLAN}:1␄", text=f"{text} Soon.")
    first, second = store.history(PLAN)
    assert (second.text, second.author) == (f"{first.text} Soon.", "Me:Editor")


async def test_two_clients_with_one_token_lose_no_update(store, url):
    store.create(PLAN, "One.")
    async with connected(url) as one, connected(url) as other:
        await call(one, "read", id=PLAN)
        await call(other, "revise", id=f"{PLAN}:1", text="Two.")
        for id in (PLAN, f"{PLAN}:0", f"{PLAN}:1"):
            refusal = await call(one, "revise", id=id, text="Mine.")
            assert refusal.startswith("Error: ") and f"␄{PLAN}:2␄" in refusal and "Two." in refusal
        assert store.get(PLAN).text == "Two."

        async with trio.open_nursery() as nursery:
            for number in range(12):
                nursery.start_soon(one.call_tool, "revise", {"id": f"{PLAN}:2", "text": str(number)})
    assert store.get(PLAN).version == 3


async def test_search_reaches_the_past_and_takes_filters(store, url, clock):
    then = {year: datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2024)}
    leeds = store.create("Ops:Clerk:Home", "Home is Leeds.", valid_from=then[2020])
    clock.advance(days=2)
    store.update(leeds.id, "Home is York.", valid_from=then[2024])
    store.create("Sales:Rep:Office", "Home office.", meta={"priority": 4}, author="ana")
    store.mention("Sales:Scout:Rumour", "Home is sold.")
    store.forget(store.create("Ops:Clerk:Secret", "Home is hidden.").id)
    async with connected(url) as client:
        for arguments, texts in [
            ({}, ["Home is York.", "Home is sold.", "Home office."]),
            ({"as_of": leeds.commit}, ["Home is Leeds."]),
            ({"as_of": "2026-03-02T00:00Z"}, ["Home is Leeds."]),
            ({"valid_at": "2022-06-01", "agent": "Ops"}, ["Home is Leeds."]),
            ({"valid_at": "2025-06-01", "agent": "Ops"}, ["Home is York."]),
            ({"valid_at": "2025-06-01", "as_of": leeds.commit}, ["Home is Leeds."]),
            ({"all_versions": True, "brain": "Clerk"}, ["Home is Leeds.", "Home is York."]),
            ({"meta": {"priority": {"$gte": 3}}}, ["Home office."]),
            ({"author": "ana"}, ["Home office."]),
            ({"tier": "fading"}, ["Home is sold."]),
        ]:
            assert await found(client, query="home", **arguments) == texts, arguments
        for arguments, told in [
            ({"as_of": "soon"}, "as_of: 'soon' is not a moment"),
            ({"valid_at": "2022"}, "Write a date"),
            ({"tier": "gone"}, "'salient' or 'fading'"),
            ({"meta": {"priority": {"$near": 3}}}, "not an operator"),
            ({"namespace": "bob"}, "search takes"),
        ]:
            assert told in await call(client, "search", query="home", **arguments)


async def test_a_read_only_token_reads_and_leaves_no_word_in_the_timeline(store, url, api):
    store.create(PLAN, "Ship on Friday.")
    for token in (READ_TOKEN, token_for(api, "alice", read_only=True)):
        async with connected(url, token) as client:
            listed = (await client.list_tools()).tools
            assert len(listed) == 6 and all(tool.annotations.read_only_hint for tool in listed)
            assert await found(client, query="ship zebra") == ["Ship on Friday."]
            for tool in ("remember", "revise", "pin", "forget", "send"):
                with pytest.raises(MCPError, match="may only read"):
                    await call(client, tool, id=PLAN)
        with client_of(url, token) as reader:
            assert reader.post("/memories", json={"id": "A:B:C", "text": "x"}).status_code == 403
    assert len(store.log()) == 1 and database_of(store).read(inbox.counts) == {}
    turns = store.timeline.list("MCP:Client~mcp")
    assert turns and {turn.text for turn in turns} == {"search"}


async def test_a_bound_token_gets_nothing_of_another_namespace(store, url, api):
    store.create(PLAN, "Shared zebra.")
    async with connected(url, token_for(api, "acme/bob")) as bob:
        await call(bob, "remember", name="Pin", text="His zebra is 4711.")
        assert "4711" in await call(bob, "search", query="zebra")
    [his] = store.list(namespace="acme/bob")
    async with connected(url, query="?namespace=acme/bob") as operator:
        assert "4711" in await call(operator, "read", id=str(his.id))
    for namespace in ("acme/alice", "acme"):
        async with connected(url, token_for(api, namespace)) as client:
            past = {"as_of": his.commit, "valid_at": "2030-01-01", "author": "MCP:Client"}
            told = [await call(client, "search", query="zebra", **{name: past[name]}) for name in past]
            told += [await call(client, "search_timeline", query="zebra")]
            told += [await call(client, "read_block", block=block) for block in range(1, 9)]
            for tool in ("read", "history", "pin", "forget"):
                told += [await call(client, tool, id=id) for id in (str(his.id), "MCP:Client:Pin")]
            told += [await call(client, "revise", id=str(id), text="Mine.") for id in (his.id, his.id.latest)]
            assert "4711" not in "".join(told) and "bob" not in "".join(told)
            assert "read-only" in await call(client, "revise", id=f"{PLAN}:1", text="Mine.")
            await call(client, "remember", name="Mine", text=f"Of {namespace}.")
    assert store.list(namespace="acme/bob") == [his]
    assert [memory.text for memory in store.list(namespace="acme/alice")] == ["Of acme/alice."]


async def test_a_call_goes_on_with_its_clients_trace_which_gets_no_text(url, monkeypatch):
    with exporting(monkeypatch) as exporter:
        async with connected(url) as client:
            await call(client, "search", query="zebra")
    spans = exporter.get_finished_spans()
    [cycle] = [span for span in spans if span.name == "invoke_agent MCP:Client"]
    names = [
        line.strip() for line in tree([s for s in spans if s.context.trace_id == cycle.context.trace_id])
    ]
    assert "tools/call" in names[0] and names[-3:] == [
        cycle.name,
        "execute_tool search",
        "retrieval memories",
    ]
    assert "zebra" not in "".join(span.to_json() for span in spans)


def test_who_is_turned_away(url, api):
    def post(token, query="", **headers):
        with client_of(url, token) as client:
            return client.post(f"{url}mcp{query}", json=LIST, headers=ACCEPT | headers).status_code

    bound = token_for(api, "alice")
    assert [post(token) for token in (TOKEN, READ_TOKEN, bound, None, "wrong")] == [200] * 3 + [401] * 2
    assert [post(bound, query) for query in ("?namespace=alice", "?namespace=bob", "?namespace=")] == [
        200,
        403,
        403,
    ]
    assert post(bound, "?as=Ops:Boss") == post(READ_TOKEN, "?as=Ops:Boss") == 403
    assert post(TOKEN, Origin="http://elsewhere.example") == 403
    for query in ("?as=Me", "?as=A:B:C", "?namespace=", "?namspace=alice", "?namespace=a&namespace=b"):
        assert post(TOKEN, query) == 400, query
    assert api.get(f"{url}mcp").status_code == 405
    api.delete("/tokens", params={"namespace": "alice"}).raise_for_status()
    assert post(bound) == 401


def test_a_malformed_request_is_no_500(url, api):
    def calling(arguments):
        start = (
            '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": '
        )
        return f"{start}{arguments}}}}}".encode()

    odd = ['"\\ud800"', '"\\u0000"', "1e999", "9" * 30, "-1", "[]", "{}", "null", '""', '"0001-01-01"']
    names = ("k", "as_of", "valid_at", "agent", "meta")
    bodies = [
        b"",
        b"\xff",
        b"[]",
        b"{",
        b"null",
        b"[" * 100_000,
        calling("7"),
        calling("[" * 900 + "]" * 900),
    ]
    bodies += [calling(f'{{"query": "a", "{name}": {value}}}') for name in names for value in odd]
    headers = ACCEPT | {"Content-Type": "application/json"}
    for body in bodies:
        response = api.post(f"{url}mcp", content=body, headers=headers)
        assert response.status_code in (200, 400), body[-60:]
        assert "-32603" not in response.text and "Error: " not in response.text.replace('"Error: ', ""), body[
            -60:
        ]
    assert api.post(f"{url}mcp", content=b" " * (9 * 2**20), headers=headers).status_code == 413
