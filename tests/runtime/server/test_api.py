import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import trio

from brains.testing import WordEmbedder
from ltm import LTM
from runtime.server import serving
from runtime.server.access import ServerAccess
from runtime.server.api import stream
from tests.support.cli import brains
from tests.support.serving import TOKEN, client_of, served

PLAN = "/memories/Ops:Shared:Plan"


def pages(api, path, cursor, **query):
    while True:
        page = api.get(path, params=query).json()
        yield page["items"]
        if page["next"] is None:
            return
        query[cursor] = page["next"]


def events_until(response, commit):
    """Each event's name and data, up to the tick for that commit."""
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)
            if name == "tick" and json.loads(value)["commit"] >= commit:
                return


def test_a_stale_etag_is_refused_with_the_current_memory(api, store):
    made = api.post("/memories", json={"id": "Ops:Shared:Plan", "text": "One.", "meta": {"team": "ops"}})
    read = {"If-Match": made.headers["ETag"]}
    won = api.put(PLAN, json={"text": "Two."}, headers=read)
    lost = api.put(PLAN, json={"text": "Three."}, headers=read)
    assert (made.status_code, won.status_code, won.headers["ETag"], lost.status_code) == (
        201,
        200,
        '"2"',
        412,
    )
    assert lost.json()["current"] == won.json() == api.get(PLAN).json()
    assert api.put(f"{PLAN}:1", json={"text": "Three."}).status_code == 409
    assert api.post(f"{PLAN}:1/restore", headers=read).status_code == 412
    assert [(m.text, m.meta) for m in store.history("Ops:Shared:Plan")][-1] == ("Two.", {"team": "ops"})


def test_of_writers_who_read_one_version_only_one_wins(api, store):
    store.create("Ops:Shared:Plan", "Start.")
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda n: api.put(PLAN, json={"text": str(n)}, headers={"If-Match": '"1"'}), range(8)
        )
        assert sorted(answer.status_code for answer in answers) == [200, *[412] * 7]


def test_a_memory_can_be_pinned_forgotten_brought_back_and_restored(api, store):
    store.mention("Ops:Shared:Plan", "One.")
    assert api.post(f"{PLAN}/pin").json()["tier"] == "salient"
    store.update("Ops:Shared:Plan", "Two.")
    assert api.post(f"{PLAN}/forget").status_code == 204
    assert api.get(PLAN).status_code == 404
    assert [m["text"] for m in api.get(f"{PLAN}/history").json()["items"]] == ["Two.", "One."]
    assert api.post(f"{PLAN}/unforget").json()["text"] == "Two."
    restored = api.post(f"{PLAN}:1/restore").json()
    assert (restored["version"], restored["text"]) == (3, "One.")
    assert [e["kind"] for e in api.get(f"{PLAN}/events").json()] == ["mention", "pin", "forget", "unforget"]


def test_pages_hold_everything_once(api, store):
    for number in range(6):
        store.create(f"Ops:Shared:Ñote{number}", "0")
        store.modify("Ops:Shared:Ñote0", lambda text: text + "0")
        store.timeline.append("chat", "Ana", str(number))
    names = [[m["id"].split(":")[2][-1] for m in page] for page in pages(api, "/memories", "after", limit=3)]
    assert names == [["0", "1", "2"], ["3", "4", "5"]]
    versions = pages(api, "/memories/Ops:Shared:Ñote0/history", "before", limit=4)
    assert [[m["version"] for m in page] for page in versions] == [[7, 6, 5, 4], [3, 2, 1]]
    assert [b["text"] for page in pages(api, "/timeline", "before", limit=4) for b in page] == list("543210")


def test_reads_and_searches_see_the_past(api, store):
    first = store.create("Ops:Shared:Plan", "Meet at the harbour.")
    store.timeline.append("chat", "Ana", "The harbour is closed.")
    second = store.update(first.id, "Meet at the station.")
    for as_of in (first.commit, first.committed_at.isoformat()):
        assert api.get(PLAN, params={"as_of": as_of}).json()["text"] == first.text
        [hit] = api.get("/search", params={"query": "harbour", "as_of": as_of}).json()["hits"]
        assert (hit["item"]["version"], hit["score"]) == (1, pytest.approx(sum(hit["why"].values())))
    moment = api.get("../inspector/moment", params={"as_of": first.commit + 1}).json()
    assert (moment["earlier"], moment["later"]) == (0, second.commit)
    assert api.get("../inspector/moment").json()["earlier"] == first.commit
    assert (
        api.get("/timeline/search", params={"query": "closed"}).json()["hits"][0]["item"]["speaker"] == "Ana"
    )


