import asyncio
import json
import logging
import sqlite3

import aiohttp
import pytest
from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import DeadLetter, Deletion, encode
from moodwire.posts.secret import Secret
from moodwire.stream.monitor import service
from moodwire.stream.monitor.database import HOUR, reading, store_path
from moodwire.stream.monitor.service import Monitor
from moodwire.stream.monitor.store import Store
from moodwire.stream.publisher import Publisher
from moodwire.stream.serving import serve
from moodwire.stream.settings.monitor import MonitorSettings
from tests.support.kafka import consume
from tests.support.monitor import (
    NOON,
    complaints,
    running_monitor,
    scored,
    stored_posts,
    until,
    usual_posts,
)


@pytest.fixture
async def publisher(embedded_cluster):
    async with Publisher(embedded_cluster) as publisher:
        yield publisher


@pytest.fixture
async def slack():
    """A stand-in for an incoming webhook, which answers with each of `statuses`, then with 200."""

    async def take(request):
        status = stand_in.statuses.pop(0) if stand_in.statuses else 200
        if status == 200:
            stand_in.messages.append(await request.json())
        return web.Response(text="ok", status=status)

    class StandIn:
        def __init__(self):
            self.statuses, self.messages = [], []

    stand_in, app = StandIn(), web.Application()
    app.router.add_post("/services/hush-hush", take)
    async with serve(app, "slack", "127.0.0.1", 0, 0) as url:
        stand_in.url = Secret(f"{url}/services/hush-hush")
        yield stand_in


async def send(publisher, posts):
    await publisher.publish(publisher.topics.scored, [(p.id.encode(), encode(p)) for p in posts])


async def read(publisher, topic):
    messages = await asyncio.to_thread(consume, publisher.cluster.settings.broker, topic)
    return [json.loads(message.value()) for message in messages]


async def test_every_topic_is_stored_and_bad_records_stop_nothing(publisher, tmp_path):
    topics = publisher.topics
    async with running_monitor(publisher, tmp_path) as monitor:
        await publisher.publish(topics.scored, [(b"a", b"\xff\xfe"), (b"b", b"[]")])
        await send(publisher, [scored(1), scored(1), scored(2, "negative"), scored(3, format=2)])
        await publisher.settled()
        await publisher.publish(topics.deleted, [(b"2", encode(Deletion("2")))])
        letter = DeadLetter("no text", topics.raw, 0, 0, b"{}")
        await publisher.publish(topics.dead, [(b"c", encode(letter))])
        await publisher.settled()
        with reading(store_path(tmp_path)) as db:
            assert [post.id for post in stored_posts(db)] == ["1"]
        assert monitor.health() is None
    assert monitor.metric("monitor_records_total", outcome="dead") == 4
    assert monitor.metric("brand_posts_total", brand="zorbix", label="positive") == 1
    assert monitor.metric("brand_posts_total", brand="zorbix", label="neutral") == 0
    assert monitor.metric("brand_net_sentiment", brand="zorbix") == 1
    last = (await read(publisher, topics.windows))[-1]
    assert (last["start"], last["volume"], last["format"]) == ("2026-03-04T12:00:00Z", 1, 1)


async def test_an_alert_outlasts_a_broken_webhook_and_a_restart(publisher, tmp_path, slack, caplog):
    caplog.set_level(logging.DEBUG)
    slack.statuses = [500] * 100
    async with running_monitor(publisher, tmp_path, webhook_url=slack.url) as monitor:
        await send(publisher, usual_posts(NOON - HOUR, NOON) + complaints(NOON))
        await until(lambda: monitor.metric("webhook_deliveries_total", outcome="failed"))
    slack.statuses = [429]
    # Nothing was committed on this broker, so each start reads every post again.
    for _ in range(2):
        async with running_monitor(publisher, tmp_path, webhook_url=slack.url) as monitor:
            await until(lambda: monitor.metric("monitor_records_total", outcome="repeated"))
            await until(lambda: slack.messages)
    (message,) = slack.messages
    assert message["text"].startswith("Negative posts are up for zorbix")
    (alert,) = await read(publisher, publisher.topics.alerts)
    assert "checkout is broken" in alert["examples"][0]["text"]
    assert "HTTP 500" in caplog.text
    assert "hush-hush" not in caplog.text


async def test_a_refused_alert_is_tried_again_and_none_is_sent_twice(publisher, tmp_path, slack):
    slack.statuses, brands = [400], ["zorbix", "quellon"]
    await send(publisher, usual_posts(NOON - HOUR, NOON, brands=brands))
    await send(publisher, complaints(NOON, brands=brands))
    async with running_monitor(publisher, tmp_path, webhook_url=slack.url):
        await until(lambda: len(slack.messages) == 2)
    headlines = [message["text"].partition(":")[0] for message in slack.messages]
    assert sorted(headline.split()[-1] for headline in headlines) == ["quellon", "zorbix"]


async def test_offsets_move_only_after_storing(kafka_cluster, tmp_path, monkeypatch):
    def disk_full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    async with Publisher(kafka_cluster) as publisher:
        await send(publisher, [scored(n) for n in range(200)])
        with monkeypatch.context() as patch:
            patch.setattr(Store, "add", disk_full)
            failing = Monitor(MonitorSettings(console_port=0), tmp_path, CollectorRegistry())
            with pytest.raises(MoodwireError, match="disk is full"):
                await failing.run(publisher, asyncio.Event())
        async with running_monitor(publisher, tmp_path) as monitor:
            await until(lambda: monitor.metric("monitor_records_total", outcome="stored") == 200)
        await send(publisher, [scored(n) for n in range(200, 220)])
        async with running_monitor(publisher, tmp_path) as monitor:
            await until(lambda: monitor.metric("monitor_records_total", outcome="stored") == 20)
        assert monitor.metric("monitor_records_total", outcome="repeated") == 0


async def test_a_monitor_outside_its_group_is_not_healthy(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr(service, "_STALL_SECONDS", 1)
    monkeypatch.setattr(service, "_ROUND_SECONDS", 0.05)
    outside = property(lambda _: False, lambda *_: None)
    monkeypatch.setattr(service.Reader, "joined", outside, raising=False)
    async with running_monitor(publisher, tmp_path) as monitor:
        assert "no progress" in await until(monitor.health)


async def test_the_console_hears_from_an_ingestor_in_the_same_process(publisher, tmp_path):
    registry = CollectorRegistry()
    Gauge("moodwire_source_connected", "", ["source"], registry=registry).labels("x-search").set(0)
    async with running_monitor(publisher, tmp_path, registry=registry) as monitor:
        await send(publisher, [scored()])
        await publisher.settled()
        async with aiohttp.request("GET", f"{monitor.url}/api/board") as response:
            board = await response.json()
    assert board["sources"] == [{"name": "x", "state": "down", "last_post": NOON}]


@pytest.mark.parametrize("url", ["http://chat.invalid/hush-hush", "ftp://hush-hush", "https://"])
def test_a_wrong_webhook_url_is_refused_without_being_shown(tmp_path, url):
    with pytest.raises(MoodwireError, match="MOODWIRE_WEBHOOK_URL") as refusal:
        Monitor(MonitorSettings(webhook_url=Secret(url)), tmp_path, CollectorRegistry())
    assert "hush-hush" not in str(refusal.value)


def test_the_commands_say_what_they_lack(cli):
    assert "no store at" in cli("console").stderr
    assert "--broker" in cli("monitor", "--metrics-port", 0).stderr
