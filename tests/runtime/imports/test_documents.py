import json
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from brains.testing import ScriptedModel
from runtime.errors import UsageError
from runtime.imports import front_matter
from runtime.imports.knowledge import import_knowledge
from runtime.imports.memories import MemoryImport
from runtime.imports.rows import Columns
from runtime.plan import Knowledge
from tests.support.cli import brains
from tests.support.documents import docx, load, paragraph, pdf
from tests.support.swarms import swarm_of

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def start(store, tmp_path):
    """What a swarm does as it starts. Gives the live texts."""

    def start(*names):
        import_knowledge(store, [Knowledge(tmp_path / name) for name in names or ["kb"]])
        return sorted(memory.text for memory in store.list())

    return start


def as_released(store, name, text, source):
    return store.create(f"Knowledge:Docs:{name}", text, meta={"source": source}, author="import").id.latest


def test_a_folder_becomes_one_salient_memory_for_each_document(store, save, start):
    save("kb/Read me.md", "# Hello\n")
    save("kb/sub/deep.TXT", "Deep")
    save("kb/lease.pdf", pdf("Five years"))
    save("kb/memo.docx", docx(paragraph("Memo")))
    save("kb/page.html", "<p>Page</p>")
    save("kb/tool.py", "def tool():\n    pass\n")
    start()
    assert [(m.id.name, m.text, m.meta["source"]) for m in store.list(tier="salient")] == [
        ("kb.lease.pdf", "Five years", "kb/lease.pdf"),
        ("kb.memo.docx", "Memo", "kb/memo.docx"),
        ("kb.page.html", "Page", "kb/page.html"),
        ("kb.Read_me.md", "# Hello", "kb/Read me.md"),
        ("kb.sub.deep.TXT", "Deep", "kb/sub/deep.TXT"),
        ("kb.tool.py", "def tool():\n    pass", "kb/tool.py"),
    ]
    commits = len(store.log())
    start()
    assert len(store.log()) == commits


def test_all_that_is_passed_over_is_named(save, start, location, tmp_path):
    passed = {
        ".git/x.md": "No",
        "a.png": "No",
        "empty.md": "",
        "faq.csv": "text\nNo",
        "node_modules/a.js": "No",
    }
    passed |= {"scan.pdf": pdf(""), "env/pyvenv.cfg": "", "keys.yaml": "key: secret"}
    for name, content in (passed | {"good.md": "Yes"}).items():
        save(f"kb/{name}", content)
    names = {name.partition("/")[0] for name in passed}
    outcome = brains("mem", "import", tmp_path / "kb", "--store", location, "--no-embed", "--json")
    assert {Path(each["path"]).name for each in outcome.json["skipped"]} == names
    with capture_logs() as logged:
        assert start() == ["Yes"]
    assert all(name in outcome.err and name in str(logged) for name in names)


def test_a_missing_path_an_empty_folder_a_bad_file_and_a_bad_owner_are_explained(save, start):
    save("empty/a.png", "No")
    save("scan.pdf", pdf(""))
    for name, cause in {
        "missing": "There is no file",
        "empty": "has no documents",
        "scan.pdf": "OCR",
    }.items():
        with pytest.raises(UsageError, match=cause):
            start(name)
    with pytest.raises(UsageError, match="Write Agent:Brain"):
        MemoryImport("Docs").read([save("a.md", "x")], Columns())


@pytest.mark.parametrize(
    "head",
    [
        "---\nStatus: signed\ntags: [legal]\nsince: 2026-03-01\nsource: a scan\nempty:\n---",
        '+++\nstatus = "signed"\ntags = ["legal"]\nsince = 2026-03-01\nsource = "a scan"\n+++',
    ],
)
def test_front_matter_becomes_meta(store, save, head):
    load(store, save("a.md", f"{head}\n\nFive years.\n"))
    [memory] = store.list(meta={"status": "signed"})
    assert (memory.text, memory.meta) == (
        "Five years.",
        {
            "status": "signed",
            "tags": ["legal"],
            "since": "2026-03-01",
            "source": "a.md",
            "original_source": "a scan",
        },
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("inside", "is_told"),
    [("Just prose.\n", False), ("a: b: c\n", True), (BOMB, True)],
    ids=["rule", "bad", "huge"],
)
def test_what_only_looks_like_front_matter_stays_text(save, inside, is_told):
    (job := MemoryImport()).read([save("a.md", text := f"---\n{inside}---\nBody")], Columns())
    assert (job.documents.found[0].text, bool(job.reader.remarks)) == (text, is_told)


@seeded
@given(
    st.dictionaries(st.text("abc", min_size=1), st.integers(0, 99) | st.text("é:#-\n'", min_size=1)),
    st.text(),
)
def test_any_front_matter_is_read_back(meta, body):
    head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in meta.items())
    assert front_matter.split(f"---\n{head}---\n{body}") == (meta, body)


def test_a_new_file_neither_takes_an_id_nor_revives_a_forgotten_one(store, save, start):
    save("kb/C++.md", "CMake")
    start()
    store.forget(store.list()[0].id.latest)
    save("kb/C#.md", "dotnet")
    assert start() == ["dotnet"]


def test_namesakes_keep_their_ids_in_any_order(store, save, start):
    names = ["a/README.md", "b/README.md", "c/readme.md", f"{'x' * 130}1.md", f"{'x' * 130}2.md"]
    for name in names:
        save(name, name)
    start(*names[1:])
    ids = {memory.text: memory.id.latest for memory in store.list()}
    save(names[1], "edited")
    assert len(start(*names)) == 5
    assert [store.get(ids[name]).text for name in names[1:]] == ["edited", *names[2:]]


