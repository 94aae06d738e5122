"""Each sample has the shape of a real export, with made-up words."""

import copy
import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runtime.errors import UsageError
from runtime.imports import bundles
from runtime.imports.chats import ChatReader
from runtime.imports.files import unwatched
from runtime.imports.rows import Columns
from runtime.imports.timeline import store_turns
from tests.support.cli import brains
from tests.support.documents import archive

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
INSTANT = datetime(2026, 3, 14, 15, 30, tzinfo=UTC)
LOCAL = INSTANT.replace(tzinfo=None).astimezone()
EPOCH = 1773502200


def node(parent, role, *parts, at=EPOCH, **more):
    content = {"content_type": "text", "parts": list(parts)}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "create_time": at, "content": content} | more,
    }


CHATGPT = {
    "id": "c1",
    "title": "Birds",
    "create_time": EPOCH,
    "current_node": "f",
    "mapping": {
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "", at=None, metadata={"is_visually_hidden_from_conversation": True}),
        "f": node("e", "assistant", "Millet. \ue200cite\ue202turn0search1\ue201", recipient="all"),
        "b": node("a", "user", {"content_type": "image_asset_pointer"}, "What do quail eat?", at=None),
        "retried": node("b", "assistant", "Stones."),
        "c": node("b", "assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}),
        "d": node("c", "assistant", "search('quail')", recipient="web"),
        "e": node("d", "tool", "Results"),
    },
}
CLAUDE = {
    "uuid": "u1",
    "name": "Birds",
    "chat_messages": [
        {
            "uuid": "m1",
            "sender": "human",
            "text": "Read this.",
            "content": [],
            "attachments": [{"file_name": "feed.txt", "extracted_content": "Millet"}],
            "created_at": "2026-03-14T15:30:00.000000Z",
        },
        {
            "uuid": "m2",
            "sender": "assistant",
            "text": "Hm Done.",
            "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done."}],
            "created_at": "2026-03-14T15:30:00+00:00",
        },
    ],
}
WHEN = {"date": "2026-03-14T18:30:00", "date_unixtime": str(EPOCH)}
SPANS = [
    "See ",
    {"type": "bold", "text": "this"},
    " ",
    {"type": "text_link", "text": "page", "href": "a.example"},
]
TELEGRAM = {
    "name": "Flat",
    "type": "private_group",
    "id": 7,
    "messages": [
        {"id": 1, "type": "service", "actor": "Ana", "action": "create_group", "text": ""} | WHEN,
        {"id": 2, "type": "message", "from": "Ana", "from_id": "user1", "text": SPANS} | WHEN,
        {"id": 3, "type": "message", "from": None, "from_id": "user2", "text": "Bye"} | WHEN,
        {"id": 4, "type": "message", "from": "Ana", "photo": "photos/1.jpg", "text": ""} | WHEN,
    ],
}
SLACK_DAY = [
    {
        "type": "message",
        "subtype": "channel_join",
        "user": "U1",
        "text": "<@U1> has joined",
        "ts": "1773502100.1",
    },
    {
        "type": "message",
        "user": "U1",
        "text": "<@U2> a &lt; <b> in <#C1>, <https://a.example|see>",
        "ts": f"{EPOCH}.0",
    },
    {
        "type": "message",
        "subtype": "bot_message",
        "username": "CI",
        "text": "<!here> Built",
        "ts": f"{EPOCH}.00",
    },
]
SLACK = {
    "users.json": [{"id": "U1", "name": "ana", "profile": {"real_name": "Ana"}}, {"id": "U2", "name": "bo"}],
    "channels.json": [{"id": "C1", "name": "ops"}],
    "integration_logs.json": [{"change_type": "added"}],
    "ops/2026-03-14.json": SLACK_DAY,
}


@pytest.fixture
def load(store):
    def load(path, thread=None, **columns):
        return store_turns(store, ChatReader(columns=Columns(**columns), thread=thread).read(path), unwatched)

    return load


def turns(store, at=INSTANT):
    assert {block.at for block in store.timeline.list()} == {at}
    return [(block.thread, block.speaker, block.text) for block in store.timeline.list()]


