"""The inspector's views."""

import re

from playwright.sync_api import expect

from tests.support.pages import MARKUP, region
from tests.support.serving import READ_TOKEN

KEY = "#/memories/Ops:Scribe:Key"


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
        ("#/cycles/5?replay=1", "5"),
        ("#/lineage/Ops:Scribe:Key?undo=cascade", "Key"),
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
