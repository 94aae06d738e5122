"""The inspector's views."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import trio
from playwright.sync_api import expect

from brains import tool
from brains.models.base import ModelError
from brains.testing import ScriptedModel
from tests.support.pages import MARKUP, region
from tests.support.serving import READ_TOKEN, TOKEN, served
from tests.support.swarms import swarm_of
from tests.support.texts import HANDBOOK, LEAVE

KEY = "#/memories/Ops:Scribe:Key"


def test_three_clicks_lead_from_an_answer_to_the_cycle_that_wrote_its_source(site, visit):
    page = visit(site)
    assert TOKEN not in page.url
    page.locator("li", has_text="Try the shed.").get_by_role("link", name="cycle 4").click()
    expect(region(page, "Desk")).to_contain_text(re.compile(r"recalledabout \d+ tokens"))
    assert "\x04" not in page.text_content("body")
    region(page, "Desk").get_by_role("link", name="Ops:Scribe:Key:2").click()
    expect(region(page, "History").locator("del")).to_have_text(["under", "mat"])
    region(page, "Version").get_by_role("link", name="cycle 2").click()
    page.reload()
    expect(region(page, "Conversation")).to_contain_text("Key: The spare key is in the shed.")


def test_a_model_call_that_failed_still_shows_its_prompt(location, visit):
    with swarm_of(location, {"A": {}}, model=ScriptedModel(ModelError("Too long."))) as swarm:
        swarm.send("Ops:A", "Hello")
        with ThreadPoolExecutor() as pool:  # Playwright's event loop has this thread.
            pool.submit(trio.run, swarm.run).result()
        with served(swarm.store) as url:
            expect(region(visit(url, "#/cycles/1"), "Steps")).to_contain_text("No replyWhole prompt")


def test_a_hit_in_a_long_text_shows_its_passage_and_heading(store, visit):
    store.create("Ops:Files:Handbook", HANDBOOK)
    with served(store) as url:
        hits = region(visit(url, "#/memories?query=bereavement"), "Best matches")
        expect(hits).to_contain_text(re.compile(f"Handbook > Bereavement.*{LEAVE}", re.DOTALL))


def test_the_slider_shows_memory_and_search_as_they_stood(site, swarm, visit):
    page = visit(site, f"{KEY}?query=spare+key")
    version, hits = region(page, "Version"), region(page, "Best matches")
    expect(hits).to_contain_text(re.compile(r"in the shed.*meaning \d.*words \d"))
    page.get_by_role("slider").fill(str(swarm.store.get("Ops:Scribe:Key:1").commit))
    expect(hits).to_contain_text(re.compile("fading · 7 days left.*under the mat"))
    page.reload()
    expect(version.locator(".text")).to_have_text("The spare key is under the mat.")
    page.get_by_role("slider").press("Home")
    expect(hits).to_contain_text("Nothing matches")
    page.get_by_role("button", name="Next change").press("Enter")
    expect(hits).to_contain_text("under the mat")
    page.get_by_role("slider").press("End")
    expect(version.locator(".text")).to_have_text("The spare key is in the shed.")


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


def test_an_edit_keeps_links_and_shows_a_rival_write_and_can_be_undone(url, store, visit):
    plan = store.mention("Ops:Shared:Plan", "See \x04Ops:Shared:Map\x04.").id.latest
    page = visit(url, f"#/memories/{plan}")
    version, button = region(page, "Version"), lambda name: page.get_by_role("button", name=name, exact=True)
    button("Pin").click()
    expect(version).to_contain_text("salient")
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_role("textbox", name="Text")).to_be_focused()
    page.keyboard.insert_text("Now: ")
    store.update(plan, "Theirs.", author="Rival")
    expect(version).to_contain_text("Rival has written version 2")
    button("Replace version 2").click()
    expect(version.locator(".text")).to_have_text("Now: See Ops:Shared:Map.")
    assert store.get(plan).text == "Now: See \x04Ops:Shared:Map\x04."
    button("Forget").click()
    button("Unforget").click()
    button("Restore").first.click()
    expect(version.locator(".text")).to_have_text("Theirs.")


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
