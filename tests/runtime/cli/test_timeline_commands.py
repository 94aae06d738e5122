import pytest


@pytest.fixture
def chat(store):
    return [
        store.timeline.append("chat", *turn) for turn in [("Ana", "I moved to Porto."), ("Bo", "Since when?")]
    ]


def texts(outcome):
    return [block["text"] for block in outcome.json]


def test_the_bare_command_lists(cli, chat):
    assert cli("timeline").out == cli("timeline", "list").out
    assert texts(cli("timeline", "--speaker", "Bo", "--json")) == ["Since when?"]
    assert texts(cli("timeline", "list", "--as-of", 1, "--json")) == ["I moved to Porto."]
    assert texts(cli("timeline", "--git", "abc123", "--json")) == []


def test_a_list_that_is_cut_says_how_to_see_more(cli, chat):
    assert "--before 2" in cli("timeline", "-n", 1).err


def test_an_unknown_thread_is_named_with_those_that_exist(cli, chat):
    outcome = cli("timeline", "--thread", "chta")
    assert (outcome.status, "exist: chat" in outcome.err) == (1, True)


def test_a_branch_can_be_listed_and_searched(cli, chat):
    assert cli("timeline", "branch", chat[0].id, "what-if").out == "what-if\n"
    assert texts(cli("timeline", "--thread", "what-if", "--json")) == ["I moved to Porto."]
    assert "Porto" in cli("timeline", "search", "porto", "--thread", "what-if", "--mode", "keyword").out


def test_import_adds_a_log_once(cli, tmp_path):
    (log := tmp_path / "support.jsonl").write_text('{"role": "user", "content": "Hello"}\n')
    assert cli("timeline", "import", log).out == "1 turn added to the thread support, 0 already there\n"
    assert cli("timeline", "import", log, "--json").json == {
        "added": 0,
        "unchanged": 1,
        "threads": ["support"],
    }