def zipped(files):
    return archive({name: json.dumps(content) for name, content in files.items()})


def test_chatgpt_gives_the_branch_that_was_on_screen(store, save, load):
    load(save("export.zip", zipped({"conversations.json": [CHATGPT], "user.json": {"id": "u"}})))
    assert turns(store) == [
        ("chatgpt/Birds", "user", "What do quail eat?"),
        ("chatgpt/Birds", "assistant", "Millet."),
    ]
    assert [block.kind for block in store.timeline.list()] == ["user", "assistant"]


def test_a_conversation_keeps_its_thread_when_it_is_renamed_or_gets_a_namesake(save, load):
    load(save("conversations.json", [CHATGPT]))
    renamed, namesake = CHATGPT | {"title": "Quail"}, CHATGPT | {"id": "c2"}
    later = load(save("later.json", [namesake, renamed]))
    assert (later.added, later.threads) == (2, ["chatgpt/Birds", "chatgpt/Birds (2)"])


def test_a_named_thread_takes_one_conversation_and_leads_the_names_of_several(save, load):
    assert load(save("one.json", [CHATGPT]), "mine").threads == ["mine"]
    both = save("two.json", [CHATGPT, CHATGPT | {"id": "c2", "title": "Fish"}])
    assert load(both, "old").threads == ["old/Birds", "old/Fish"]


def test_claude_gives_what_was_said_and_attached(store, save, load):
    load(save("conversations.json", [CLAUDE, {"uuid": "u2", "name": "", "chat_messages": []}]))
    assert turns(store) == [
        ("claude/Birds", "user", "Read this.\n\n[feed.txt]\nMillet"),
        ("claude/Birds", "assistant", "Done."),
    ]


def test_telegram_gives_the_same_from_a_chat_and_from_an_account(store, save, load):
    load(save("chat/result.json", TELEGRAM).parent)
    assert load(save("result.json", {"about": "", "chats": {"list": [TELEGRAM]}})).added == 0
    assert turns(store) == [
        ("telegram/Flat", "Ana", "See this page (a.example)"),
        ("telegram/Flat", "user2", "Bye"),
    ]


def test_slack_gives_the_same_from_an_archive_a_folder_a_channel_and_a_day(store, save, load):
    day = [save(f"export/{name}", content) for name, content in SLACK.items()][-1]
    paths = [day, day.parent, day.parent.parent, save("export.zip", zipped(SLACK))]
    assert [load(path).added for path in paths] == [2, 0, 0, 0]
    assert turns(store) == [
        ("slack/ops", "Ana", "@bo a < <b> in #ops, see (https://a.example)"),
        ("slack/ops", "CI", "@here Built"),
    ]


HEADS = [
    "14/03/2026, 15:30 - ",
    "3/14/26, 3:30\u202fPM - ",
    "14.03.26, 15:30 - ",
    "14/3/26, 3:30 p.\xa0m. - ",
    "2026/3/14 下午3:30 - ",
    "14/03/2026 à 15:30 - ",
    "[14/03/2026, 15:30:00] ",
    "\u200e[3/14/26, 3:30:00\u202fPM] ",
    "[14.3.2026 klo 15.30.00] ",
    "[2026-03-14, 15:30:00] ",
    "[15:30, 14/03/2026] ",
    "[3:30 PM, 3/14/2026] ",
    "[下午3:30, 2026/3/14] ",
    "15:30, 14.03.26 - ",
]


@pytest.mark.parametrize("head", HEADS)
def test_whatsapp_is_read_from_any_phone(store, save, load, head):
    bodies = ['Ana named the group "A: b"', "Ana: Plan: 9:30\n\nor later", "Bo: <Media omitted>"]
    bodies += ["Bo: \u200eimage omitted", "~\u202fBo: ok", "~\u202fBo: ok \u200e<This message was edited>"]
    load(save("WhatsApp Chat with Flat.txt", "".join(f"{head}{body}\r\n" for body in bodies)))
    assert turns(store, LOCAL) == [
        ("whatsapp/Flat", "Ana", "Plan: 9:30\n\nor later"),
        *[("whatsapp/Flat", "Bo", "ok")] * 2,
    ]


