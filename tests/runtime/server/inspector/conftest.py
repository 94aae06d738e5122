"""The inspector in headless Chromium. An error in the page, or a breach of its policy, fails the test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.serving import TOKEN, served

NO_SETTLING = """addEventListener("DOMContentLoaded", () =>
    document.documentElement.style.setProperty("--settling", "0ms"))"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The inspector's tests need chromium on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    faults = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def visit(url, place="", token=TOKEN, settling=False):
        """Only with `settling` does a button that has just appeared or moved make the test wait."""
        page = context.new_page()
        if not settling:
            page.add_init_script(NO_SETTLING)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note)
        if place:
            page.add_init_script(f"sessionStorage.setItem('brains token', '{token}')")
        page.goto(url + (place or f"#token={token}"))
        expect(page.locator(".view")).to_be_visible()
        return page

    with browser.new_context(locale="en-US") as context:
        yield visit
    assert faults == []


@pytest.fixture
def site(swarm):
    with served(swarm.store, swarm) as url:
        yield url
