"""The inspector's views."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import trio
from playwright.sync_api import expect

from brains import tool
from tests.support.pages import MARKUP, region
from tests.support.serving import READ_TOKEN, served
from tests.support.swarms import swarm_of

KEY = "#/memories/Ops:Scribe:Key"


def test_the_swarm_view_is_live_and_keeps_a_draft(site, swarm, visit):
    page = visit(site)
    draft, latest = page.get_by_role("textbox", name="Message"), region(page, "Latest cycles")
    expect(region(page, "Dead letters")).to_contain_text("ValueError")
    expect(region(page, "Who talks to whom").get_by_role("img")).to_have_accessible_name(
        re.compile("user to Ops:Scribe: 3 messages")
    )
    draft.fill("And the spare key now?")
    swarm.send("Ops:Scribe", "Bins: They go out on Tuesday.")
    expect(latest).to_contain_text("They go out on Tuesday.")
    expect(draft).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect(latest).to_contain_text(re.compile(r"And the spare key now\?.*Still the shed"))


def test_markup_shows_as_text_in_every_view_and_fits_a_narrow_window(site, swarm, visit):
    swarm.store.update("Ops:Scribe:Key", MARKUP + "w" * 300, meta={"note": MARKUP}, author=MARKUP)
    swarm.send("Ops:Guide", MARKUP)
    page = visit(site)
    page.set_viewport_size({"width": 360, "height": 700})
    for place, title in [
        ("#/", "Swarm"),
        (KEY, "Key"),
        ("#/cycles", "Cycles"),
        ("#/memories", "Memory"),
        ("#/cycles/5", "5"),
    ]:
        page.goto(site + place)
        expect(page).to_have_title(re.compile(f"{title} · "))
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, script, b)").count() == 0
        assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth]") == [None, 360]


def test_an_empty_store_a_wrong_token_and_a_read_only_one(url, store, visit):
    page = visit(url, token="wrong")
    page.get_by_label("Token").fill(READ_TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("No swarm has run on this store")
    for place, text in [
        ("#/cycles", "No such cycles"),
        ("#/cycles/9", "no cycle 9"),
        ("#/memories", "No memories"),
    ]:
        page.goto(url + place)
        expect(page.locator("main")).to_contain_text(text)
    store.create("Ops:Shared:Plan", "Meet at the harbour.")
    page.keyboard.type("/harbour")
    region(page, "Best matches").get_by_role("link").press("Enter")
    expect(region(page, "Version")).to_contain_text("Meet at the harbour.")
    assert page.get_by_role("button", name="Forget").count() == 0


def test_a_click_decides_only_the_item_that_it_was_meant_for(location, visit):
    @tool(approve=True)
    def pay(to: str, cents: int) -> str:
        """Pay."""
        return "Paid."

    async def think(cycle):
        if cycle.message.text == "ask":
            await cycle.say(await cycle.ask_person("Which?"))
        else:
            await cycle.call(pay, to=f"{MARKUP}\u202e", cents=2**60 + 1)

    with swarm_of(location, {"A": think}) as swarm, served(swarm.store) as url, ThreadPoolExecutor() as pool:
        for text in ("pay", "pay", "pay", "ask"):
            swarm.send("Ops:A", text)
        pool.submit(trio.run, swarm.run).result()
        reading = region(visit(url, token=READ_TOKEN), "Waiting for a person")
        expect(reading.locator("pre")).to_have_text(
            [f"to: {json.dumps(MARKUP + chr(0x202E))}", f"cents: {2**60 + 1}"] * 3 + ["Which?"]
        )
        expect(reading.get_by_role("button", name="Approve")).to_have_count(0)
        page = visit(url)
        rows = region(page, "Waiting for a person").locator("li")
        rows.nth(3).get_by_role("textbox").fill("Red")
        place = rows.nth(2).bounding_box()
        rows.nth(0).get_by_role("button", name="Approve").dblclick(delay=150)
        swarm.deny(2)
        expect(rows.locator(".badge")).to_have_text(["approved", "closed", "waiting", "waiting"])
        assert rows.nth(2).bounding_box() == place
        rows.nth(3).get_by_role("button", name="Answer").click()
        expect(rows.nth(3).locator(".badge")).to_have_text("answered")
        page.get_by_role("button", name="Clear decided").click()
        expect(rows).to_have_count(1)
        assert [item.id for item in swarm.pending()] == [3]
        assert "Red" in [block.text for block in pool.submit(trio.run, swarm.run).result().said]
