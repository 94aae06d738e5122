import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runtime.errors import UsageError
from runtime.imports.chats import ChatReader
from runtime.imports.memories import MemoryImport
from runtime.imports.rows import Columns
from tests.support.cli import brains
from tests.support.documents import load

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


def read_notes(paths, **columns):
    job = MemoryImport("A:B")
    job.read(paths, Columns(**columns))
    return job.rows


def read(path):
    return [(note.id.name, note.text) for note in read_notes([path])]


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
    [row] = read_notes([save("a.csv", "text,Team,Empty\nHello,ops,\n")])
    [line] = read_notes(
        [save("a.jsonl", '{"text": "Hello", "n": 1, "meta": {"Team": "ops"}}')],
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
        ("a.json", '[{"title": "Birds", "mapping": {}}]', "Use `brains timeline import`"),
        ("a.zip", b"PK", "Unpack it"),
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


def test_options_name_the_columns(save):
    [note] = read_notes([save("a.csv", "Title,Answer,Text\nHours,Nine,x\n")], text="answer", name="Title")
    assert (note.id.name, note.text, note.meta) == ("Hours", "Nine", {"text": "x"})
    with pytest.raises(UsageError, match="no column 'titel' for --name-column"):
        read_notes([save("a.csv", "title,text\nHours,Nine\n")], name="titel")


def test_mem0s_export_keeps_its_ids_times_and_relations(store, save):
    def export(text):
        memory = {"id": "a1", "memory": text, "hash": text, "user_id": "ines", "updated_at": None}
        memory |= {"created_at": "2025-01-10T14:30:00Z", "metadata": {"topic": "sport"}}
        relations = [{"source": "ines", "relationship": "lives_in", "target": "porto"}]
        return save("mem0.json", json.dumps({"results": [memory], "relations": relations}))

    load(store, export("Ines rows."))
    assert load(store, export("Ines rows on Saturdays."))["updated"] == ["a1"]
    assert [memory.text for memory in store.list()] == ["Ines rows on Saturdays.", "ines lives in porto"]
    assert store.get("A:B:a1").meta == {
        "id": "a1",
        "user_id": "ines",
        "created_at": "2025-01-10T14:30:00Z",
        "topic": "sport",
    }


def test_the_mcp_memory_servers_file_gives_a_memory_for_each_entity_and_relation(store, save):
    entities = [
        {"name": name, "entityType": "language", "observations": ["Compiled"]} for name in ("C++", "C#")
    ]
    relation = {"from": "C#", "to": "C++", "relationType": "came_after"}
    file = [*({"type": "entity"} | each for each in entities), {"type": "relation"} | relation]
    load(store, save("memory.json", "\n".join(map(json.dumps, file))))
    assert {memory.text for memory in store.list()} == {
        "C++ (language)\n- Compiled",
        "C# (language)\n- Compiled",
        "C# came after C++",
    }
    entities[0]["observations"].append("Old")
    again = load(store, save("graph.json", json.dumps({"entities": entities, "relations": [relation]})))
    assert {fate: len(ids) for fate, ids in again.items()} == {"updated": 1, "unchanged": 2}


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
        for reader in (read, ChatReader().read):
            try:
                reader(save(name, start + rest))
            except UsageError as error:
                assert name in str(error)


def test_nested_metadata_does_not_overwrite_a_rows_own_field(store, save):
    row = {"id": "a1", "memory": "Likes tea.", "user_id": "ana", "run_id": None}
    row["metadata"] = {"user_id": "bo", "id": "a1", "run_id": "r"}
    load(store, save("mem0.json", json.dumps([row])))
    meta = {"id": "a1", "user_id": "ana", "run_id": "r", "metadata": {"user_id": "bo"}}
    assert store.get("A:B:a1").meta == meta
