"""Round the whole loop on a running system, with the shipped model and a browser."""

import itertools
import json
import re
import time

from playwright.sync_api import expect, sync_playwright

from moodwire.posts.record import LABELS
from tests.support.fake_x import FakeX, tweet
from tests.support.kafka import free_port
from tests.support.monitor import CHROMIUM_FLAGS
from tests.support.slang import label_of, talk
from tests.support.worker import moodwire_process

LABELS_GIVEN = 120
DRIFT = 'moodwire_drift_score{lang="en",signal="unfamiliar_words"}'


def until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.2)
    return result


def label_in_the_browser(chromium_path, url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path, args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        page.get_by_role("link", name="Review Drift").click()
        expect(page.locator("#drift")).to_contain_text(
            re.compile("Drifting.*glorped"), timeout=120_000
        )
        for _ in range(LABELS_GIVEN):
            text = page.locator("#card blockquote").text_content()
            page.keyboard.press(str(1 + LABELS.index(label_of(text))))
        expect(page.locator("#standing dd").first).to_have_text(f"{LABELS_GIVEN}", timeout=120_000)


def test_new_slang_is_noticed_labelled_learnt_and_served(cli, chromium_path, tmp_path, monkeypatch):
    out, port, numbers = tmp_path / "out.jsonl", free_port(), itertools.count(1)
    options = "--brand", "zorbix", "--out", out, "--console-port", port

    def metric(series):
        found = re.search(rf"^{re.escape(series)} (\S+)", system.get("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else float("nan")

    def results():
        return out.read_bytes().split(b"\n")[:-1] if out.exists() else []

    def accuracy_on(posts):
        """Stream them, and mark what the worker says."""
        lines, before = [tweet(next(numbers), text) for text, _ in posts], len(results())
        x.send(*lines)
        until(lambda: len(results()) == before + len(lines))
        said = map(json.loads, results()[before:])
        return sum(post["label"] == label_of(post["text"]) for post in said) / len(lines)

    def accuracy_estimate():
        return json.loads(cli("labels", "status", "--json").stdout)["accuracy"]["share"]

    with FakeX() as x:
        for name, value in x.env.items():
            monkeypatch.setenv(name, value)
        with moodwire_process("run", "x", *options) as system:
            until(lambda: metric('moodwire_source_connected{source="x"}') == 1)
            plain_before = accuracy_on(talk(150, seed=1))
            until(lambda: metric(DRIFT) < 0.5)

            slang_before = accuracy_on(talk(1200, seed=2, slang=True))
            until(lambda: metric(DRIFT) >= 1)

            label_in_the_browser(chromium_path, f"http://127.0.0.1:{port}")
            estimate_before = accuracy_estimate()
            retrained = cli("retrain", "--use-x-posts")
            assert retrained.returncode == 0, retrained.stderr
            version = retrained.stdout.split()[-1]
            until(lambda: metric(f'moodwire_model_info{{version="{version}"}}') == 1)

            slang_after = accuracy_on(talk(300, seed=3, slang=True))
            assert slang_after > max(0.8, slang_before + 0.15)
            assert accuracy_estimate() > estimate_before
            assert accuracy_on(talk(150, seed=4)) > plain_before - 0.1
            until(lambda: metric(DRIFT) < 0.5)
