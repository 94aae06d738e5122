import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runtime.errors import UsageError
from runtime.imports import knowledge
from runtime.imports.chats import read_turns
from runtime.imports.files import Reader, unwatched
from runtime.imports.memories import read_notes
from runtime.imports.notes import store_notes
from runtime.plan import Knowledge
from tests.support.cli import brains

CLEAN = [("Café", "Opens at 9, closes at 5 – “mostly”."), ("Wifi", "Two\nlines; here")]
CSV = 'name,text\nCafé,"Opens at 9, closes at 5 – “mostly”."\nWifi,"Two\nlines; here"\n'
OBJECTS = [{"name": name, "text": text} for name, text in CLEAN]
JSON = json.dumps(OBJECTS, ensure_ascii=False, indent=2)
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in OBJECTS)
SAVED = {
    "plain.csv": CSV,
    "plain.json": JSON,
    "plain.jsonl": LINES,
    "semicolons.csv": 'name;text\nCafé;Opens at 9, closes at 5 – “mostly”.\nWifi;"Two\nlines; here"',
    "tabs.TSV": 'name\ttext\nCafé\tOpens at 9, closes at 5 – “mostly”.\nWifi\t"Two\nlines; here"',
    "header-case.csv": CSV.replace("name,text", " Name , TEXT"),
    "header-case.json": JSON.replace('"text"', '"Text"'),
    "title.csv": f'Our "FAQ, March\n\n{CSV}',
    "empty-rows.csv": CSV.replace("\nWifi", "\n\n,\n  \nWifi") + ",\n",
    "repeated-header.csv": CSV.replace("\nWifi", "\nname,text\nWifi"),
    "empty-rows.jsonl": LINES.replace("}\n", "}\n\n{}\n"),
    "wrapped.json": f'{{"version": 1, "memories": {JSON}}}',
    "lines.json": LINES,
}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def import_knowledge(store, paths):
    return knowledge.import_knowledge(store, [Knowledge(path) for path in paths])


def read(path):
    return [(note.id.name, note.text) for note in read_notes([path], "A:B", Reader())]


