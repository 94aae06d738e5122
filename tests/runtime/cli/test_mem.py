import shlex
import sys
from pathlib import Path

import pytest

PLAN, BAD = "Ops:Shared:Plan", "Ops:Worker"


@pytest.fixture
def plan(store, clock):
    store.create(PLAN, "Launch on Friday.")
    clock.advance(hours=1)
    return store.update(PLAN, "Launch never.", author=BAD)


def use_editor(monkeypatch, script):
    monkeypatch.setenv(
        "VISUAL", shlex.join([sys.executable, "-c", f"import sys; path = sys.argv[1]; {script}"])
    )


def test_add_creates_the_store_and_never_overwrites(cli):
    added = cli(
        "mem", "add", PLAN, "-", "--meta", "team=ops", "--meta", "n=3", "--json", stdin="Friday\n"
    ).json
    assert (added["id"], added["text"], added["meta"]) == (f"{PLAN}:1", "Friday", {"team": "ops", "n": 3})
    again = cli("mem", "add", PLAN, "Monday")
    assert (again.status, "brains mem edit" in again.err) == (1, True)
    assert [memory["text"] for memory in cli("mem", "list", "--meta", "n=3", "--json").json] == ["Friday"]
    assert cli("mem", "list", "--meta", "n=4", "--json").json == []


def test_show_has_links_and_backlinks_and_no_eot(cli, store, plan):
    store.create("Ops:Shared:Note", f"See {plan.id.delimited}.")
    assert "backlinks  Ops:Shared:Note:1" in cli("mem", "show", PLAN).out
    note = cli("mem", "show", "Ops:Shared:Note").out
    assert f"links      {PLAN}:2" in note
    assert f"See {PLAN}:2." in note


def test_as_of_prints_the_instant_that_it_understood(cli, plan):
    by_commit = cli("mem", "show", PLAN, "--as-of", "1", "--json")
    by_time = cli("mem", "show", PLAN, "--as-of", "2026-03-01T18:30+09:00", "--json")
    assert by_commit.json == by_time.json
    assert by_time.json["committed_at"] == "2026-03-01T09:00:00.000000Z"
    assert by_commit.err.startswith("As of commit 1: 2026-0")
    assert by_time.err.startswith("As of 2026-0")
    assert cli("mem", "show", PLAN, "--as-of", "whenever").status == 2


def test_history_shows_transitions_among_the_versions(cli, store):
    store.mention(PLAN, "Friday")
    store.mention(PLAN, "Monday")
    assert cli("mem", "forget", PLAN).status == 0
    assert cli("mem", "show", PLAN).status == 1
    assert cli("mem", "unforget", PLAN).status == cli("mem", "pin", PLAN).status == 0
    kinds = [entry["kind"] for entry in cli("mem", "history", PLAN, "--json").json]
    assert kinds == ["version", "mention", "version", "mention", "forget", "unforget", "pin"]
    assert "mention (new value), now salient" in cli("mem", "history", PLAN).out


def test_search_and_similar_work_on_the_real_embedder(cli):
    for name, text in [
        ("Roof", "Fixed the leaking roof."),
        ("Tiles", "Replaced roof tiles."),
        ("Tea", "Likes tea."),
    ]:
        cli("mem", "add", f"A:B:{name}", text)
    [hit] = cli("mem", "search", "favourite hot drink", "-k", 1, "--json").json["hits"]
    assert hit["item"]["id"] == "A:B:Tea:1"
    explained = cli("mem", "search", "favourite hot drink", "-k", 1, "--explain").out
    assert all(part in explained for part in hit["why"])
    assert "A:B:Tiles:1" in cli("mem", "similar", "A:B:Roof", "-k", 1).out


def test_edit_with_a_stale_version_is_refused(cli, store, plan):
    assert cli("mem", "edit", f"{PLAN}:1", "Sunday").status == 1
    assert cli("mem", "edit", f"{PLAN}:2", "Monday").status == 0
    assert cli("mem", "edit", PLAN, "--meta", "sure=true").status == 0
    assert (store.get(PLAN).text, store.get(PLAN).meta) == ("Monday", {"sure": True})


def test_edit_without_text_asks_the_editor(cli, store, plan, monkeypatch):
    use_editor(monkeypatch, "open(path, 'a').write('Or soon.')")
    assert cli("mem", "edit", PLAN).status == 0
    assert store.get(PLAN).text == "Launch never.\nOr soon."


