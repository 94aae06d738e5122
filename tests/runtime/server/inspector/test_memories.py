"""Finding memories."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.pages import region
from tests.support.serving import served
from tests.support.texts import HANDBOOK, LEAVE

KEY = "#/memories/Ops:Scribe:Key"


def test_a_hit_in_a_long_text_shows_its_passage_and_heading(store, visit):
    store.create("Ops:Files:Handbook", HANDBOOK)
    with served(store) as url:
        hits = region(visit(url, "#/memories?query=bereavement"), "Best matches")
        expect(hits).to_contain_text(re.compile(f"Handbook > Bereavement.*{LEAVE}", re.DOTALL))
        expect(hits.locator("mark").first).to_have_text("Bereavement")
        hits.get_by_role("link").click()
        expect(region(hits.page, "Version").locator(".matched", has_text=LEAVE)).to_be_in_viewport()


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


def test_filters_narrow_the_list_to_a_namespace_an_agent_an_author_and_a_day(url, store, visit):
    store.create("Ops:Shared:Rule", "No dogs.", author="Boss")
    store.create("Sales:Shared:Price", "Ten.")
    alice = store.within("acme/alice")
    alice.create("Ops:Shared:Home", "In York.", valid_from=datetime(2019, 1, 1, tzinfo=UTC))
    alice.update("Ops:Shared:Home", "In Leeds.", valid_from=datetime(2022, 3, 1, tzinfo=UTC))
    page = visit(url, "#/memories")
    texts = region(page, "Memories").locator(".excerpt")
    for label, name, expected in [("Agent", "sales", "Ten."), ("Author", "boss", "No dogs.")]:
        page.get_by_label(label).fill(name)
        page.keyboard.press("Enter")
        expect(texts).to_have_text([expected])
        page.get_by_role("link", name="Clear filters").click()
        expect(texts).to_have_count(3)
    page.get_by_label("Namespace").fill("acme")
    page.keyboard.press("Enter")
    expect(texts).to_have_text(["In Leeds."])
    page.get_by_label("True on").fill("2020-06-01")
    texts.get_by_text("In York.").click()
    expect(region(page, "Version")).to_contain_text("true from Jan 1, 2019 until Mar 1, 2022")


def test_more_hits_can_be_had_the_weak_are_marked_and_a_new_search_starts_at_its_best(url, store, visit):
    with store.batch() as batch:
        batch.create("Ops:Shared:Walrus", "The walrus sleeps.")
        for number in range(30):
            batch.create(f"Ops:Shared:Note{number}", f"Invoice {number} is paid.")
    store.sync()
    page = visit(url, "#/memories?query=walrus")
    rows = region(page, "Best matches").locator("li")
    expect(rows).to_have_count(25)
    page.get_by_role("link", name="More hits").click()
    expect(rows).to_have_count(31)
    expect(rows.filter(has_not_text="weak match")).to_have_text([re.compile("The walrus sleeps")])
    rows.last.scroll_into_view_if_needed()
    page.get_by_role("searchbox").fill("invoice 7")
    expect(rows.first).to_contain_text("Invoice 7 is paid.")
    expect(rows.first).to_be_in_viewport()


def test_a_link_to_a_namespaces_memory_keeps_its_tag(url, store, visit):
    home = store.within("alice").create("Ops:Shared:Home", "In Leeds.").id
    store.create("Ops:Shared:Index", f"See {home.delimited}, or {home.latest}.")
    page = visit(url, "#/memories/Ops:Shared:Index")
    expect(page.locator(".text a")).to_have_text([str(home), str(home.latest)])


def test_a_memory_that_is_written_all_the_time_has_one_row_among_the_latest_changes(url, store, visit):
    store.forget(store.create("Ops:Shared:Sale", "Half price.").id.latest)
    for count in range(15):
        store.mention("Ops:Shared:Stock", f"{count} in stock.")
    rows = region(visit(url, "#/memories"), "Latest changes").locator("li > :last-child")
    expect(rows).to_have_text(["14 in stock.", "Forgotten"])
