import json

import numpy as np
import pytest

from moodwire.stream.monitor import alerts, detector, webhook
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.database import DAY, HOUR, MINUTE
from moodwire.stream.monitor.entry import place
from moodwire.stream.monitor.records import Example
from moodwire.stream.monitor.store import Store
from tests.support.monitor import NOON, add, complaints, scored, usual_posts


@pytest.fixture
def store(monitor_store):
    add(monitor_store, *usual_posts(NOON - 3 * HOUR, NOON))
    assert judge(monitor_store) == []
    return monitor_store


def judge(store, *posts, now=NOON + 30):
    add(store, *posts, now=now)
    return alerts.judge(store.db, ["topic", "webhook"], now)


def test_complaints_raise_one_alert_that_says_why(store):
    (alert,) = judge(store, *complaints(NOON))
    assert (alert.id, alert.observed) == ("zorbix/negative_share/2026-03-04T12:00:00Z", 1)
    assert alert.expected == pytest.approx(0.2, abs=0.03)
    assert {term.term for term in alert.terms} == {"checkout", "broken", "failed"}
    (waiting,) = alerts.unsent(store.db, "topic")
    assert [example.text[:18] for example in waiting.examples] == ["checkout is broken"] * 3


def test_a_long_incident_alerts_once_and_the_next_one_again(store):
    raised = []
    for start in range(NOON, NOON + 5 * HOUR, 10 * MINUTE):
        posts = usual_posts(start, start + 10 * MINUTE)
        if start < NOON + 2 * HOUR or start == NOON + 4 * HOUR:
            posts += complaints(start + 5)
        raised += judge(store, *posts, now=start + 10 * MINUTE)
    assert [alert.start.hour for alert in raised] == [12, 16]


def test_a_campaign_raises_volume_and_a_later_backlash_is_still_told(store):
    copies = [scored(label="negative", text="we all paste this very text") for _ in range(60)]
    (alert,) = judge(store, *copies)
    assert (alert.kind, alert.observed) == ("volume", 60)
    assert "Reposts and copies: 59" in alert.summary
    (alert,) = judge(store, *complaints(NOON + 300), now=NOON + 330)
    assert alert.kind == "negative_share"


def test_each_brand_has_its_own_baseline(store):
    always_sour = [
        scored(label="negative", at=at, brands=["quellon"])
        for at in range(NOON - HOUR, NOON + 30, 2)
    ]
    assert judge(store, *always_sour) == []


def test_a_brand_without_history_pages_nobody(monitor_store):
    assert judge(monitor_store, *complaints(NOON, 500)) == []


def test_a_rarely_named_brand_is_still_watched(monitor_store):
    rare = [scored(at=NOON - days * DAY - 5 * HOUR) for days in range(1, 6)]
    assert judge(monitor_store, *rare, *complaints(NOON, 3)) == []
    assert len(judge(monitor_store, *complaints(NOON + 1))) == 1


@pytest.mark.parametrize(
    "posts",
    [
        complaints(NOON - 2 * HOUR),
        complaints(NOON - 20 * MINUTE, source="file"),
        complaints(None, source="file"),
    ],
    ids=["old", "a recent file", "an undated file"],
)
def test_replays_page_nobody(store, posts):
    assert judge(store, *posts) == []


def test_live_posts_without_times_do_alert(store):
    assert len(judge(store, *complaints(None))) == 1


def test_a_restart_neither_loses_nor_repeats_an_alert(store):
    def restarted():
        store.close()
        store.db = Store(store.path, 30).db
        return store

    add(store, *complaints(NOON))
    (alert,) = judge(restarted(), now=NOON + 2 * HOUR)
    alerts.mark_sent(store.db, "topic", alert)
    assert judge(restarted(), *complaints(NOON + 1), now=NOON + 600) == []
    assert alerts.unsent(store.db, "topic") == []
    assert [waiting.id for waiting in alerts.unsent(store.db, "webhook")] == [alert.id]


def test_an_incident_during_a_long_absence_is_told_unless_the_store_is_new(store, tmp_path):
    new_store, later = Store(tmp_path / "new.sqlite", 30), NOON + 5 * HOUR
    backlog = [*usual_posts(NOON - HOUR, NOON + 60), *complaints(NOON + 60)]
    for each, raised in (store, 1), (new_store, 0):
        each.add(Batch([place(post, post.created_at.timestamp()) for post in backlog]), later)
        assert len(alerts.judge(each.db, [], later)) == raised
    new_store.close()


def test_a_deleted_example_is_not_sent(store):
    (alert,) = judge(store, *complaints(NOON))
    gone, *others = [example.id for example in alert.examples]
    add(store, deleted=[gone])
    assert [example.id for example in alerts.unsent(store.db, "webhook")[0].examples] == others


def test_a_post_cannot_page_a_slack_channel(store):
    (alert,) = judge(store, *complaints(NOON))
    alert.brand = "<!here> & co"
    alert.examples = [Example("1", "<!channel> @everyone <https://example.com|click> *now*")]
    message = webhook.message(alert)
    assert "<" not in json.dumps(message)
    assert "@everyone" not in json.dumps(message)
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}


def history(volume_of_hour, share_of_hour, days=14):
    """The quarters that judge 09:00, with a rhythm and no noise."""
    start, end = detector.history_period(9 * HOUR)
    hours = np.arange(start, end, 900) % DAY // HOUR
    volume = np.array([volume_of_hour(hour) for hour in hours], float)
    volume[: -96 * days - 4] = 0
    return np.column_stack([volume * [share_of_hour(hour) for hour in hours], volume, volume])


def last_minutes(negative, posts):
    recent = np.zeros((detector.RECENT_MINUTES, 3))
    recent[-10:] = negative, posts, posts
    return recent


@pytest.mark.parametrize("days", [1, 14])
def test_a_daily_rush_is_usual_at_its_own_hour_only(days):
    def rush_at(busy):
        volume, share = (
            (lambda h: 1500 if h == busy else 150),
            (lambda h: 0.6 if h == busy else 0.2),
        )
        usual = detector.learn(history(volume, share, days))
        recent = last_minutes(60, 100)
        return [
            weigh(recent, usual).strength >= 1
            for weigh in (detector.weigh_share, detector.weigh_volume)
        ]

    assert rush_at(9) == [False, False]
    assert rush_at(17) == [True, True]


def test_the_end_of_an_outage_is_no_surge():
    quarters = history(lambda _: 600, lambda _: 0.2)
    quarters[-3 * 96 :] = 0
    assert detector.weigh_volume(last_minutes(8, 40), detector.learn(quarters)).strength < 1


def test_a_jumpy_brand_needs_more_evidence():
    steady = history(lambda _: 600, lambda _: 0.2)
    jumpy = steady.copy()
    jumpy[:, detector.NEGATIVE] = np.random.default_rng(1).uniform(0, 240, len(steady))
    recent = last_minutes(16, 40)
    assert detector.weigh_share(recent, detector.learn(steady)).strength >= 1
    assert detector.weigh_share(recent, detector.learn(jumpy)).strength < 1
