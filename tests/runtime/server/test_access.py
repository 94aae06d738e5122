import re

import pytest
from starlette.datastructures import Headers

from runtime.server.access import Refusal, ServerAccess
from runtime.server.app import ROUTES
from runtime.server.strict import MAX_BODY
from tests.support.serving import READ_TOKEN, TOKEN, client_of


def calls(url):
    for route in ROUTES:
        for method in route.methods:
            yield method, url.rstrip("/") + re.sub(r"{\w+}", "Ops:Shared:Plan", route.path_format)


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN + "x"])
def test_no_route_answers_without_the_token(url, token):
    with client_of(url, token) as stranger:
        for method, path in [
            *calls(url),
            ("GET", "/openapi.json"),
            ("GET", f"/status?token={TOKEN}"),
        ]:
            answer = stranger.request(method, path)
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_the_read_only_token_reads_and_cannot_write(url, store):
    made = store.create("Ops:Shared:Plan", "One.")
    with client_of(url, READ_TOKEN) as reader:
        assert reader.get("/memories/Ops:Shared:Plan").json()["text"] == "One."
        assert reader.get("../inspector/session").json()["may_write"] is False
        writes = [(method, path) for method, path in calls(url) if method not in ("GET", "HEAD")]
        assert {reader.request(*call, json={"text": "Two."}).status_code for call in writes} == {403}
    assert store.log() == [made]


def test_another_sites_name_or_page_is_refused_even_with_the_token(api, url):
    foreign = [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    assert {api.get(path, headers=h).status_code for h in foreign for path in ("/status", url)} == {403}
    own = [{"Origin": url.rstrip("/")}, {"Host": "localhost:9000"}, {"Host": "[::1]:9000"}]
    assert {api.get("/status", headers=headers).status_code for headers in own} == {200}


def test_other_addresses_are_answered_to_only_when_listening_beyond_loopback():
    by_address, by_name = Headers({"host": "192.0.2.7:8642"}), Headers({"host": "elsewhere.example"})
    ServerAccess("0.0.0.0", TOKEN, READ_TOKEN).check_site(by_address)
    for host, headers in [("127.0.0.1", by_address), ("0.0.0.0", by_name)]:
        with pytest.raises(Refusal):
            ServerAccess(host, TOKEN, READ_TOKEN).check_site(headers)


def test_a_body_over_the_limit_is_refused_and_nothing_is_stored(api, store):
    assert api.post("/memories", json={"id": "A:B:C", "text": "x" * MAX_BODY}).status_code == 413
    assert store.list() == []


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 413), ("wrong", 401)])
def test_a_refusal_arrives_though_much_of_the_body_is_still_to_come(url, token, status):
    with client_of(url, token) as client:
        assert client.post("/memories", content=b" " * 3 * MAX_BODY).status_code == status


def test_only_the_inspectors_files_are_served_and_all_under_a_strict_policy(api, url):
    for path, status in [("", 200), ("views/swarm.js", 200), ("%2e%2e/app.py", 404), ("api/v1/status", 200)]:
        answer = api.get(url + path)
        policy = answer.headers["Content-Security-Policy"]
        assert (answer.status_code, "default-src 'none'" in policy, "unsafe" in policy) == (
            status,
            True,
            False,
        )


def test_there_is_no_docs_page_and_no_description_without_a_token(api, url):
    assert {api.get(url + path).status_code for path in ("docs", "redoc", "openapi.json")} == {404}
