import json

import pytest

from tests.support.cli import brains
from tests.support.serving import READ_TOKEN, client_of

PROFILE, POLICY = "Support:Triage:Profile", "Support:Shared:Policy"


def token_for(api, namespace, **options):
    return api.post("/tokens", json={"namespace": namespace, **options}).json()["token"]


@pytest.fixture
def alice(api, url):
    with client_of(url, token_for(api, "acme/alice")) as client:
        yield client


def test_a_bound_token_writes_in_its_namespace_and_only_reads_above(store, api, alice):
    store.create(POLICY, "30 days")
    his = store.within("acme/bob").create(PROFILE, "York")
    assert alice.post("/memories", json={"id": PROFILE, "text": "Leeds"}).json()["namespace"] == "acme/alice"
    assert alice.put(f"/memories/{PROFILE}", json={"text": "Hull"}).json()["version"] == 2
    assert [memory["text"] for memory in alice.get("/memories").json()["items"]] == ["30 days", "Hull"]
    assert alice.put(f"/memories/{POLICY}", json={"text": "never"}).status_code == 403
    assert alice.get(f"/memories/{his.id}").status_code == 404
    assert api.get(f"/memories/{PROFILE}", params={"namespace": "acme/bob"}).json()["text"] == "York"
    assert len(api.get("/memories", params={"namespace": "acme"}).json()["items"]) == 2


@pytest.mark.parametrize(
    "path",
    [
        "/status",
        "/rom",
        "/../inspector/session",
        "/memories?namespace=acme",
        "/cycles?namespace=acme/alice/x",
    ],
)
def test_a_bound_token_is_refused_what_is_the_operators(alice, path):
    assert alice.get(path).status_code == 403


def test_only_the_full_token_makes_tokens_and_revoking_ends_them(api, url, alice, location):
    assert alice.post("/tokens", json={"namespace": "acme/alice"}).status_code == 403
    assert api.post("/tokens", json={"namespace": ""}).status_code == 400
    with client_of(url, READ_TOKEN) as reader:
        assert reader.post("/tokens", json={"namespace": "bob"}).status_code == 403
    with client_of(
        url, brains("namespace", "token", "bob", "--read-only", "--store", location).out.strip()
    ) as bob:
        assert bob.post("/memories", json={"id": PROFILE, "text": "York"}).status_code == 403
        assert api.delete("/tokens", params={"namespace": "acme/alice"}).status_code == 204
        assert (alice.get("/memories").status_code, bob.get("/memories").status_code) == (401, 200)
        assert "1 token" in brains("namespace", "revoke", "bob", "--store", location).out
        assert bob.get("/memories").status_code == 401


def test_the_stream_of_a_bound_token_is_silent_about_others_and_ends_when_it_is_revoked(store, api, alice):
    with alice.stream("GET", "/stream") as response:
        lines = (line for line in response.iter_lines() if line.startswith("data: "))
        assert json.loads(next(lines)[6:]) == {"commit": 0}
        store.create(POLICY, "30 days")
        store.within("acme/bob").timeline.append("t", "user", "York")
        hers = store.within("acme/alice").create(PROFILE, "Leeds")
        assert json.loads(next(lines)[6:])["text"] == "Leeds"
        assert json.loads(next(lines)[6:]) == {"commit": hers.commit}
        api.delete("/tokens", params={"namespace": "acme/alice"})
        assert list(lines) == []
