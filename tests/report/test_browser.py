"""The report in a real Chromium, opened from the disk."""

import shutil

import pytest

from tests.report.stores import HTML, MIDDLE, write_store
from tests.tubes import toys
from vqa_pipe.pipeline.store.part import Source
from vqa_pipe.reporting.stage import report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def page(browser):
    """A test fails if its page logs anything, as a missing file does, opens a dialog, or uses the network."""
    page, faults = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request))
    yield page
    page.close()
    assert not faults


def test_search_open_a_video_and_click_an_event(job, page):
    page.goto(job.report.path.as_uri())
    expect(page.locator("#count")).to_have_text("1 to 20 of 32")
    page.fill("#search", "ONERROR video kettle")
    expect(page.locator("#rows .name")).to_have_text([job.named])
    expect(page.locator("#rows .chip").last).to_have_text("cup")
    assert page.locator("#rows .chip", has_text=f"lamp {HTML}").count() == 1

    page.click("#rows a")
    expect(page.locator("h1")).to_have_text(job.named)
    shown = page.locator(".moment:visible")
    expect(shown.locator("tbody tr")).to_have_text(["cup 0.90 80%", f"lamp {HTML} 0.60 20%"])
    page.locator(".event").nth(1).click()
    expect(page.locator("#chosen")).to_have_text("Event 1 2.00 s to 4.00 s · kettle")
    expect(shown.locator(".box.focus")).to_have_text("kettle")
    expect(shown.locator("img")).to_have_js_property("naturalHeight", 432)

    picture = shown.locator("img").bounding_box()
    for selector, corners in {".box.focus": MIDDLE, ".area": [0.25, 0.25, 0.75, 0.75]}.items():
        box = shown.locator(selector).bounding_box()
        sides = [("x", "width"), ("y", "height")]
        found = [
            (box[at] + far * box[size] - picture[at]) / picture[size] for far in (0, 1) for at, size in sides
        ]
        assert found == pytest.approx(corners, abs=0.005)

    page.keyboard.press("ArrowRight")
    expect(shown.locator("th").first).to_have_text("At 3.00 s")
    page.uncheck("#boxes")
    expect(shown.locator(".box.focus")).to_be_hidden()
    page.go_back()
    expect(page.locator("#rows .name")).to_have_text([job.named])


def test_the_list_turns_sorts_and_shows_failures(job, page):
    page.goto(job.report.path.as_uri())
    page.click("#later")
    expect(page.locator("#count")).to_have_text("21 to 32 of 32")
    page.click("[data-sort=place]")
    expect(page.locator("#rows .name").first).to_have_text("broken")
    page.click("#failures >> text=not a video")
    expect(page.locator("#rows tr")).to_have_text([f"brokenFailed not a video: it holds {HTML}"])
    page.fill("#search", "no such thing")
    expect(page.locator("#count")).to_have_text("No videos found")


def test_an_answer_leads_to_the_event_that_was_attended_to(job, page):
    page.goto(job.report.path.as_uri())
    page.click("nav >> text=Run")
    expect(page.locator(".curve circle")).to_have_count(4)
    expect(page.locator("#scores tbody th")).to_have_text(["All", f"first {HTML}", "last"])
    answer = page.locator(".answer", has_text=job.named).filter(has_text="what comes first?")
    expect(answer.locator("h3")).to_have_text(f"what comes first? {HTML}")
    event = answer.locator(".note").first.inner_text().partition(",")[0]
    answer.locator(".stage").click()
    expect(page.locator("#chosen")).to_contain_text(event)
    expect(page.locator("#questions")).to_contain_text(f"what comes first? {HTML}")
    assert not page.locator("img[onerror]").count()


def test_pages_without_pictures_events_or_length(tmp_path, page):
    store = write_store(tmp_path / "store", [Source("gone", "1", duration=3), Source("still", "2")])
    for path in report(store, tmp_path / "report").pages.values():
        page.goto(path.as_uri())
        expect(page.locator(".moment:visible .blank .box")).to_have_count(2)
    page.goto(report(toys.write_store(tmp_path / "empty", {}), tmp_path / "report").path.as_uri())
    expect(page.locator("#count")).to_have_text("No videos found")
