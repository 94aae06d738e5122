"""Deciding by command, over HTTP and in chat, and what the commands say of parked work."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from ltm.execution import pending
from ltm.store import database_of
from runtime.reports.parked import spelt_out
from tests.support.cli import brains
from tests.support.serving import READ_TOKEN, client_of, served

TEAM = """
import json
import trio
from brains import Brain, ToolError, tool

@tool(approve=True)
def pay(amount: int, note: str = "") -> str:
    "Pay."
    return f"Paid {amount}."

class Front(Brain):
    async def think(self, cycle):
        text = cycle.message.text
        if text.startswith("{"):
            await cycle.say((await cycle.request("Back", text)).text)
        elif text == "ask":
            await cycle.say(f"So {await cycle.ask_person('Which colour?')}.")
        elif text == "hurry":
            with trio.move_on_after(600):
                await cycle.say(await cycle.ask_person("One?") + await cycle.ask_person("Two?"))
        elif text == "nap":
            await cycle.sleep(3600)
        elif text == "pass":
            await cycle.send("Back", "{}")
        else:
            await cycle.say(f"Heard {text}")

class Back(Brain):
    async def think(self, cycle):
        if not cycle.requested:
            await trio.sleep(0.3)
            return await cycle.say("Back here.")
        try:
            await cycle.reply(await cycle.call(pay, **json.loads(cycle.message.text)))
        except ToolError as error:
            await cycle.reply(str(error))
