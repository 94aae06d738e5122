"""The Swarm page: what needs a person, and what the brains have used."""

import json
import re

from playwright.sync_api import expect

from brains import tool
from brains.models.base import ModelUnavailable, Reply, Usage
from brains.testing import ScriptedModel
from ltm.execution import jobs
from ltm.store import database_of
from tests.support.cli import brains
from tests.support.pages import MARKUP, button, region, run
from tests.support.serving import READ_TOKEN, served
from tests.support.swarms import brain_of, swarm_of

PRICED = {
    "default": {"provider": "tests.support.literal_model:LiteralModel", "price": {"input": 1, "output": 0}}
}


@tool(approve=True)
def pay(to: str, cents: int) -> str:
    """Pay."""
    return "Paid."


async def clerk(cycle):
    if cycle.message.text == "ask":
        await cycle.say(await cycle.ask_person("Which?"))
    else:
        await cycle.call(pay, to=f"{MARKUP}\u202e", cents=2**60 + 1)


def test_a_click_decides_only_the_item_that_it_was_meant_for(location, visit):
    with swarm_of(location, {"A": clerk}) as swarm, served(swarm.store) as url:
        for text in ("pay", "pay", "pay", "ask"):
            swarm.send("Ops:A", text)
        run(swarm)
        page = visit(url, settling=True)
        rows = region(page, "Waiting for a person").locator("li")
        expect(rows.locator(".lines > *")).to_have_text(
            [f"to: {json.dumps(MARKUP + chr(0x202E))}", f"cents: {2**60 + 1}"] * 3 + ["Which?"]
        )
        rows.nth(3).get_by_role("textbox").fill("Red")
        button(rows.nth(0), "Approve").dblclick(delay=50)
        places = [row.bounding_box() for row in rows.all()]
        swarm.deny(2, "Too much.", by="Finance")
        expect(rows.locator(".badge")).to_have_text(["approved", "denied", "waiting", "waiting"])
        expect(rows.nth(1)).to_contain_text("By Finance: Too much.")
        assert [row.bounding_box() for row in rows.all()] == places

        # The third slides into the place of the first, and is clicked before anyone could have read it.
        page.evaluate("() => document.documentElement.style.setProperty('--settling', '600000ms')")
        rows.first.evaluate("row => row.parentElement.scrollTo(0, 0)")
        aim = button(rows.nth(0), "Approve").bounding_box()
        button(page, "Clear decided").click()
        expect(rows).to_have_count(2)
        assert button(rows.nth(0), "Approve").bounding_box() == aim
        page.mouse.click(aim["x"] + 5, aim["y"] + 5)
        page.keyboard.press("Enter")
        page.reload()
        button(rows.nth(1), "Answer").click()
        expect(rows.locator(".badge")).to_have_text(["waiting", "answered"])
        assert [item.id for item in swarm.pending()] == [3]
        assert "Red" in [block.text for block in run(swarm).said]


def test_a_cycles_page_decides_in_place_and_claims_no_reason_that_was_not_given(location, visit):
    with swarm_of(location, {"A": clerk}) as swarm, served(swarm.store) as url:
        for text in ("pay", "ask"):
            swarm.send("Ops:A", text)
        run(swarm)
        page = visit(url, "#/cycles/1")
        reason = page.get_by_role("textbox")
        reason.press_sequentially("Mine.")
        reason.press("Control+Enter")

        def overtake(route):
            swarm.deny(1, "Theirs.", by="the inspector")
            route.continue_()

        page.route("**/deny", overtake)
        button(page, "Deny").click()
        expect(page.get_by_role("alert")).to_contain_text("so your reason was not given")
        expect(reason).to_have_value("Mine.")
        page.goto(url + "#/cycles/2")
        page.get_by_label("Your answer").press_sequentially("Red")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".decision")).to_contain_text("By the inspector: Red")


def test_a_dead_letter_whose_message_was_erased_offers_no_retry_and_claims_nothing_of_its_desk(
    location, visit
):
    with swarm_of(location, {"A": clerk}) as swarm, served(swarm.store) as url:
        swarm.send("Ops:A", "ask", namespace="alice")
        run(swarm)
        page = visit(url)
        swarm.store.erase_namespace("alice")
        letter = region(page, "Dead letters").locator("li")
        expect(letter).to_contain_text("in an erased namespace")
        expect(letter.get_by_role("button")).to_have_text(["Drop"])
        letter.get_by_role("link").click()
        expect(region(page, "Desk")).to_contain_text("pruned or erased")
        expect(page.locator("main").get_by_role("button")).to_have_text(["Drop"])


