import hashlib
import json
from datetime import UTC, datetime
from functools import partial
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ltm.db.keyvalue import KeyValue
from ltm.store import database_of
from runtime.errors import UsageError
from runtime.imports.chats import ChatReader
from runtime.imports.dates import read_times
from runtime.imports.files import FileReader, unwatched
from runtime.imports.rows import Columns
from runtime.imports.timeline import store_turns

INSTANT = datetime(2026, 3, 14, 15, 30, tzinfo=UTC)
LOCAL = INSTANT.replace(tzinfo=None).astimezone()


@pytest.fixture
def reader():
    return FileReader()


@pytest.fixture
def load(store, tmp_path, reader):
    def load(content, name="chat.json", thread=None, **columns):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return store_turns(
            store, ChatReader(reader, Columns(**columns), thread).read(tmp_path / name), unwatched
        )

    return load


def lines(*conversations):
    return "\n".join(json.dumps({"messages": said(*texts)}) for texts in conversations)


def texts_by_thread(store):
    found = {}
    for block in store.timeline.list():
        found.setdefault(block.thread, []).append(block.text)
    return found


def import_as_released(store, thread, source, *texts):
    """The blocks and keys that release 0.1 wrote for turns without a time."""
    for text in texts:
        store.timeline.append(thread, "user", text)
        identity = json.dumps([thread, "user", text, source]).encode()
        key = f"{hashlib.blake2b(identity, digest_size=12).hexdigest()}:1"
        database_of(store).write(partial(KeyValue("imported:", str).put, key=key, value=""))


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def times(*texts):
    return read_times([(f"line {number}", text) for number, text in enumerate(texts, 1)])


def test_roles_become_kinds_and_turns_without_text_are_passed_over(store, load):
    parts = [{"type": "text", "text": "Hi"}, {"type": "image"}]
    turns = [("system", "Be kind."), ("user", parts), ("assistant", None), ("Assistant", "Hello")]
    load({"messages": [{"role": role, "content": content} for role, content in turns]})
    assert [(b.kind, b.text) for b in store.timeline.list("chat")] == [
        ("system", "Be kind."),
        ("user", "Hi"),
        ("assistant", "Hello"),
    ]


def test_a_spreadsheet_of_speakers_and_times_is_read(store, load):
    load("Speaker;Text;At\nAna;I moved.;2026-03-14T15:30Z\nBo;When?;\n", "log.csv")
    first, second = store.timeline.list("log")
    assert (first.speaker, first.at, second.speaker, second.at) == ("Ana", INSTANT, "Bo", second.committed_at)


def test_each_conversation_of_a_file_has_its_own_thread(load):
    lines = "\n".join(json.dumps({"messages": said(text)}) for text in ("one", "two"))
    assert load(lines, "set.jsonl").threads == ["set-1", "set-2"]


def test_a_log_that_has_grown_adds_only_its_new_turns(store, load):
    load(said("ok", "then", "ok"))
    assert load(said("ok", "then", "ok", "ok", "bye")).added == 2
    assert load(said("ok"), "next-day.json", thread="chat").added == 1
    assert [block.text for block in store.timeline.list("chat")] == ["ok", "then", "ok", "ok", "bye", "ok"]


def test_conversations_keep_their_threads_as_a_log_grows_at_either_end(store, load):
    load(lines(["hi", "one"]))
    load(lines(["hi", "one"], ["hi", "two"]))
    assert load(lines(["hi", "zero"], ["hi", "one", "more"], ["before", "hi", "two"])).added == 4
    assert texts_by_thread(store) == {
        "chat": ["hi", "one", "more"],
        "chat-2": ["hi", "two", "before"],
        "chat-1": ["hi", "zero"],
    }


NAMES = count()
GROWTH = st.lists(
    st.tuples(st.sampled_from(["first", "last", "start", "end"]), st.integers(0, 9)), max_size=6
)


