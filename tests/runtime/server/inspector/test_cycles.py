"""The list of cycles, and one cycle's page."""

import re

from playwright.sync_api import expect

from brains.models.base import ModelError
from brains.testing import ScriptedModel
from tests.support.literal_model import literal
from tests.support.pages import button, region, run
from tests.support.serving import TOKEN, served
from tests.support.swarms import swarm_of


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
        run(swarm)
        with served(swarm.store) as url:
            expect(region(visit(url, "#/cycles/1"), "Steps")).to_contain_text("No replyWhole prompt")


def test_cycles_are_searched_filtered_and_paged(location, visit):
    async def think(cycle):
        await cycle.say("Посылка в пути." if cycle.message.text.endswith("17") else "Noted.")

    with swarm_of(location, {"Clerk": think, "Porter": think}) as swarm, served(swarm.store) as url:
        for to, count in (("Ops:Clerk", 44), ("Ops:Porter", 1)):
            for number in range(count):
                swarm.send(to, f"{'Hello. ' * 90 * (number == 17)}Parcel {number}")
            run(swarm)
        page = visit(url, "#/cycles")
        rows, search = region(page, "Cycles").locator("li"), page.get_by_role("searchbox")
        page.get_by_role("link", name="Older ›").last.click()
        expect(rows).to_have_count(5)
        expect(rows.first).to_be_in_viewport()
        page.get_by_role("link", name="‹ Newer").first.click()
        expect(rows.first).to_contain_text("cycle 45")
        search.fill("ПОСЫЛКА parcel")
        expect(rows.locator("mark")).to_have_text(["Parcel", "Посылка"])
        search.fill("#7")
        expect(region(page, "By number")).to_contain_text("Parcel 6")
        page.get_by_role("link", name="Clear filters").click()
        page.get_by_label("Role or brain").fill("ops:PORTER")
        page.keyboard.press("Enter")
        expect(rows).to_have_count(1)
        page.get_by_label("To", exact=True).fill("2020-01-01T00:00")
        expect(rows).to_have_count(0)
        page.get_by_role("link", name="Last hour").click()
        expect(rows).to_have_count(1)


def test_a_broken_link_is_explained_in_plain_words(site, visit):
    page = visit(site)
    for place, text in [
        ("#/cycles/abc", "“abc” is not a cycle’s number."),
        (f"#/cycles/{10**20}", f"There is no cycle {10**20}."),
        ("#/memories/..", "“..” is not a memory\u2019s id."),
        ("#/lineage/a%2Fb", "“a/b” is not a memory\u2019s id."),
        ("#/cycles?before=x", "“before=x” is not valid"),
        ("#/memories?valid_at=soon", "“valid_at=soon” is not valid"),
        ("#/memories/Ops:Scribe:Key?older=x", "is not valid"),
        ("#/memories/Ops:Scribe:Key?as_of=999999", "“999999”, which is no time or commit"),
        ("#/memories/Ops:Scribe:Key?as_of=banana", "“banana”, which is no time or commit"),
    ]:
        page.goto(site + place)
        expect(page.locator("main")).to_contain_text(text)
    page.get_by_role("link", name="Show it as it stands").click()
    expect(region(page, "Version")).to_contain_text("in the shed")


def test_a_cycle_that_is_retried_afresh_leads_to_the_new_one(site, visit):
    page = visit(site, "#/cycles/3")
    button(page, "Retry afresh").click()
    page.get_by_role("link", name="cycle 5").click()
    expect(region(page, "Conversation")).to_contain_text("No name")
    button(page, "Drop").click()
    expect(page.locator(".heading .badge")).to_have_text("dropped")


def test_a_cycle_shows_what_the_compactor_asked_dropped_and_learned(location, visit):
    def answer(request):
        if not request.schema:
            return "Noted."
        (fact,) = literal(request)["facts"]
        return {"facts": [fact, fact | {"quote": "I own a yacht", "fact": "Ana owns a yacht."}]}

    with swarm_of(location, {"A": {"compactor": "people"}}, model=ScriptedModel(answer)) as swarm:
        swarm.send("Ops:A", "Ana lives in Bath.")
        run(swarm)
        with served(swarm.store) as url:
            page = visit(url, "#/cycles/1")
            expect(region(page, "Desk")).to_contain_text("# Today is")
            expect(region(page, "Compactor")).to_contain_text(
                re.compile("asked.*Whole prompt.*Dropped “Ana owns a yacht.”.*learnedOps:A:Home:1", re.DOTALL)
            )