def test_dead_letters_keep_their_rows_and_say_what_became_of_them(location, visit):
    broken = [True]

    async def think(cycle):
        if broken:
            raise ValueError("Out of ink.")

    with swarm_of(location, {"A": think}) as swarm, served(swarm.store) as url:
        for number in range(4):
            swarm.send("Ops:A", f"Letter {number}")
        run(swarm)
        broken.clear()
        page = visit(url)
        rows = region(page, "Dead letters").locator("li")
        button(rows.nth(0), "Retry").dblclick(delay=100)
        button(rows.nth(1), "Retry afresh").click()
        button(rows.nth(2), "Drop").click()
        expect(rows.locator(".badge")).to_have_text(["queued again", "queued again", "dropped"])
        expect(region(page, "Held up")).to_contain_text("No swarm is running2 messages wait")
        run(swarm)
        expect(rows.locator(".buttons")).to_have_text(
            ["done", "retried afreshas cycle 5", "dropped", "RetryRetry afreshDrop"]
        )
        expect(button(visit(url, token=READ_TOKEN), "Retry")).to_have_count(0)


def test_the_page_names_a_model_that_is_down_and_a_budget_that_is_spent(location, visit):
    down = [True]

    def model(request):
        if down:
            raise ModelUnavailable("Overloaded.", retry_after=0.1)
        return "Back."

    async def talk(cycle):
        await cycle.say("Hello.")

    keys = {"A": {"tools": []}, "B": {"class": brain_of(talk), "limits": {"brain": {"steps": 1}}}}
    with swarm_of(location, keys, model=ScriptedModel(model)) as swarm, served(swarm.store, swarm) as url:
        for to in ("Ops:A", "Ops:B", "Ops:B"):
            swarm.send(to, "Hello")
        page = visit(url)
        held_up = region(page, "Held up")
        expect(held_up).to_contain_text("The model 'default' is unavailable: Overloaded.")
        expect(held_up).to_contain_text("Ops:B: it reached limits.brain.steps, which is 1.")
        expect(region(page, "Brains").locator(".badge")).to_have_text(["model down", "paused"])
        down.clear()
        expect(held_up).not_to_contain_text("unavailable")


def test_totals_include_the_compactor_and_what_has_left_the_config(location, visit):
    costly = Reply("Noted.", usage=Usage(1_000_000, 0))

    def swarm_with(keys):
        return swarm_of(location, keys, model=ScriptedModel(lambda _: costly), models=PRICED)

    with swarm_with({"A": {"replicas": 3}, "Old": {}, "Z": {}}) as swarm:
        for to in ("A1", "A3", "A3", "Old", "Z"):
            swarm.send(f"Ops:{to}", "I live in Leeds.")
        run(swarm)
        compacted = jobs.Totals("Ops:Z", "compactor", 1, 1_000_000, 0, 1.0)
        database_of(swarm.store).write(lambda tx: jobs.charge(tx, compacted))
    with swarm_with({"A": {"replicas": 2}, "Z": {}}) as swarm, served(swarm.store) as url:
        run(swarm)
        page = visit(url)
        table = region(page, "Brains")
        table.get_by_role("link", name="Cost").click()
        expect(table.locator("[aria-sort=descending]")).to_have_text("Cost")
        table.get_by_role("link", name="Ops:A", exact=True).click()
        expect(table.locator("tbody tr, tfoot tr")).to_have_text(
            [
                re.compile(row)
                for row in (
                    r"^Ops:A.*2 idle1 removed.*3\.0000",
                    r"^Ops:A3removed.*2\.0000",
                    r"^Ops:A1idle.*1\.0000",
                    r"^Ops:A2idle",
                    r"^compactor1 request.*1\.0000",
                    r"^Ops:Old.*removed.*1\.0000",
                    r"^Ops:Z.*1\.0000",
                    r"^Total.*6,000,0006\.0000",
                )
            ]
        )
        assert (
            "In all: 5 cycles, 6,000,000 tokens in, 0 out, cost 6.0000."
            in brains("status", "--store", location).out
        )


def test_live_rows_hold_still_under_the_pointer(site, swarm, visit):
    page = visit(site)
    latest = region(page, "Latest cycles")
    expect(region(page, "Who talks to whom").locator("li li")).to_have_text(
        ["Ops:Scribe3\u2013", "Ops:Guide11"]
    )
    link = latest.get_by_role("link", name="cycle 4")
    link.hover()
    place = link.bounding_box()
    swarm.send("Ops:Scribe", "No name either")
    expect(region(page, "Dead letters").locator("li")).to_have_count(2)
    expect(latest).not_to_contain_text("No name either")
    assert abs(link.bounding_box()["y"] - place["y"]) < 1
    page.mouse.move(0, 0)
    expect(latest).to_contain_text("No name either")
