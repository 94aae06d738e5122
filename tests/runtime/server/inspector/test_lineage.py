"""The picture of a lineage, undoing along it, and replaying a cycle."""

import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from ltm.records import EdgeKind
from tests.support.pages import button, region, run
from tests.support.serving import READ_TOKEN, served
from tests.support.steel import BRAINS, OFFER, PRICE, QUOTE
from tests.support.swarms import swarm_of


@pytest.fixture
def swarm(location):
    with swarm_of(location, BRAINS) as swarm:
        for to, text in [("Buyer", "Steel costs 900"), ("Planner", "Quote it."), ("Rep", "How much?")]:
            swarm.send(f"Ops:{to}", text)
            run(swarm)
        yield swarm


def test_the_picture_shows_the_trail_and_what_a_cascade_would_undo_before_it_does(swarm, visit):
    with served(swarm.store) as url:
        page = visit(url, f"#/memories/{PRICE}")
        page.get_by_role("link", name="Lineage").click()
        trail, undo = region(page, "Trail"), region(page, "Undo")
        expect(trail.locator(".node strong")).to_have_text(
            ["Cycle 1", "Price:1", "Cycle 2", "Quote:1", "Cycle 3", "Offer:1", "Ops:Rep"]
        )
        labelled = page.evaluate("async () => Object.keys((await import('/views/graph.js')).EDGES)")
        assert set(labelled) == set(get_args(EdgeKind))
        expect(trail.locator("path")).to_have_count(6)
        page.get_by_role("link", name="Preview the undo").click()
        expect(trail.locator(".undone strong")).to_have_text(["Price:1", "Quote:1", "Offer:1"])
        expect(undo).to_contain_text("1 answer to people cannot be taken back")
        page.get_by_role("link", name="This alone").click()
        expect(undo).to_contain_text(re.compile(f"may rest on it:{QUOTE}:1{OFFER}:1"))
        assert len(swarm.store.list()) == 4
        page.go_back()
        button(page, "Undo 3 memories").click()
        expect(page.get_by_role("alert")).to_contain_text("Undid 3 memories")
        assert [memory.id.name for memory in swarm.store.list()] == ["Started"]
        undo = region(visit(url, "#/lineage/2?undo=cascade", READ_TOKEN), "Undo")
        expect(undo.locator("del")).to_have_text(["Work on the quote has begun."])
        expect(undo.get_by_role("button")).to_have_count(0)


def test_a_replay_shows_before_and_after_side_by_side_and_changes_nothing(site, swarm, visit):
    page, written = visit(site, "#/cycles/3"), swarm.store.log()
    page.get_by_role("link", name="Replay with…").click()
    page.get_by_label(QUOTE, exact=True).select_option("With another text")
    page.get_by_label(f"Text of {QUOTE}").fill("The frame costs 180")
    page.reload()
    button(page, "Replay").click()
    sides = region(page, "Before and after")
    expect(sides).to_contain_text("it goes otherwise")
    expect(sides.locator("td:nth-child(2) del")).to_have_text(["1900", "1900"])
    expect(sides.locator("td:nth-child(3) ins")).to_have_text(["280", "280"])
    page.get_by_label(QUOTE, exact=True).select_option("Left out")
    button(page, "Replay").click()
    expect(sides.locator("tr").last).to_contain_text(re.compile(f"donefailed.*{QUOTE}"))
    assert swarm.store.log() == written
