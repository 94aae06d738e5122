from tests.support.serving import client_of

PIN = "Ops:A:Pin"


def test_memories_turns_and_namespaces_can_be_previewed_and_erased(api, store):
    store.create(PIN, "The PIN is 7731.")
    store.within("alice").create(PIN, "Hers is 4242.")
    turn = store.timeline.append("chat", "Ana", "Hello.")
    for path, body, removed in [
        (f"/memories/{PIN}/erase", {"wide": True}, "memories"),
        ("/timeline/erase", {"block": turn.id}, "turns"),
        ("/namespaces/erase", {"namespaces": ["alice"]}, "memories"),
    ]:
        plan = api.post(path, json=body | {"preview": True}).json()
        assert len(plan[removed]) == 1
        assert api.post(path, json=body).json() == plan | {"applied": True}
    assert store.list() == store.timeline.list() == store.namespaces() == []
    assert api.post("/timeline/erase", json={}).status_code == 400


def test_a_bound_token_erases_only_its_own_and_ends_with_its_namespace(api, url, store):
    store.create("Ops:A:Shared", "The PIN is 7731.")
    for name in ("alice", "bob"):
        store.within(name).create(PIN, "Mine is 4242.")
        store.within(name).timeline.append("chat", name, "Mine is 4242.")
    token = api.post("/tokens", json={"namespace": "alice"}).json()["token"]
    with client_of(url) as alice:
        alice.headers["Authorization"] = f"Bearer {token}"
        assert alice.post("/memories/Ops:A:Shared/erase").status_code == 403
        assert alice.post("/namespaces/erase", json={"namespaces": ["bob"]}).status_code == 403
        assert alice.post("/timeline/erase", json={"thread": "chat", "namespace": "bob"}).status_code == 403
        assert alice.post(f"/memories/{PIN}/erase").json()["others"] == []
        assert len(alice.post("/timeline/erase", json={"thread": "chat"}).json()["turns"]) == 1
        assert [item.namespace for item in (*store.list(), *store.timeline.list())] == ["bob", None, "bob"]
        api.post("/namespaces/erase", json={"namespaces": ["alice"]})
        assert alice.get("/memories").status_code == 401