def test_the_api_and_the_command_line_say_the_same(swarm, swarm_api, location):
    swarm.store.sync()  # A search also says how many texts are still to be embedded.
    swarm_api.put("/rom/door", json={"value": "Locked."})
    for path, command in {
        "/status": "status",
        "/cycles/4/trace": "trace 4",
        "/memories/Ops:Scribe:Key/why": "mem why Ops:Scribe:Key",
        "/log": "mem log",
        "/rom": "rom list",
        "/log?id=Ops:Scribe:Key": "mem history Ops:Scribe:Key",
        "/search?query=key&mode=keyword": "mem search key --mode keyword",
        "/timeline/search?query=key&mode=keyword": "timeline search key --mode keyword",
    }.items():
        assert swarm_api.get(path).json() == brains(*command.split(), "--json", "--store", location).json


def test_cycles_are_listed_with_what_they_said(swarm_api):
    [answer] = swarm_api.get("../inspector/exchanges", params={"brain": "Ops:Guide"}).json()["items"]
    assert [turn["text"] for turn in answer["turns"]] == ["Try the shed."]
    assert [[c["id"] for c in page] for page in pages(swarm_api, "/cycles", "before", limit=3)] == [
        [4, 3, 2],
        [1],
    ]
    assert swarm_api.get("../inspector/traffic").json()[0] == {
        "speaker": "user",
        "recipient": "Ops:Scribe",
        "messages": 3,
    }


def test_messages_and_retries_are_queued_and_a_wrong_address_is_explained(swarm_api):
    assert (
        swarm_api.post("/messages", json={"to": "ops:guide", "text": "Hi"}).json()["recipient"] == "Ops:Guide"
    )
    assert [swarm_api.post("/cycles/3/retry").status_code for _ in range(2)] == [204, 409]
    wrong = swarm_api.post("/messages", json={"to": "Ops:Gide", "text": "Hi"})
    assert (wrong.status_code, "Did you mean Ops:Guide?" in wrong.json()["error"]) == (404, True)
    assert swarm_api.get("/status").json()["waiting"] == 2


async def test_a_rom_value_reaches_the_next_cycle(swarm, swarm_api):
    swarm_api.put("/rom/door", json={"value": "Locked.", "scope": "Ops"})
    assert swarm_api.put("/rom/door", json={"value": "Open.", "scope": "Opps"}).status_code == 404
    assert swarm_api.get("/rom").json() == [{"name": "door", "scope": "Ops", "value": "Locked."}]
    swarm.send("Ops:Guide", "And now?")
    await swarm.run()
    assert swarm_api.get("/cycles/5/trace").json()["rom"] == {"door": "Locked."}
    assert [swarm_api.delete("/rom/door?scope=Ops").status_code for _ in range(2)] == [204, 404]


def test_the_stream_has_the_writes_of_another_connection_in_order(api, location):
    with api.stream("GET", "/stream") as live, LTM(location, embedder=WordEmbedder()) as other:
        other.mention("Ops:Shared:Plan", "One.")
        last = other.timeline.append("chat", "Ana", "Hello.").commit
        assert [name for name, _ in events_until(live, last) if name != "tick"] == [
            "version",
            "event",
            "block",
        ]


def test_a_stream_resumes_after_its_last_tick_and_misses_nothing(api, store, monkeypatch):
    monkeypatch.setattr(stream, "COMMITS_AT_ONCE", 2)
    commits = [store.timeline.append("chat", "Ana", str(number)).commit for number in range(7)]
    with api.stream("GET", "/stream", headers={"Last-Event-ID": str(commits[1])}) as live:
        assert [data["text"] for name, data in events_until(live, commits[-1]) if name == "block"] == list(
            "23456"
        )


def test_bad_requests_are_told_the_cause(api):
    for method, path, body, status, cause in [
        ("GET", "/memories?limit=0", None, 400, "limit"),
        ("GET", "/memories?agent=A&agent=B", None, 400, "agent is given twice"),
        ("GET", "/memories?teir=gone", None, 400, "teir"),
        ("GET", "/memories?as_of=soon", None, 400, "is not a moment"),
        ("GET", "/memories/Plan", None, 400, "is not a MemId"),
        ("GET", "/stream?after=99", None, 400, "no commit 99"),
        ("GET", "/nothing", None, 404, "openapi.json"),
        ("DELETE", PLAN, None, 405, "openapi.json"),
        ("POST", "/memories", b"{", 400, "not JSON"),
        ("POST", "/memories", b"\xff", 400, "not JSON"),
        ("POST", "/memories", b"[" * 100_000, 400, "not JSON"),
        ("POST", "/memories", b'{"id": "A:B:C", "text": "\\ud800"}', 400, "not JSON"),
        ("POST", "/memories", b"[]", 400, "JSON object"),
        ("POST", "/memories?text=x", b'{"id": "A:B:C"}', 400, "belongs in the body"),
        ("PUT", PLAN, b'{"id": "A:B:C"}', 400, "id belongs in the path"),
        ("PUT", PLAN, b'{"if_match": "*"}', 400, "If-Match belongs in the header"),
        ("POST", "/memories", b"", 400, "id: Field required; text: Field required"),
        ("POST", f"{PLAN}/pin", b'{"tier": "gone"}', 400, "tier: Extra"),
        ("GET", "/status?brain=A:B", None, 400, "brain: Extra"),
        ("GET", "/blocks/first", None, 400, "id: Input should be a valid integer"),
    ]:
        answer = api.request(method, path, content=body)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), (path, answer.text)


