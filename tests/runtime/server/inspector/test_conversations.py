"""Holding a conversation, and never losing what was typed."""

import re
import threading

import trio
from playwright.sync_api import expect

from brains import tool
from brains.models.base import Reply, ToolCall
from brains.testing import ScriptedModel
from tests.support.pages import MARKUP, button, region, run
from tests.support.serving import client_of, served
from tests.support.swarms import swarm_of

SENDING = "**/api/inspector/messages"
ENDING = " It is long." * 100 + " The end."


class HaltingModel(ScriptedModel):
    """It delegates, and stops in the middle of its answer until it may `go_on`."""

    def __init__(self):
        super().__init__()
        self.go_on = threading.Event()

    async def request(self, request, on_text):
        if "Thanks" in request.turns[-1].text:
            return Reply("You are welcome.")
        if request.turns[-1].role != "tool":
            return Reply(calls=(ToolCall("delegate", {"to": "Ops:Till", "text": "Refund the lamp."}, "a"),))
        await on_text("It is refunded.")
        while not await trio.to_thread.run_sync(self.go_on.wait, 0.05):
            await on_text("")  # What has arrived is stored when more does.
        return Reply("It is refunded." + ENDING)


@tool(approve=True)
def refund() -> str:
    """Refund."""
    return "Done."


@tool
def look() -> str:
    """Look."""
    return "Nothing."


async def till(cycle):
    await cycle.call(refund)
    await cycle.memory.mention("Refund", "The lamp was refunded.")
    await cycle.reply("Paid back.")


async def echo(cycle):
    await cycle.say(f"Heard {cycle.message.text}")


def send(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    page.keyboard.press("Control+Enter")


def texts_sent(swarm):
    return [(block.recipient, block.text) for block in swarm.store.timeline.list(kind="user")]


def test_a_conversation_shows_each_answer_as_it_comes_with_the_work_beneath_it(location, visit):
    model, keys = HaltingModel(), {"Clerk": {"tools": ["delegate"]}, "Till": till}
    with swarm_of(location, keys, model=model) as swarm, served(swarm.store, swarm) as url:
        swarm.store.create("Ops:Clerk:Policy", "A broken lamp is refunded.")
        swarm.send("Ops:Till", "Another's secret.", thread="a/b?c", namespace="bob")
        page = visit(url, "#/conversations")
        for label, value in {"Speaker": "Alice", "Namespace": "acme/alice", "Thread": "a/b?c"}.items():
            page.get_by_label(label, exact=True).fill(value)
        page.get_by_label("To", exact=True).select_option("Ops:Clerk")
        drawing = []
        page.route("**/conversation?*", lambda route: drawing.append(route), times=1)
        with page.expect_request("**/conversation?*"):
            send(page, f"My lamp is broken. {MARKUP}")
        page.keyboard.type("Tha")  # The message has gone, and its thread is not yet on the page.
        drawing[0].continue_()
        thread = region(page, "Conversation")
        first, second = (thread.locator(".turns > li").nth(at) for at in (0, 1))
        expect(first).to_contain_text(MARKUP)
        page.keyboard.type("nks")
        page.keyboard.press("Control+Enter")
        expect(second).to_contain_text(re.compile("^Alice to Ops:Clerk.*Thanksqueued$"))
        button(first.locator(".delegated"), "Approve").click()
        expect(first.locator(".arriving")).to_contain_text("It is refunded.")
        model.go_on.set()
        expect(second).to_contain_text("You are welcome.")
        page.reload()
        expect(first.locator(".prose")).to_have_text(
            [re.compile("^My lamp"), "Refund the lamp.", "Paid back.", "It is refunded." + ENDING]
        )
        expect(first.locator(".delegated .note[open]")).to_contain_text("The lamp was refunded.")
        expect(first.locator(".note", has_text="Recalled")).to_contain_text("Ops:Clerk:Policy:1")
        expect(thread).not_to_contain_text("secret")
        page.get_by_role("searchbox").fill("ALICE")
        expect(region(page, "Recent").locator("li")).to_have_text([re.compile("acme/alice.*Thanks")])
        page.set_viewport_size({"width": 320, "height": 600})
        assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth]") == [None, 320]