def test_a_later_whatsapp_export_adds_only_what_is_new(save, load):
    first = "[01/02/2026, 10:00:00] +351 912: Hi\n"
    with pytest.raises(UsageError, match="Add --day-first or --month-first"):
        load(path := save("WhatsApp Chat - Ana.zip", archive({"_chat.txt": first})))
    load(path, day_first=True)
    later = f"{first.replace('+351 912', 'Ana')}[14/02/2026, 10:00:00] Ana: Hi\n"
    imported = load(save("WhatsApp Chat - Ana (1).zip", archive({"_chat.txt": later, "1.jpg": ""})))
    assert (imported.added, imported.threads) == (1, ["whatsapp/Ana"])


def test_the_command_tells_what_it_passed_over(save, location):
    export = save("export.zip", zipped({"conversations.json": [CHATGPT], "user.json": {}}))
    told = brains("timeline", "import", export, "--store", location, "--no-embed").err
    assert "user.json: not a chat log" in told and "edited or retried (1)" in told and "pictures (4)" in told


def test_a_bad_archive_and_a_huge_one_are_refused(save, load, monkeypatch):
    whole = zipped({"conversations.json": [CHATGPT]})
    for data, cause in (whole[:-30], "damaged"), (archive({"a.jpg": ""}), "has no chat logs"):
        with pytest.raises(UsageError, match=cause):
            load(save("export.zip", data))
    for limit, cause in ("MAX_UNPACKED", "Unpack it"), ("MAX_BYTES", "larger than"):
        monkeypatch.setattr(bundles, limit, 100)
        with pytest.raises(UsageError, match=cause):
            load(save("export.zip", whole))


def places_in(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places_in(value[key])


@settings(seeded, max_examples=150)
@given(
    st.sampled_from([[CHATGPT], [CLAUDE], TELEGRAM, SLACK_DAY]),
    st.integers(0, 1000),
    st.sampled_from([None, "", " ", "b", "\ud800", 1e30, -1, True, [], [1], {}, {"text": 1}]),
)
def test_an_export_with_any_field_changed_is_imported_or_refused_by_name(save, load, export, which, value):
    places = list(places_in(export := copy.deepcopy(export)))
    holder, key = places[which % len(places)]
    holder[key] = value
    try:
        load(path := save("changed.json", export))
    except UsageError as error:
        assert "changed.json" in str(error)
    else:
        assert load(path).added == 0


@settings(seeded, max_examples=50)
@given(st.sampled_from(HEADS), st.lists(st.text("ab:-[]/1 \n", min_size=1).filter(str.strip), min_size=1))
def test_any_whatsapp_message_is_read_back(save, head, texts):
    log = ChatReader().read(save("chat.txt", "".join(f"{head}Ana: {text}\n" for text in texts)))
    assert [(turn.speaker, turn.text) for _, turn in log] == [("Ana", text.strip()) for text in texts]


def test_a_whatsapp_contact_may_have_a_nickname_in_quotes(store, save, load):
    load(save("WhatsApp Chat with Flat.txt", f'{HEADS[0]}Bo "Chef" Li: Dinner at 8\n'))
    assert turns(store, LOCAL) == [("whatsapp/Flat", 'Bo "Chef" Li', "Dinner at 8")]


def test_slack_attachments_are_counted_as_passed_over(save):
    message = {"type": "message", "ts": str(EPOCH), "text": "See", "attachments": [{"text": "Code 4"}]}
    (chats := ChatReader()).read(save("ops/2026-03-14.json", [message]))
    assert chats.reader.report() == ["Passed over in Slack: attachments, such as shared messages (1)."]


@settings(seeded, max_examples=60)
@given(st.integers(0, 10_000), st.integers(0, 20), st.binary(max_size=4))
def test_a_damaged_archive_is_read_or_refused_by_name(save, place, length, junk):
    whole = zipped(SLACK)
    start = place % len(whole)
    try:
        log = ChatReader().read(save("team.zip", whole[:start] + junk + whole[start + length :]))
    except UsageError as error:
        assert "team.zip" in str(error)
    else:
        assert {turn.at for _, turn in log} <= {INSTANT}