def test_a_body_is_json_whatever_its_content_type_says(api):
    for kind in ("application/x-www-form-urlencoded", "text/plain"):
        body = b'{"id": "A:B:C", "text": "a=b", "rename": true}'
        assert api.post("/memories", content=body, headers={"Content-Type": kind}).json()["text"] == "a=b"


def test_a_wrong_method_is_told_all_the_right_ones(api):
    assert api.delete(PLAN).headers["Allow"] == "GET, HEAD, PUT"


async def test_requests_need_none_of_a_swarms_threads(store):
    limiter = trio.to_thread.current_default_thread_limiter()
    limiter.total_tokens = 1
    with serving.listen("127.0.0.1", 0) as listener, client_of(serving.url_of(listener)) as api:
        async with serving.serving(store, listener, ServerAccess("127.0.0.1", TOKEN, "reads")), limiter:
            for path in ("/status", "/openapi.json"):
                answer = await trio.to_thread.run_sync(api.get, path, limiter=trio.CapacityLimiter(1))
                assert answer.status_code == 200


def test_a_client_that_has_stopped_reading_does_not_hold_up_the_end(store):
    for number in range(12):
        store.timeline.append("chat", "Ana", str(number) + "\x01" * 200_000, kind="system")
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        with served(store) as url:
            stalled.connect(("127.0.0.1", urlsplit(url).port))
            request = (
                f"GET /api/v1/stream?after=0 HTTP/1.1\nHost: localhost\nAuthorization: Bearer {TOKEN}\n\n"
            )
            stalled.sendall(request.replace("\n", "\r\n").encode())
            while b"event: block" not in stalled.recv(1000):
                pass


@pytest.mark.parametrize(
    "rest",
    [
        "Connection: Upgrade, HTTP2-Settings\nUpgrade: h2c\nHTTP2-Settings: \n\n",
        "\nGET /api/v1/status HTTP/1.1\nHost: localhost\n\n",
    ],
    ids=["an upgrade to HTTP/2", "a second request"],
)
async def test_a_client_that_has_left_does_not_keep_its_connection(store, monkeypatch, rest):
    monkeypatch.setattr(serving, "LINGER", 0.1)
    monkeypatch.setattr(stream, "HEARTBEAT", 0.01)
    path = "status" if "h2c" in rest else "stream"
    request = f"GET /api/v1/{path} HTTP/1.1\nHost: localhost\nAuthorization: Bearer {TOKEN}\n{rest}"
    with serving.listen("127.0.0.1", 0) as listener:
        async with serving.serving(store, listener, ServerAccess("127.0.0.1", TOKEN, "reads")):
            connections = trio.lowlevel.current_task().child_nurseries[-2]
            async with await trio.open_tcp_stream(*listener.getsockname()) as client:
                await client.send_all(request.replace("\n", "\r\n").encode())
                await client.receive_some()
                assert connections.child_tasks
            with trio.fail_after(20):
                while connections.child_tasks:
                    await trio.sleep(0.01)


def test_a_body_that_no_route_reads_does_not_jam_the_connection(api, monkeypatch):
    monkeypatch.setattr(LTM, "log", lambda *_, **__: time.sleep(0.2) or [])
    assert api.request("GET", "/log", content=b" " * 20_000_000).status_code == 200


def test_a_head_request_for_the_stream_ends(api):
    assert [api.head("/stream").status_code, api.get("/status").status_code] == [200, 200]


def test_a_message_before_any_run_is_refused_with_the_reason(api):
    assert "No swarm has run" in api.post("/messages", json={"to": "A:B", "text": "Hi"}).json()["error"]


def test_a_rom_name_may_hold_a_slash(api):
    assert api.put("/rom/km%2Fh", json={"value": "30"}).json()["name"] == "km/h"
    assert api.delete("/rom/km%2Fh").status_code == 204


def test_a_bug_of_ours_is_logged_and_answered_in_json(store, monkeypatch, caplog):
    monkeypatch.setattr(LTM, "log", lambda *_, **__: 1 / 0)
    with served(store) as url, client_of(url) as api:
        answer = api.get("/log")
    assert (answer.status_code, "log" in answer.json()["error"]) == (500, True)
    assert "ZeroDivisionError" in caplog.text


def test_a_connection_that_breaks_the_protocol_leaves_the_server_running(url, api):
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    headers = b"\x82\x86\x01\x09localhost\x04\x02/\xff"  # A path that is not ASCII.
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as broken:
        broken.sendall(preface + bytes([0, 0, len(headers), 1, 5, 0, 0, 0, 1]) + headers)
        while broken.recv(1000):
            pass
    assert api.get("/status").status_code == 200
