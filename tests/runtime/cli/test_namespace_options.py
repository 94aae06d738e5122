import json

from tests.support.cli import brains

PROFILE = "Support:Triage:Profile"


def test_the_mem_commands_work_in_the_namespace_that_they_are_given(store, location):
    def mem(*arguments, namespace):
        return brains("mem", *arguments, "--namespace", namespace, "--store", location, "--json").json

    store.create(PROFILE, "shared")
    for namespace in ("acme/alice", "acme/bob", "acme2"):
        assert mem("add", PROFILE, namespace, namespace=namespace)["namespace"] == namespace
    assert mem("edit", PROFILE, "Leeds", namespace="acme/alice")["version"] == 2
    assert sorted(memory["text"] for memory in mem("list", namespace="acme")) == ["Leeds", "acme/bob"]
    assert [entry["text"] for entry in mem("log", namespace="acme/alice")] == ["acme/alice", "Leeds"]
    assert brains("namespace", "list", "--store", location, "--json").json == [
        "acme/alice",
        "acme/bob",
        "acme2",
    ]
    refused = brains("mem", "add", "A:B:C", "text", "--namespace", "", "--store", location)
    assert (refused.status, len(store.list())) == (2, 4)


def test_each_namespace_imports_the_same_files_for_itself_and_only_once(store, location, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "plan.md").write_text("Launch on Friday.")
    (rows := tmp_path / "rows.json").write_text(json.dumps([{"speaker": "Ana", "text": "Hello."}]))

    def imported(*options):
        common = (*options, "--store", location, "--no-embed", "--json")
        memories = brains("mem", "import", docs, rows, *common).json
        return (
            len(memories["created"]),
            len(memories["left"]),
            brains("timeline", "import", rows, *common).json["added"],
        )

    for options in (["--namespace", "acme/alice"], [], ["--namespace", "acme"]):
        assert [imported(*options), imported(*options)] == [(2, 0, 1), (0, 0, 0)]
    assert [block.namespace for block in store.timeline.list("rows")] == ["acme/alice", None, "acme"]
    assert len(store.list(namespace="acme/alice")) == 2