def load(store, *paths):
    imported = store_notes(store, read_notes(paths, "A:B", Reader()), unwatched)
    return {fate: [id.name for id in ids] for fate, ids in vars(imported).items() if ids}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_clean_files_result(save, name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        for ending in ("\n", "\r\n", "\r"):
            assert read(save(name, SAVED[name].replace("\n", ending).encode(encoding))) == CLEAN, encoding


def test_an_encoding_can_be_named_and_an_assumed_one_is_reported(save, location):
    def run(path, *options):
        return brains("mem", "import", path, "--store", location, "--no-embed", *options)

    polish = save("city.md", "Łódź".encode("cp1250"))
    assert "may be in Windows-1250. Name its encoding" in run(polish).err
    assert "'klingon' is not an encoding" in run(polish, "--encoding", "klingon").err
    assert run(polish, "--encoding", "windows-1250").err == ""
    assert "read as Windows-1252" in run(save("cafe.md", "Café".encode("cp1252"))).err
    assert [m["text"] for m in brains("mem", "list", "--store", location, "--json").json] == ["Café", "Łódź"]


def test_a_lone_column_keeps_its_commas(save):
    assert [text for _, text in read(save("one.csv", 'text\nA, b; c\n"D, e"\n'))] == ["A, b; c", "D, e"]


def test_other_columns_are_kept_as_meta(save):
    [row] = read_notes([save("a.csv", "text,Team,Empty\nHello,ops,\n")], "A:B", Reader())
    [line] = read_notes(
        [save("a.jsonl", '{"text": "Hello", "n": 1, "meta": {"Team": "ops"}}')], "A:B", Reader()
    )
    assert (row.meta, line.meta) == ({"team": "ops"}, {"n": 1, "Team": "ops"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'name,text\nA,"x\ny"\nB,\n', "line 4: it has no text"),
        ("a.csv", "name,text\nA,fine\nB,one, two\n", "line 3: it has more cells"),
        ("a.csv", 'name,text\nA,"open\nB,fine\n', "line 2: a quote"),
        ("a.csv", "name,body\nA,x\n", "no column named text"),
        ("a.csv", "text,Text\nx,y\n", "two fields"),
        ("a.csv", "name,text\nC++,x\nc#,y\n", r"line 3: .*line 2 is also named"),
        ("a.csv", "text\nПароль\n".encode("cp1251"), "may be in Windows-1251"),
        ("a.csv", b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!" + bytes(range(256)), "not (a )?text"),
        ("a.csv", "text\nx\n".encode("utf-16")[:-1], "cut short"),
        ("a.jsonl", '{"text": "x"}\n\n{"text": oops}', "line 3: this is not valid JSON"),
        ("a.jsonl", '{"text": "x"}\n{"text": ["y"]}', "line 2: its text is"),
        ("a.jsonl", '{"text": "x"}\n{"text": "y", "n": NaN}', "line 2: The meta must be plain JSON"),
        ("a.jsonl", '{"text": "x", "text": "y"}', "same key twice"),
        ("a.json", '[\n{"text": "x"},\n7]', "line 3: this is not an object"),
        ("a.json", '[{"text": "x"},', "cut short"),
        pytest.param("a.json", "[" * 100_000, "cannot be read", id="deep"),
    ],
)
def test_a_bad_file_is_named_by_line_and_cause_and_nothing_is_imported(store, save, name, content, cause):
    with pytest.raises(UsageError, match=cause):
        load(store, save("good.md", "Fine"), save(name, content))
    assert store.log() == []


def test_a_second_import_adds_versions_only_for_what_changed(store, save):
    load(store, save("a.csv", "name,text\nOne,same\nTwo,old\n,No name\n"))
    second = load(store, save("a.csv", "name,text\nThree,new\n,No name\nTwo,changed\nOne,same\n"))
    assert (second["created"], second["updated"], len(second["unchanged"])) == (["Three"], ["Two"], 2)
    assert len(store.log()) == 5


def test_an_unchanged_file_overrides_neither_a_revision_nor_forgetting(store, save):
    file = save("a.csv", "name,text\nOne,first\nTwo,second\n")
    load(store, file)
    revised = store.update("A:B:One", "corrected")
    store.forget("A:B:Two")
    assert load(store, file) == {"unchanged": ["One"], "gone": ["Two"]}
    assert store.list() == [revised]


def test_an_import_can_be_reverted_and_made_again(store, save):
    load(store, file := save("a.csv", "name,text\nOne,first\n"))
    store.revert(author="import")
    assert store.list() == []
    assert load(store, file) == {"created": ["One"]}
    assert store.get("A:B:One").text == "first"


def test_a_folder_becomes_one_salient_memory_for_each_document(store, save, tmp_path):
    files = {
        "Read me.md": "# Hello\n",
        "sub/deep.TXT": "Deep",
        "empty.md": "",
        ".git/x.md": "No",
        "a.png": "No",
    }
    for name, text in files.items():
        save(f"docs/{name}", text)
    import_knowledge(store, [tmp_path / "docs"])
    assert [(str(m.id), m.text, m.meta["source"], m.tier) for m in store.list()] == [
        ("Knowledge:Docs:docs.Read_me.md:1", "# Hello", "docs/Read me.md", "salient"),
        ("Knowledge:Docs:docs.sub.deep.TXT:1", "Deep", "docs/sub/deep.TXT", "salient"),
    ]
    assert len(import_knowledge(store, [tmp_path / "docs"]).unchanged) == 2


def test_documents_whose_names_collide_are_all_kept(store, save):
    names = ["a/README.md", "b/README.md", "c/readme.md", f"{'x' * 130}1.md", f"{'x' * 130}2.md"]
    paths = [save(name, name) for name in names]
    assert len(import_knowledge(store, paths).created) == len(import_knowledge(store, paths).unchanged) == 5


def test_a_missing_path_an_empty_folder_and_a_bad_owner_are_explained(store, save, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UsageError, match="There is no file"):
        import_knowledge(store, [Path("missing")])
    with pytest.raises(UsageError, match="has no documents"):
        import_knowledge(store, [tmp_path / "empty"])
    with pytest.raises(UsageError, match="Write Agent:Brain"):
        read_notes([save("a.md", "x")], "Docs", Reader())


PIECES = [
    '"text"',
    '"role"',
    '"at"',
    "text",
    "speaker",
    "at",
    "1",
    "1/2/2026",
    "null",
    "é",
    *'[]{}:,;"\n\t \\',
]


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([b"", b"text,speaker,at\n", b'{"role": "user", "text": ']),
    st.binary() | st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode()),
)
def test_any_bytes_are_read_or_refused_with_the_files_name(save, start, rest):
    for name in ("fuzz.csv", "fuzz.json"):
        for reader in (read, lambda path: read_turns(path, Reader())):
            try:
                reader(save(name, start + rest))
            except UsageError as error:
                assert name in str(error)
