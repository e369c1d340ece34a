"""The console in headless Chromium."""

import asyncio
import re
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from moodwire.posts.secret import Secret
from moodwire.stream.monitor import alerts
from moodwire.stream.monitor.console.server import build_console
from moodwire.stream.monitor.database import HOUR
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.consensus import read_consensus
from moodwire.stream.serving import serve
from moodwire.stream.settings.monitor import MonitorSettings
from tests.support.monitor import (
    CHROMIUM_FLAGS,
    NOON,
    add,
    complaints,
    scored,
    until,
    usual_posts,
    vote,
)
from tests.support.slang import scored_talk
from tests.support.worker import SAMPLE_MODEL

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=45_000)

HOSTILE = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> &amp; <b>bold</b>'


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(chromium_path):
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium_path, args=CHROMIUM_FLAGS)


@pytest.fixture
def console(browser, monitor_store):
    @asynccontextmanager
    async def opened(address="", connected=None, token=None, **options):
        settings = MonitorSettings(console_token=token and Secret(token))
        app = build_console(
            settings,
            monitor_store.path,
            lambda: connected or {},
            lambda: NOON + 30,
            lambda: SAMPLE_MODEL,
        )
        async with AsyncExitStack() as server:
            url = await server.enter_async_context(serve(app, "console", "127.0.0.1", 0, 0))
            page = await browser.new_page(timezone_id="UTC", **options)
            errors, requests = [], []
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: requests.append(request.url))
            page.stop_server = server.aclose
            await page.goto(f"{url}/{address}")
            yield page
            await page.close()
        assert errors == []
        assert all(request.startswith(url) for request in requests)

    return opened


@pytest.fixture
def incident(monitor_store):
    usual = usual_posts(NOON - 2 * HOUR, NOON)
    rival = usual_posts(NOON - 2 * HOUR, NOON, a_minute=10, brands=["quellon"])
    add(monitor_store, *usual, *rival, *complaints(NOON))
    alerts.judge(monitor_store.db, [], NOON + 30)


async def test_an_empty_console_explains_itself_and_fills_live(console, monitor_store):
    async with console() as page:
        await expect(page.get_by_text("Waiting for the first post")).to_be_visible()
        add(monitor_store, scored(brands=[]))
        await expect(page.get_by_text("No post has named a brand yet")).to_be_visible()
        add(monitor_store, scored(1, text="what a kettle"), scored(2))
        await expect(page.get_by_text("what a kettle")).to_be_visible()
        add(monitor_store, deleted=["1"])
        await expect(page.get_by_text("what a kettle")).to_be_hidden()


async def test_html_in_a_post_or_a_name_stays_text(console, monitor_store):
    fields = {"text": HOSTILE, "brands": [HOSTILE], "source": HOSTILE, "lang": HOSTILE}
    add(monitor_store, scored("javascript:window.ran=1", **fields))
    async with console() as page:
        await expect(page.locator(".post p")).to_have_text(HOSTILE)
        await expect(page.locator("#brand-name")).to_have_text(HOSTILE)
        assert await page.locator("main img, main script, .post a, #sources img").count() == 0
        assert await page.evaluate("window.ran") is None


async def test_an_alert_leads_to_its_posts_and_terms(console, incident):
    async with console() as page:
        await expect(page.locator("#brand-name")).to_have_text("zorbix")
        await page.get_by_role("button", name="negative posts are up").click()
        await expect(page.locator(".post")).to_have_count(40)
        await page.locator("#terms").get_by_role("button", name="checkout").click()
        await expect(page.get_by_role("searchbox")).to_have_value("checkout")
        await expect(page.locator("#download")).to_have_attribute("href", re.compile("checkout"))
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download CSV").click()
        rows = await asyncio.to_thread(Path(await (await download.value).path()).read_text)
        assert rows.count("checkout is broken") == 40


async def test_the_keyboard_reaches_the_posts_behind_a_point(console, incident, monitor_store):
    async with console("#range=1h") as page:
        card = page.locator("#brands").get_by_role("button", name="quellon")
        await card.press("Enter")
        await expect(page.locator("#brand-name")).to_have_text("quellon")
        add(monitor_store, scored(brands=["quellon"]))
        await expect(card).to_contain_text("591 posts")
        await expect(card).to_be_focused()
        for key in ("Tab", "ArrowLeft", "ArrowLeft", "Enter"):
            await page.keyboard.press(key)
        await expect(page.get_by_role("slider")).to_have_attribute(
            "aria-valuetext", re.compile(r"11:58 – 11:59, Net sentiment \+20")
        )
        await expect(page.locator(".post")).to_have_count(10)
        await page.keyboard.type("/nothing")
        await expect(page.get_by_text("No post here holds all of these words")).to_be_visible()
        await page.keyboard.press("Escape")
        await expect(page.locator(".post")).to_have_count(50)
        await page.get_by_role("button", name="Older posts").press("Enter")
        await expect(page.locator(".post")).to_have_count(100)


