import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.errors import UsageError
from runtime.imports.chats import read_turns, store_turns
from runtime.imports.dates import read_times
from runtime.imports.files import Reader, unwatched

INSTANT = datetime(2026, 3, 14, 15, 30, tzinfo=UTC)
LOCAL = INSTANT.replace(tzinfo=None).astimezone()


@pytest.fixture
def load(store, tmp_path):
    def load(content, name="chat.json", thread=None):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return store_turns(store, read_turns(tmp_path / name, Reader(), thread), unwatched)

    return load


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
    "text", ["1773502200", "1773502200000", "2026-03-15 00:30 +0900", "Sat, 14 Mar 2026 15:30:00 GMT"]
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
        "3:30 pm on March 14th, 2026",
    ],
)
def test_a_time_without_a_zone_is_local(text):
    assert times(text) == [LOCAL]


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