@settings(
    derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
@given(GROWTH)
def test_however_a_log_grows_each_turn_is_added_once(load, growth):
    name, log = f"log{next(NAMES)}.jsonl", [["Be kind.", "opening", "ok"]]
    load(lines(*log), name)
    for step, (where, which) in enumerate(growth):
        if where in ("first", "last"):
            log.insert(0 if where == "first" else len(log), new := ["Be kind.", f"question {step}", "ok"])
        else:
            turns, new = log[which % len(log)], ["ok"]
            turns.insert(0 if where == "start" else len(turns), "ok")
        imported = load(lines(*log), name)
        assert (imported.added, len(imported.threads)) == (len(new), len(log))


def test_a_log_that_the_release_imported_is_known_again(store, load):
    import_as_released(store, "chat-1", "chat.json", "hi", "one")
    import_as_released(store, "chat-2", "chat.json", "hi", "two")
    assert load(lines(["hi", "zero"], ["hi", "one"], ["hi", "two", "more"])).added == 3
    assert texts_by_thread(store)["chat-2"] == ["hi", "two", "more"]


def test_a_turn_that_the_release_stored_without_its_time_is_not_added_again(store, load):
    import_as_released(store, "chat", "chat.json", "ok")
    assert load([said("ok")[0] | {"created_at": "2024-03-10T09:00Z"}]).added == 0
    assert load([said("ok")[0] | {"created_at": "2025-01-01T09:00Z"}]).added == 1


def test_tools_beside_the_messages_are_no_turns(store, load, reader):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    tools = [{"type": "function", "function": {"name": "f"}}]
    load({"tools": tools, "messages": [*said("Hi"), call, {"role": "tool", "content": "42"}]})
    assert [(b.kind, b.text) for b in store.timeline.list()] == [("user", "Hi"), ("tool_result", "42")]
    assert "turns without text (1)" in str(reader.report()) and "'tools' (1)" in str(reader.report())


@pytest.mark.parametrize("column", ["created_at", "createdAt", "Created At", "create_time", "ts"])
def test_a_time_is_kept_under_its_common_names_and_from_the_conversation(store, load, column):
    load([said("own")[0] | {column: INSTANT.isoformat()}])
    load({column: INSTANT.timestamp(), "messages": said("shared")}, "other.json")
    assert [block.at for block in store.timeline.list()] == [INSTANT, INSTANT]


def test_a_column_of_times_that_was_not_read_is_named(load, reader):
    load([said("a")[0] | {"when": "2026-03-14"}])
    load([said("b")[0] | {"ts": 0.5}])
    assert "If one of when holds it" in reader.remarks[0] and "'0.5' is not a time" in reader.remarks[1]


def test_options_name_the_columns_of_any_other_log(store, load):
    turn = {"Body": "Hi", "author": {"Nick": "Ana"}, "when": "01/02/2026 10:00 UTC"}
    log = {"rooms": [{"room": "lobby", "posts": [turn]}]}
    columns = {"text": "body", "speaker": "author.nick", "time": "When", "day_first": True}
    with pytest.raises(UsageError, match="no column 'wen' for --time-column"):
        load(log, **columns | {"time": "wen"})
    load(log, **columns)
    [block] = store.timeline.list()
    assert (block.speaker, block.text, block.at) == ("Ana", "Hi", datetime(2026, 2, 1, 10, tzinfo=UTC))


def test_a_turn_with_a_time_is_known_again_in_another_file(load):
    turn = {"speaker": "Ana", "text": "Hello", "at": "2026-03-14T15:30Z"}
    load([turn], "a.json", thread="chat")
    assert load([turn | {"at": INSTANT.timestamp()}], "b.json", thread="chat").added == 0


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"text": "Hello"}, "who spoke"),
        ({"speaker": "Ana", "body": "Hello"}, "no text or content"),
        ({"speaker": "Ana", "text": "Hello", "at": "teatime"}, "not a time"),
        ({"speaker": "A" * 501, "text": "Hello"}, "shorten"),
    ],
)
def test_a_bad_turn_is_named_by_its_line_and_nothing_is_imported(store, load, turn, cause):
    with pytest.raises(UsageError, match=f"line 2: .*{cause}"):
        load(f"{json.dumps(said('Fine')[0])}\n{json.dumps(turn)}")
    assert store.timeline.list() == []
    assert load(said("Fine")).added == 1


@pytest.mark.parametrize(
    "text",
    [
        "1773502200",
        "1773502200000",
        "1773502200000000",
        "2026-03-15 00:30 +0900",
        "14/03/2026 17:30 UTC+2",
        "Sat Mar 14 15:30:00 +0000 2026",
        "Sat Mar 14 2026 16:30:00 GMT+0100 (Central European Time)",
        "Sat, 14 Mar 2026 15:30:00 GMT",
    ],
)
def test_a_time_with_a_zone_is_that_instant(text):
    assert times(text) == [INSTANT]


@pytest.mark.parametrize(
    "text",
    [
        "2026/3/14 15:30",
        "3/14/26 3:30 PM",
        "14/03/2026 15:30",
        "14.03.2026 15:30",
        "14-Mar-26 3:30 p.m.",
        "15:30 14/03/2026",
        "202603141530",
        "3:30 pm on March 14th, 2026",
    ],
)
def test_a_time_without_a_zone_is_local(text):
    assert times(text) == [LOCAL]


@pytest.mark.parametrize("text", ["15:30", "March 14", "March 2026", "Monday", "7", "2026-03-14 15:30 CST"])
def test_what_a_time_lacks_is_not_made_up(text):
    with pytest.raises(UsageError, match="is not a time"):
        times(text)


def test_the_order_of_day_and_month_comes_from_the_column_and_is_never_guessed():
    assert times("01/02/2026", "14/02/2026")[0].astimezone().month == 2
    assert times("01/02/2026", "02/14/2026")[0].astimezone().month == 1
    for column in (["01/02/2026"], ["14/02/2026", "02/14/2026"]):
        with pytest.raises(UsageError, match=r"line 1: .* day or its month first"):
            times(*column)


WRITTEN = [
    "%Y-%m-%d %H:%M",
    "%d/%m/%Y %H:%M",
    "%m/%d/%y %I:%M %p",
    "%d.%m.%Y %H:%M",
    "%a, %B %d, %Y at %I:%M%p",
]


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 50_000_000), st.sampled_from(WRITTEN))
def test_a_written_time_is_read_back_or_refused_and_never_misread(minutes, form):
    instant = datetime.fromtimestamp(60 * minutes, UTC)
    try:
        assert read_times([("log", f"{instant:{form}} UTC")]) == [instant]
    except UsageError as error:
        assert instant.day <= 12 and "day or its month first" in str(error)


def test_a_models_reasoning_is_not_imported_as_what_it_said(store, load):
    parts = [{"type": "reasoning", "text": "Hm"}, {"thought": True, "text": "Hm"}, {"text": "Hi"}]
    load([{"role": "assistant", "content": parts}])
    assert texts_by_thread(store) == {"chat": ["Hi"]}


@pytest.mark.parametrize("text", ["14.03.2026 15.30", "14/03/2026 15.30.00", "2026-03-14 3.30 pm"])
def test_a_clock_may_be_written_with_dots(text):
    assert times(text) == [LOCAL]