async def test_outages_and_model_changes_are_marked(console, monitor_store):
    add(
        monitor_store, *usual_posts(NOON - HOUR, NOON - 2400), *usual_posts(NOON - 1800, NOON - 600)
    )
    add(monitor_store, *usual_posts(NOON - 600, NOON, model="m2"))
    async with console() as page:
        await expect(page.locator("#chart svg")).to_contain_text("No posts from x")
        await expect(page.locator("#chart svg")).to_contain_text("New model")


async def test_a_stopped_source_or_monitor_is_not_shown_as_a_steady_mood(console, monitor_store):
    add(monitor_store, *(scored(at=NOON - 60) for _ in range(5)))
    connected = {"x": True}
    async with console(connected=connected) as page:
        await expect(page.locator("#sources")).to_have_text("x live · last post 1 min ago")
        connected["x"] = False
        notice = page.get_by_role("status")
        await expect(notice).to_contain_text(re.compile("x is down; its last post was at .*11:59"))
        await expect(notice).to_contain_text("These figures are not live")
        await page.stop_server()
        await expect(notice).to_contain_text("The monitor does not answer")


async def test_a_phone_with_the_token_needs_no_sideways_scrolling(console, incident, monitor_store):
    add(monitor_store, scored(text="w" * 500, brands=["zorbix", "a very long brand name " * 4]))
    login = {"username": "", "password": "sesame"}
    phone = {"width": 360, "height": 740}
    async with console(token="sesame", http_credentials=login, viewport=phone) as page:
        await expect(page.locator(".post")).to_have_count(50)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360


def labels_in(store):
    return {post.id: post.label for post in read_consensus(store.path.parent)}


async def test_one_key_labels_a_post_and_one_undoes_it(console, monitor_store):
    add(monitor_store, *scored_talk(100))
    async with console("review") as page:
        card, ids = page.locator("#card blockquote"), []
        for key in "13s2":
            ids.append(await card.get_attribute("data-id"))
            await page.keyboard.press(key)
        expected = {ids[0]: "negative", ids[1]: "positive", ids[3]: "neutral"}
        await until(lambda: labels_in(monitor_store) == expected)
        await page.keyboard.type("zzz")
        await expect(card).to_have_attribute("data-id", ids[1])
        await until(lambda: labels_in(monitor_store) == {ids[0]: "negative"})
        await page.stop_server()
        await page.keyboard.press("1")
        await expect(page.get_by_role("status")).to_contain_text("That was not saved")
        await expect(card).to_have_attribute("data-id", ids[1])


async def test_a_tie_comes_back_to_a_phone_as_text(console, monitor_store):
    add(monitor_store, post := scored(1, text=HOSTILE + "w" * 300, brands=[HOSTILE]))
    vote(monitor_store, post, "negative", "<img src=x>")
    vote(monitor_store, post, "neutral", "ben")
    async with console("review", viewport={"width": 360, "height": 740}) as page:
        await expect(page.locator("#card")).to_contain_text(f"look again{HOSTILE}")
        await expect(page.locator("#standing")).to_contain_text("<img src=x> 1")
        assert await page.locator("main img, main script").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360
        await page.get_by_label("Labelling as").fill("Ben")
        async with page.expect_response(re.compile("queue.*labeller=Ben")):
            await page.keyboard.press("Enter")
        await page.get_by_role("button", name="Negative").click()
        await expect(page.get_by_text("Nothing is left to label")).to_be_visible()
        assert [v.label for v in cases.latest(monitor_store.db)[0].votes] == ["negative"] * 2


async def test_a_post_is_corrected_where_it_stands_and_the_figures_follow(console, monitor_store):
    add(monitor_store, scored(1, "positive"))
    async with console() as page:
        button = page.get_by_role("button", name="Label as negative")
        await button.click()
        await expect(page.locator(".post b")).to_have_text("Negative ✓")
        await expect(page.locator("#brands")).to_contain_text("100% negative")
        await button.click()
        await expect(page.locator(".post b")).to_have_text("Positive +80")
        await expect(page.locator("#brands")).to_contain_text(" 0% negative")
