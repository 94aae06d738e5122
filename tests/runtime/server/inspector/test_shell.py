"""What all views share: tokens, the header's claims, links that are wrong, scrolling, and a phone's width."""

import re
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

from ltm.execution import cycles
from ltm.store import database_of
from tests.support.pages import button, region, run
from tests.support.serving import READ_TOKEN, served
from tests.support.swarms import swarm_of


async def ask(cycle):
    await cycle.ask_person(cycle.message.text)


def test_after_a_restart_on_another_store_no_name_draft_or_click_carries_over(location, tmp_path, visit):
    with swarm_of(location, {"A": ask}) as ours, swarm_of(tmp_path / "other.db", {"A": ask}) as other:
        for swarm, question in ((ours, "Ours?"), (other, "Theirs?")):
            swarm.send("Ops:A", question)
            run(swarm)
        with served(ours.store) as url:
            page, port = visit(url), urlsplit(url).port
            answer = region(page, "Waiting for a person").get_by_role("textbox")
            answer.fill("Yes")
            page.clock.install()
            page.route("**/stream?*", lambda route: None)
            page.clock.pause_at("2100-01-01")  # So the page learns of the new store only from the click.
        with served(other.store, port=port):
            button(page, "Answer").click(force=True)
            expect(page.locator("#store")).to_have_text("other.db")
            expect(answer).to_have_value("")
            assert len(other.pending()) == 1
        with served(ours.store, port=port):
            page.reload()
            expect(answer).to_have_value("Yes")


def test_a_search_is_typed_on_while_the_server_is_away_and_a_copy_of_the_store_is_another(tmp_path, visit):
    with swarm_of(tmp_path / "ours.db", {"A": ask}) as swarm, served(swarm.store) as url:
        page = visit(url, "#/cycles")
    shutil.copy(tmp_path / "ours.db", tmp_path / "copy.db")
    with page.expect_event("requestfailed", lambda request: "query=lamp" in page.url):
        page.get_by_role("searchbox").fill("lamp")
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.type("shade")
    page.wait_for_url(re.compile("query=lampshade"))
    with (
        swarm_of(tmp_path / "copy.db", {"A": ask}) as copy,
        served(copy.store, port=urlsplit(url).port),
        page.expect_event("load"),
    ):
        expect(page.locator("#store")).to_have_text("copy.db")


def test_a_frozen_server_is_not_called_live(url, visit):
    page = visit(url)
    page.clock.install()
    page.reload()
    expect(page.get_by_role("status")).to_have_text("Live")
    page.route("**/api/**", lambda route: None)  # The stream stays open, and no request is answered.
    with page.expect_request("**/session"):
        page.clock.run_for(3000)
    page.clock.run_for(5000)
    expect(page.get_by_role("status")).to_have_text("Offline")


def test_the_read_only_link_takes_nobodys_access_away(site, visit):
    owner, guest = visit(site), visit(site, token=READ_TOKEN)
    expect(button(guest, "Retry")).to_have_count(0)
    later = owner.context.new_page()
    later.goto(site)
    owner.reload()
    button(guest, "Leave read-only").click()
    for page in (owner, later, guest):
        expect(button(page, "Retry")).to_be_visible()


def test_a_link_that_is_wrong_is_explained_in_words(url, visit):
    page = visit(url)
    for place, words in [
        ("#/conversations/t?before=x", "“before=x” is not valid"),
        ("#/nowhere", "There is no such view."),
        ("#/conversations/t?namespace=a//b", "namespace"),
        ("#/?sort=nonsense&rows=x", "No swarm has run on this store"),
    ]:
        page.goto(url + place)
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("main")).not_to_contain_text("Input should")


def test_on_a_phone_no_figure_breaks_and_back_returns_to_the_same_row(swarm, visit):
    database_of(swarm.store).write(lambda tx: cycles.charge(tx, 1, 1_234_567_890, 0, 12_345.67))
    with served(swarm.store) as url:
        page = visit(url, token=READ_TOKEN)
        page.set_viewport_size({"width": 320, "height": 600})
        expect(page.locator(".stats")).to_contain_text("12,345.67")
        too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
        assert page.locator("html, .top, .top nav, .stat, td.figure").evaluate_all(too_wide) == []
        assert len({figure.bounding_box()["height"] for figure in page.locator(".stat dd").all()}) == 1

        link = region(page, "Latest cycles").get_by_role("link", name="cycle 1")
        link.scroll_into_view_if_needed()
        page.wait_for_function("() => history.state?.scrolled > 0")
        link.click()
        expect(page).to_have_title(re.compile("1 · "))
        assert page.evaluate("() => scrollY") == 0
        page.go_back()
        expect(link).to_be_in_viewport()