"""
PAY = '{"amount": 5}'


@pytest.fixture
def team(tmp_path, location, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "till.py").write_text(TEAM)
    roles = {name: {"class": f"till.py:{name}"} for name in ("Front", "Back")}
    (tmp_path / "t.yaml").write_text(json.dumps({"store": location, "agents": {"Ops": {"brains": roles}}}))
    monkeypatch.setenv("BRAINS_STORE", "t.yaml")


pytestmark = pytest.mark.usefixtures("team")


def run(*texts):
    for text in texts:
        brains("send", "Ops:Front", text, "--thread", "t")
    return brains("run", "t.yaml")


def chat(*lines):
    outcome = brains("chat", "t.yaml", stdin="\n".join(lines))
    assert outcome.status == 0, outcome.err
    return outcome


def test_the_commands_lead_from_a_parked_run_to_its_answer():
    parked = run(PAY, "hello")
    assert parked.status == 0 and "2 cycles parked, 1 message waiting" in parked.out
    assert "Ops:Back asks to call pay" in parked.out and "  | amount: 5\n" in parked.out
    assert (
        "brains pending approve 1 --store t.yaml" in parked.err and "decided: brains run t.yaml" in parked.err
    )
    assert "2 cycles parked, with 1 message behind" in brains("status").out
    front = brains("trace", 1).out
    assert (
        "Ops:Front: parked" in front and "Ops:Back: brains trace 2" in front and "thread: 1 message" in front
    )
    assert "Pending 1: " in brains("trace", 2).out
    assert [item["arguments"] for item in brains("pending", "list", "--json").json] == [{"amount": 5}]
    assert brains("pending", "list", "--thread", "other", "--json").json == []
    assert brains("pending", "answer", 1, "Yes").status == 2 and brains("pending", "approve", 9).status == 1
    assert "approved by Ana" in brains("pending", "approve", 1, "--by", "Ana").out
    assert brains("pending", "approve", 1, "--by", "Ben", "--json").json["by"] == "Ana"
    assert "already approved by Ana" in brains("pending", "deny", 1).err
    assert "has come" in brains("trace", 2).out
    done = run().out
    assert done.index("said Paid 5.") < done.index("said Heard hello") and "Done in" in done


def test_arguments_are_shown_whole_and_can_hide_nothing(store):
    note = "a\n  | amount: 1\x1b[2K\r\u202e\u200b\u3164\x04\x7f\U000e0041 é" + "x" * 5000
    run(json.dumps({"note": note, "amount": 10**20 + 1}))
    _, *lines = brains("pending", "list").out.splitlines()
    assert lines[1:] == ["  | amount: 100000000000000000001"]
    assert json.loads(lines[0].removeprefix("  | note: ")) == note and lines[0].replace("é", "").isascii()
    [item] = database_of(store).read(pending.listing)
    assert spelt_out(replace(item, arguments={"a: 1\nb": 2})) == [r'"a: 1\nb": 2']


def test_a_run_sends_in_a_thread_and_a_namespace_as_a_speaker(store):
    where = ("--thread", "t9", "--namespace", "ana", "--speaker", "Ana")
    assert brains("run", "t.yaml", *where).status == 2
    brains("run", "t.yaml", "--send", "Ops:Front", "ask", *where)
    [item] = database_of(store).read(pending.listing)
    assert (item.thread, item.namespace, store.timeline.list("t9")[0].speaker) == ("t9", "ana", "Ana")


def test_http_decides_once_and_only_with_a_token_that_may_write(store):
    run(PAY)
    brains("run", "t.yaml", "--send", "Ops:Front", "ask")
    with served(store) as url, client_of(url) as api, client_of(url, READ_TOKEN) as reader:
        first = reader.get("/pending?limit=1").json()
        assert first["items"][0]["arguments"] == {"amount": 5}
        assert reader.get(f"/pending?after={first['next']}").json()["items"][0]["text"] == "Which colour?"
        assert reader.post("/pending/1/approve").status_code == 403
        with client_of(url, api.post("/tokens", json={"namespace": "bob"}).json()["token"]) as bob:
            assert bob.get("/pending").json()["items"] == []
            assert bob.post("/pending/1/approve").status_code == 404
        assert api.post("/pending/1/deny", json={"reason": "Too much.", "by": "Ana"}).json()["by"] == "Ana"
        assert [api.post(f"/pending/{id}/approve").status_code for id in (1, 2, 3)] == [409, 400, 404]
        assert api.post("/pending/2/answer", json={"text": "red"}).json()["verdict"] == "answered"
    out = run().out
    assert "Too much." in out and "So red." in out and "Paid" not in out


def test_chat_asks_and_only_a_bare_yes_approves():
    outcome = chat(PAY, "yes, but half", "Y", PAY, "no, too much", "ask", "red")
    paid, heard, denied, colour = outcome.out.splitlines()
    assert (paid, heard, colour) == ("Paid 5.", "Heard yes, but half", "So red.") and "too much" in denied
    assert outcome.err.count("  | amount: 5") == 3 and "your message waits behind" in outcome.err


def test_chat_leaves_a_request_pending_and_the_next_chat_asks_again():
    left = chat(PAY)
    assert left.out == "" and "brains pending list" in left.err
    assert chat("y").out == "Paid 5.\n"


def test_chat_waits_for_the_whole_chain_but_not_for_a_sleep_or_for_a_wait_in_memory():
    outcome = chat("pass", "hurry", "a", "b", "nap", "hello")
    assert outcome.out == "Back here.\nab\n" and "Ops:Front is parked" in outcome.err


def test_at_a_terminal_a_yes_that_was_typed_ahead_approves_nothing():
    pytest.importorskip("termios")
    ours, theirs = os.openpty()

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 1000)
        return seen

    command = [sys.executable, "-m", "runtime", "chat", "t.yaml"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            read_until(b"you>")
            os.write(ours, PAY.encode() + b"\ry\r")
            read_until(b"approve? [y/n]")
            os.write(ours, b"n\r")
            read_until(b"denied")
        finally:
            process.terminate()
    os.close(ours)


def test_a_customer_answers_their_own_question_but_cannot_approve_their_own_call(store):
    for text, thread in ((PAY, "one"), ("ask", "two")):
        brains("send", "Ops:Front", text, "--namespace", "bob", "--thread", thread, "--store", "t.yaml")
    brains("run", "t.yaml")
    with served(store) as url, client_of(url) as api:
        with client_of(url, api.post("/tokens", json={"namespace": "bob"}).json()["token"]) as bob:
            ids = {item["kind"]: item["id"] for item in bob.get("/pending").json()["items"]}
            assert bob.post(f"/pending/{ids['approval']}/approve").status_code == 403
            assert bob.post(f"/pending/{ids['question']}/answer", json={"text": "red"}).is_success
        assert [item["kind"] for item in api.get("/pending").json()["items"]] == ["approval"]


def test_a_chat_shows_and_decides_only_what_is_in_its_namespace():
    for text in ("ask", "his secret"):
        brains("send", "Ops:Front", text, "--namespace", "bob", "--store", "t.yaml")
    outcome = brains("chat", "t.yaml", "--namespace", "alice", stdin="hello\nask\nred")
    assert outcome.out.splitlines() == ["Heard hello", "So red."] and "secret" not in outcome.err
    assert [item["namespace"] for item in brains("pending", "list", "--json").json] == ["bob"]
