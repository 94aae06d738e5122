from unittest.mock import patch

import pytest

PIN = "Ops:A:Pin"


@pytest.fixture
def told(store):
    store.create(PIN, "The PIN is 7731.")
    store.create("Ops:A:Door", "The door takes 7731.")
    for name in ("alice", "bob", "carol"):
        store.within(name).create(PIN, f"{name} has none.")
        store.within(name).timeline.append("chat", name, "Hello.")
    return store.timeline.append("chat", "Ana", "Mine is \x1b[2J4242.")


def test_the_question_says_what_will_go_and_a_no_changes_nothing(cli, store, told):
    for answer, status, left in [(False, 2, 1), (True, 0, 0)]:
        with patch("runtime.cli.erasing.agrees", return_value=answer):
            asked = cli("timeline", "erase", "--block", told.id)
        assert "removes 1 turn." in asked.err and "Ana: Mine is \\x1b[2J4242." in asked.err
        assert (asked.status, len(store.timeline.list(speaker="Ana"))) == (status, left)


def test_a_preview_and_the_report_name_the_memories_that_repeat_it(cli, store, told):
    assert (
        "stay until you erase them too:\n  Ops:A:Door" in cli("mem", "erase", PIN, "--preview", "--yes").out
    )
    plan = cli("mem", "erase", PIN, "--preview", "--json").json
    assert (plan["applied"], plan["memories"], plan["repeating"]) == (False, [PIN], ["Ops:A:Door"])
    assert cli("mem", "erase", PIN, "--yes", "--json").json == plan | {"applied": True}


def test_a_namespace_narrows_an_id_or_a_thread_and_on_its_own_is_erased_whole(cli, store, told):
    assert cli("mem", "erase", PIN, "--namespace", "alice", "--yes").status == 0
    assert cli("timeline", "erase", "--thread", "chat", "--namespace", "bob", "--yes").status == 0
    assert {memory.namespace for memory in store.list()} == {None, "bob", "carol"}
    assert [block.speaker for block in store.timeline.list("chat")] == ["alice", "carol", "Ana"]
    erased = cli("mem", "erase", "--namespace", "alice", "--namespace", "bob", "--yes")
    assert (erased.out, store.namespaces()) == (
        "Erased all that is in alice, bob: 1 memory, 1 turn.\n",
        ["carol"],
    )
    assert "nothing" in cli("mem", "erase", "--namespace", "dave", "--preview").out


@pytest.mark.parametrize(
    "words",
    [
        ["mem", "erase"],
        ["mem", "erase", "--namespace", ""],
        ["mem", "erase", "", "--namespace", "alice"],
        ["mem", "erase", PIN, "--namespace", "alice", "--namespace", "bob"],
        ["timeline", "erase"],
        ["timeline", "erase", "--block", "1", "--thread", "chat"],
    ],
)
def test_an_unclear_command_erases_nothing(cli, store, told, words):
    assert cli(*words, "--yes").status == 2
    assert (len(store.list()), len(store.timeline.list())) == (5, 4)
