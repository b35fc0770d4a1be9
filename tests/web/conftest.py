"""A real browser: the system's Chromium, driven by Playwright."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import missing


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an asyncio loop running in this thread, so it must end with the module."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab with no cookies. A script error or a breach of a content policy fails the test."""
    problems = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        yield tab
    assert not problems
