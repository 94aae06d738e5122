"""Writing memories: no draft is lost, and the page claims only what has happened."""

import re

from playwright.sync_api import expect

from tests.support.pages import button, region

PLAN = "Ops:Shared:Plan"


def text_field(page):
    return page.get_by_role("textbox", name="Text")


def test_a_new_memory_outlasts_a_taken_id_and_a_reload(url, store, visit):
    store.within("alice").create(PLAN, "Taken.")
    page = visit(url, "#/memories?namespace=alice")
    page.get_by_role("link", name="Add memory").click()
    page.get_by_label("Id", exact=True).fill(PLAN)
    text_field(page).fill("Alice lives in Leeds.")
    page.get_by_label("True from").fill("2021-03-01")
    page.get_by_label("True until").fill("2020-03-01")
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_have_text("“True until” must be later than “True from”.")
    page.get_by_label("True until").fill("")
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("That id is taken")
    page.reload()
    page.get_by_label("Id", exact=True).fill("Ops:Shared:Home")
    button(page, "Add").click()
    expect(region(page, "Version")).to_contain_text("true from Mar 1, 2021")
    made = store.within("alice").get("Ops:Shared:Home")
    assert (made.text, made.namespace) == ("Alice lives in Leeds.", "alice")
    page.get_by_role("link", name="Add memory").click()
    expect(text_field(page)).to_have_value("")


def test_a_draft_outlasts_a_failed_save_and_a_look_at_its_rival_and_keeps_its_links(url, store, visit):
    store.mention(PLAN, "See \x04Ops:Shared:Map\x04.")
    page = visit(url, f"#/memories/{PLAN}")
    version = region(page, "Version")
    button(page, "Pin").click()
    expect(version).to_contain_text("salient")
    page.get_by_role("link", name="Edit").click()
    expect(text_field(page)).to_be_focused()
    text_field(page).fill("Now: See Ops:Shared:Map.")

    def overtake(route):
        store.update(PLAN, "Theirs.", author="Rival")
        route.continue_()

    page.route("**/save", overtake, times=1)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(version).to_contain_text("Rival has written version 2")
    page.get_by_role("link", name="Version 2", exact=True).click()
    expect(version.locator(".text")).to_have_text("Theirs.")
    page.reload()
    button(page, "Save anyway").click()
    expect(version.locator(".text")).to_have_text("Now: See Ops:Shared:Map.")
    expect(text_field(page)).to_have_count(0)
    assert store.get(PLAN).text == "Now: See \x04Ops:Shared:Map\x04."


def test_a_memory_that_is_written_before_every_request_can_be_corrected(url, store, visit):
    store.create(PLAN, "Tick.")
    page = visit(url, f"#/memories/{PLAN}?edit=1")
    text_field(page).fill("Corrected.")
    page.get_by_label("The old text").select_option("was never true")

    def tick(route):
        store.modify(PLAN, lambda text: text + ".")
        route.continue_()

    page.route(re.compile("/(save|restore)$"), tick)
    store.update(PLAN, "Tock.")
    button(page, "Save anyway").click()
    expect(page.get_by_role("alert")).to_have_text("Saved as version 4.")
    expect(region(page, "History").locator("li", has_text="Version 3")).to_contain_text("never true")
    button(page, "Restore").last.click()
    expect(page.get_by_role("alert")).to_have_text("Restored, as version 6.")
    assert [each.text for each in store.history(PLAN)[3:]] == ["Corrected.", "Corrected..", "Tick."]


def test_what_writes_no_version_says_so_and_line_ends_are_kept(url, store, visit):
    text = "Ключ лежит здесь.\r\n" + "word " * 500 + "\nEnd one.\r\n"
    store.create(PLAN, text)
    store.update(PLAN, text.replace("лежит", "лежал").replace("one", "two"))
    store.update(PLAN, text)
    page = visit(url, f"#/memories/{PLAN}?edit=3")
    told, second = page.get_by_role("alert"), region(page, "History").locator("li", has_text="Version 2")
    expect(second.locator("del, ins")).to_have_text(["лежит", "лежал", "one", "two"])
    button(page, "Save").click()
    expect(told).to_have_text("Nothing has changed, so it is still version 3.")
    expect(text_field(page)).to_have_count(0)
    button(page, "Restore").last.click()
    expect(told).to_have_text("Nothing to restore: version 3 already says the same.")
    page.get_by_role("link", name="Edit").click()
    text_field(page).fill("")
    page.keyboard.press("Control+Enter")
    text_field(page).fill("One.\nTwo.")
    page.keyboard.press("Control+Enter")
    expect(told).to_have_text("Saved as version 4.")
    assert store.get(PLAN).text == "One.\r\nTwo."


def test_forget_does_not_undo_itself_and_an_erased_memory_offers_nothing(url, store, visit):
    store.create(PLAN, "Meet at the harbour.")
    page = visit(url, f"#/memories/{PLAN}")
    place = button(page, "Forget").bounding_box()
    button(page, "Forget").click()
    expect(button(page, "Unforget")).to_be_enabled()
    page.keyboard.press("Enter")
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    button(page, "Unforget").click()
    expect(button(page, "Forget")).to_be_visible()
    assert [event.kind for event in store.events(PLAN)] == ["forget", "unforget"]
    store.erase(PLAN)
    expect(region(page, "Version")).to_contain_text("This memory was erased")
    expect(region(page, "Version").get_by_role("button")).to_have_count(0)