def test_a_draft_outlasts_back_a_reload_a_lost_response_and_a_slow_one(location, visit):
    with swarm_of(location, {"A": echo, "B": echo}) as swarm, served(swarm.store) as url:
        swarm.send("Ops:B", "First", thread="t")
        run(swarm)
        page = visit(url, "#/conversations/t")
        message = page.get_by_role("textbox", name="Message")
        message.fill("Second")
        page.get_by_role("link", name="New").click()
        expect(message).to_have_value("")
        page.go_back()
        expect(message).to_have_value("Second")
        swarm.send("Ops:A", "Somebody else's", thread="t")
        page.reload()

        page.route(SENDING, lambda route: (route.fetch(), route.abort()), times=1)
        button(page, "Send").click()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        expect(message).to_have_value("Second")

        held = []
        page.route(SENDING, lambda route: held.append(route), times=1)
        with page.expect_request(SENDING):
            button(page, "Send").click()
        message.press("End")
        message.press_sequentially(" Third")
        held[0].continue_()
        expect(message).to_have_value("Third")
        assert texts_sent(swarm) == [("Ops:B", "First"), ("Ops:A", "Somebody else's"), ("Ops:B", "Second")]
        message.fill("")
        swarm.send("Ops:A", "With nothing typed, the box follows the thread again.", thread="t")
        expect(page.get_by_label("To", exact=True)).to_have_value("Ops:A")


def test_a_thread_is_found_in_any_case_and_back_returns_to_the_turn_that_was_being_read(location, visit):
    async def note(cycle):
        await cycle.memory.mention("Last", cycle.message.text)
        await cycle.call(look)

    with swarm_of(location, {"A": echo, "B": note}) as swarm, served(swarm.store) as url:
        swarm.send("Ops:B", "The kettle leaks.", thread="other")
        for number in range(8):
            swarm.send("Ops:B", f"Turn {number}", thread="t", speaker="Анна")
        run(swarm)
        page = visit(url, "#/conversations")
        expect(page.get_by_label("To", exact=True)).to_have_value("Ops:B")
        for words, found in (("KETTLE", "other"), ("аННА", "t")):
            page.get_by_role("searchbox").fill(words)
            expect(region(page, "Recent").locator("strong")).to_have_text([found])
        region(page, "Recent").locator("li").click()
        turn = page.locator(".turns > li").first
        turn.get_by_text("Made 1 call").click()
        turn.get_by_role("link", name="cycle").click()
        expect(region(page, "Conversation")).to_contain_text("From Анна")
        page.go_back()
        expect(turn.locator("code")).to_be_in_viewport()


def test_nothing_is_sent_to_a_role_that_has_left_the_config(location, visit):
    with swarm_of(location, {"Old": echo}) as swarm:
        swarm.send("Ops:Old", "First", thread="t")
        run(swarm)
    with swarm_of(location, {"New": echo}) as swarm, served(swarm.store) as url:
        run(swarm)
        page = visit(url, "#/conversations/t")
        send(page, "Second")
        expect(page.get_by_role("alert")).to_contain_text("Ops:Old is no longer in the swarm")
        page.get_by_label("To", exact=True).select_option("Ops:New")
        button(page, "Send").click()
        expect(region(page, "Conversation")).to_contain_text("No swarm is running1 message waits")
        assert texts_sent(swarm) == [("Ops:Old", "First"), ("Ops:New", "Second")]


def test_an_answer_from_the_end_of_a_long_chain_is_still_shown(location):
    async def relay(cycle):
        left = int(cycle.message.text)
        await (cycle.send("Ops:A", str(left - 1)) if left else cycle.say("The end."))

    with swarm_of(location, {"A": relay}) as swarm, served(swarm.store) as url, client_of(url) as api:
        swarm.send("Ops:A", "7", thread="t")
        run(swarm)
        work, answer = api.get("../inspector/conversation", params={"thread": "t"}).json()["turns"]
    while work["delegated"]:
        [work] = work["delegated"]
    assert (work["message"]["text"], work["more_delegated"]) == ("2", 1)
    assert answer["message"]["text"] == "The end."
