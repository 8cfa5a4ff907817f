import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.release.report.world import FERRY, MARKUP, Page
from tests.support import unavailable
from tests.synthetic import put_questions, question

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or unavailable("`chromium` is not on PATH")
    # Chromium cannot use its sandbox as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=FLAGS, chromium_sandbox=not is_root
        )
        tab = browser.new_page()
        tab.set_default_timeout(120_000)
        yield tab


@pytest.fixture(scope="module")
def file(world, tmp_path_factory):
    return Page(world, tmp_path_factory.mktemp("page")).file


@pytest.fixture
def visit(tab):
    """Opens a file. The page must log nothing and ask for nothing else."""
    events = []
    listeners = {
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error),
        "request": lambda request: request.is_navigation_request() or events.append(request.url),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)
    yield lambda file: tab.goto(file.as_uri())
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert events == []


def test_a_question_is_found_and_opens_with_its_curve_and_articles(tab, visit, file):
    visit(file)
    expect(tab.locator("details")).to_have_count(5)
    tab.fill("#search", "moored ALVIK")
    expect(tab.locator(".asked")).to_have_text([FERRY])
    tab.click("summary")
    expect(tab.locator(".news small")).to_have_text(
        [f"2020-01-0{day} · gazette.example" for day in ("2", "3", "5 (claimed date)")]
    )
    curve = tab.locator("details path").bounding_box()
    assert curve["width"] > 200
    assert curve["height"] == pytest.approx(0.4 * 160, abs=10)
    tab.fill("#search", "")
    tab.select_option("#status", "open")
    expect(tab.locator("#found")).to_contain_text("1 of 5")


def test_planted_markup_stays_text_and_a_phone_needs_no_sideways_scroll(tab, visit, file):
    tab.set_viewport_size({"width": 360, "height": 740})
    visit(file)
    tab.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    expect(tab.locator(".opened")).to_have_count(5)
    for place in (".asked", ".news a", ".opened .legend li", "#table4 td", "#table6 td"):
        assert any(MARKUP in text for text in tab.locator(place).all_text_contents()), place
    assert tab.evaluate("window.planted") is None
    assert tab.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 3
    links = tab.evaluate("[...document.querySelectorAll('#list a')].map((a) => a.protocol)")
    assert links == ["https:"] * 4
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_policy_stops_any_other_script(tab, file, tmp_path):
    tampered = tmp_path / "tampered.html"
    tampered.write_bytes(file.read_bytes().replace(b"<main>", b"<script>planted = 1</script>"))
    tab.goto(tampered.as_uri())
    assert tab.evaluate("[window.planted, document.querySelectorAll('details').length]") == [
        None,
        5,
    ]


def test_an_empty_store_and_a_long_list(tab, visit, store, tmp_path):
    visit(Page(store, tmp_path).file)
    expect(tab.locator("#found")).to_contain_text("0 of 0")
    put_questions(store, [question(f"q{number}", opened_at=None) for number in range(25)])
    visit(Page(store, tmp_path).file)
    expect(tab.locator("details")).to_have_count(20)
    tab.click("#more")
    expect(tab.locator("details")).to_have_count(25)
    expect(tab.locator("#more")).to_be_hidden()