FOLDERS = count()
CLASHING = ["C++.md", "C#.md", "c.md", "a b.md", "a_b.md", "a/b.md", "a.b.md"]


@settings(seeded, max_examples=20)
@given(st.lists(st.sets(st.sampled_from(CLASHING), min_size=1), min_size=2, max_size=4))
def test_whatever_comes_and_goes_each_file_has_one_id_and_only_those_there_are_live(
    store, save, start, tmp_path, states
):
    folder, ids = f"kb{next(FOLDERS)}", {}
    for names in states:
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
        for name in names:
            save(f"{folder}/{name}", name)
        start(folder)
        live = {m.text: m.id for m in store.list() if m.meta["source"].startswith(f"{folder}/")}
        assert live.keys() == names
        assert all(ids.setdefault(name, id) == id for name, id in live.items())


def test_what_the_release_imported_keeps_its_id_its_revision_and_its_fate(store, save, start):
    store.forget(as_released(store, "Kb.C.md", "CMake", "kb/C++.md"))
    store.update(as_released(store, "kb.lease.md", "---\na: 1\n---\nFive", "kb/lease.md"), "Revised")
    plain = as_released(store, "kb.plain.md", "---\na: 1\n---\nPlain", "kb/plain.md")
    store.erase(as_released(store, "kb.secret.md", "Secret", "kb/secret.md"))
    as_released(store, "kb.old.md", "Old", "kb/old.md")
    as_released(store, "Row", "A row of a table", "kb/cited.md")
    for name, text in {"C++": "CMake", "C#": "dotnet", "secret": "Secret"}.items():
        save(f"kb/{name}.md", text)
    save("kb/lease.md", "---\na: 1\n---\nFive")
    save("kb/plain.md", "---\na: 1\n---\nPlain")
    assert start() == start() == ["A row of a table", "Plain", "Revised", "dotnet"]
    assert store.get(plain).meta["a"] == 1


def test_an_erased_document_comes_back_under_no_other_id(store, save, start):
    store.erase(as_released(store, "kb.a_b.md", "Secret", "kb/a_b.md"))
    save("kb/a b.md", "New")
    save("kb/a_b.md", "Secret")
    with capture_logs() as logged:
        assert start() == []
    assert "may be the erased" in str(logged)


def test_a_file_that_leaves_is_retired_and_returns_with_its_revision(store, save, start):
    save("kb/other.md", "Other")
    file = save("kb/prices.md", "9 euros")
    start()
    store.update("Knowledge:Docs:kb.prices.md", "10 euros")
    file.unlink()
    assert start() == ["Other"]
    save("kb/prices.md", "9 euros")
    assert start() == ["10 euros", "Other"]
    save("kb/prices.md", "")
    assert start() == ["Other"]
    store.unforget("Knowledge:Docs:kb.prices.md")
    assert start() == ["10 euros", "Other"]


def test_a_folder_whose_only_file_is_blank_is_no_fault(save, start):
    save("kb/todo.md", "")
    assert start() == []


def test_an_empty_folder_a_missing_one_and_an_unreadable_file_retire_nothing(save, start, tmp_path):
    save("kb/a.md", "A")
    save("kb/b.pdf", pdf("B"))
    start()
    save("kb/b.pdf", pdf("B")[:50])
    assert start() == ["A", "B"]
    shutil.rmtree(tmp_path / "kb")
    with pytest.raises(UsageError):
        start()
    (tmp_path / "kb").mkdir()
    assert start() == ["A", "B"]


def test_a_project_may_move_and_another_folder_of_the_same_name_is_left_alone(store, save, start, tmp_path):
    for name in ("one/kb/a.md", "one/kb/b.md", "two/kb/c.md"):
        save(name, name[-4])
    start("one/kb")
    assert start("two/kb") == ["a", "b", "c"]
    (tmp_path / "one").rename(tmp_path / "moved")
    (tmp_path / "moved/kb/b.md").unlink()
    save("moved/kb/a.md", "edited")
    assert start("moved/kb") == ["c", "edited"]
    assert store.get("Knowledge:Docs:kb.a.md").version == 2


def test_mem_import_names_a_file_that_left_and_keeps_it(store, save, location, tmp_path):
    save("kb/a.md", "A")
    file = save("kb/b.md", "B")
    command = ["mem", "import", tmp_path / "kb", "--store", location, "--no-embed"]
    brains(*command)
    file.unlink()
    assert "Knowledge:Docs:kb.b.md" in brains(*command).err
    assert brains(*command, "--json").json["left"] == ["Knowledge:Docs:kb.b.md"]


async def test_a_swarm_reads_each_knowledge_entry_in_its_encoding(save, location, tmp_path):
    save("polish/city.md", "Łódź".encode("cp1250"))
    save("plain.md", "Porto")
    knowledge = [{"path": "polish", "encoding": "windows-1250"}, "plain.md"]
    with swarm_of(location, {"A": {}}, model=ScriptedModel(), folder=tmp_path, knowledge=knowledge) as swarm:
        await swarm.run()
        assert {memory.text for memory in swarm.store.list()} == {"Łódź", "Porto"}


def test_a_number_in_front_matter_keeps_its_spelling():
    meta, _ = front_matter.split("---\nzip: 007\nv: [1.10, 1.5, {tel: +351}]\nn: 7\ndraft: false\n---\nx")
    assert meta == {"zip": "007", "v": ["1.10", 1.5, {"tel": "+351"}], "n": 7, "draft": False}