def test_an_edit_that_loses_to_another_write_keeps_the_users_text(cli, store, plan, location, monkeypatch):
    rival = f"import ltm; store = ltm.LTM({location!r}); store.update({PLAN!r}, 'Rival'); store.close()"
    use_editor(monkeypatch, f"open(path, 'w').write('Mine'); {rival}")
    draft = Path(cli("mem", "edit", PLAN).err.partition("Your text is in ")[2].removesuffix(".\n"))
    assert (draft.read_text(), store.get(PLAN).text) == ("Mine", "Rival")
    draft.unlink()


def test_erase_needs_a_yes(cli, store, plan):
    assert (cli("mem", "erase", PLAN).status, store.get(PLAN)) == (2, plan)
    erased = cli("mem", "erase", PLAN, "--yes", "--json").json
    assert (erased["id"], erased["others"]) == (PLAN, [])
    assert "Launch" not in cli("mem", "history", PLAN).out


@pytest.mark.parametrize(
    "arguments",
    [
        [PLAN],
        [f"{PLAN}:1"],
        [f"{PLAN}:-1"],
        [f"{PLAN}:1", f"{PLAN}:2"],
        [f"{PLAN}:1", "2"],
        ["--since", "1"],
        [PLAN, "--since", "1"],
    ],
)
def test_diff_compares_versions_or_moments(cli, plan, arguments):
    assert cli("mem", "diff", *arguments).out.endswith("-Launch on Friday.\n+Launch never.\n")


def test_a_user_finds_who_wrote_a_wrong_fact_and_undoes_it(cli, store, plan):
    assert f"by {BAD}" in cli("mem", "log", PLAN, "-n", 1).out
    store.create("Ops:Shared:Note", "Wrong", author=BAD)
    store.update("Ops:Shared:Note", "Mended", author="Ops:Lead")

    preview = cli("mem", "revert", "--author", BAD)
    assert "+Launch on Friday." in preview.out
    assert "by Ops:Lead" in preview.out
    assert "--yes" in preview.err
    assert cli("mem", "revert", "--author", BAD, "--json").json["applied"] is False
    assert store.get(PLAN) == plan

    assert cli("mem", "revert", "--author", BAD, "--yes").out.endswith("Reverted 1 memory.\n")
    assert [memory.text for memory in store.list()] == ["Mended", "Launch on Friday."]
    assert cli("mem", "restore", f"{PLAN}:2", "--json").json["text"] == "Launch never."


@pytest.mark.parametrize(
    "command",
    [
        f"mem show {PLAN}",
        f"mem history {PLAN}",
        "mem list",
        "mem log",
        f"mem diff {PLAN}",
        "timeline",
        "mem search red --mode keyword",
        "timeline search red --mode keyword",
    ],
)
def test_hostile_text_prints_as_harmless_text(cli, store, command):
    hostile = "[bold]red[/] \x1b[2J\x07\r\x9b\u202e\x04 :smile:"
    store.create(PLAN, hostile, author=hostile, meta={"k": hostile})
    store.timeline.append(hostile, hostile, hostile)
    plain, as_json = cli(*command.split()), cli(*command.split(), "--json")
    assert "[bold]red[/] \\x1b[2J\\x07\\r\\x9b\\u202e :smile:" in plain.out
    assert (plain.out + as_json.out).replace("\n", "").isprintable()
    assert repr(hostile) in repr(as_json.json)


def test_import_reports_what_it_did_and_a_bad_file_creates_no_store(cli, tmp_path, location):
    (file := tmp_path / "faq.csv").write_text("name,text\nHours,Nine to five\nEmpty,\n")
    refused = cli("mem", "import", file)
    assert (refused.status, "faq.csv, line 3" in refused.err, Path(location).exists()) == (2, True, False)
    file.write_text("name,text\nHours,Nine to five\n")
    assert cli("mem", "import", file, "--owner", "Shop:Faq", "--json").json["created"] == ["Shop:Faq:Hours:1"]
    assert cli("mem", "import", file, "--owner", "Shop:Faq", "--no-embed").out == "1 unchanged\n"


def test_an_edit_of_the_meta_never_undoes_a_write_that_came_between(cli, store, plan, monkeypatch):
    def overtaken(text):
        store.update(PLAN, meta={"rival": 1})
        return text

    monkeypatch.setattr("runtime.cli.mem_write._given", overtaken)
    assert cli("mem", "edit", PLAN, "Monday", "--meta", "mine=1").status == 1
    assert store.get(PLAN).meta == {"rival": 1}


def test_a_meta_value_that_only_python_takes_for_json_is_text(cli):
    assert cli("mem", "add", PLAN, "x", "--meta", "n=NaN", "--json").json["meta"] == {"n": "NaN"}
