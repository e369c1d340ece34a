import numpy as np
import pytest

from moodwire.stream.monitor import coverage, windows
from moodwire.stream.monitor.counts import Counts
from moodwire.stream.monitor.database import DAY, HOUR, MINUTE
from moodwire.stream.monitor.records import utc
from tests.support.monitor import NOON, add, scored, usual_posts


def sent(store):
    found = windows.unsent(store.db)
    windows.mark_sent(store.db, found)
    return {(window.brand, window.start.timestamp()): window for window in found}


def outages(store):
    sources = coverage.sources(store.db, {}, NOON)
    return list(coverage.outages(store.db, sources, MINUTE, NOON - DAY, NOON))


def test_a_window_follows_the_stated_formulas(monitor_store):
    add(
        monitor_store,
        *(scored(label="positive", author_id="ann") for _ in range(3)),
        scored(brands={"zorbix": "negative", "quellon": "positive"}, author_id="bob"),
        scored(label=None),
        scored(repost=True, author_id="eve"),
    )
    window = sent(monitor_store)["zorbix", NOON]
    assert (window.end, window.volume, window.reposts) == (utc(NOON + 60), 6, 1)
    assert (window.net_sentiment, window.share_of_voice, window.unique_authors) == (0.5, 5 / 6, 2)
    assert window.net_sentiment_low == pytest.approx(1 / 3 - 1.96 * (8 / 9 / 6) ** 0.5)
    assert window.net_sentiment_high == 1
    assert windows.key_of(window) == b"zorbix/2026-03-04T12:00:00Z"
    assert sent(monitor_store) == {}


@pytest.mark.parametrize("posts", [3, 20, 500])
def test_the_interval_covers_the_true_sentiment(posts):
    draws = np.random.default_rng(1).multinomial(posts, [0.2, 0.3, 0.5], 2000)
    intervals = [Counts(*draw).interval for draw in draws.tolist()]
    assert np.mean([low <= 0.3 <= high for low, high in intervals]) > 0.935


def test_a_late_post_corrects_its_own_window_for_every_brand(monitor_store):
    add(monitor_store, scored())
    sent(monitor_store)
    add(monitor_store, scored(brands=["quellon"], at=NOON + 59), now=NOON + DAY)
    shares = {key: window.share_of_voice for key, window in sent(monitor_store).items()}
    assert shares == {("zorbix", NOON): 0.5, ("quellon", NOON): 0.5}


def test_a_delete_empties_the_window_but_retention_does_not(monitor_store):
    add(monitor_store, scored(1), scored(2, at=NOON - HOUR))
    sent(monitor_store)
    add(monitor_store, deleted=["1"])
    monitor_store.expire(NOON + 31 * DAY)
    (window,) = sent(monitor_store).values()
    assert (window.start, window.volume, window.net_sentiment) == (utc(NOON), 0, None)


def test_a_gap_is_an_outage_until_it_is_filled(monitor_store):
    add(monitor_store, *usual_posts(NOON - 2 * HOUR, NOON - HOUR), *usual_posts(NOON - 600, NOON))
    assert outages(monitor_store) == [coverage.Outage("x", NOON - HOUR - 12, NOON - 600)]
    add(monitor_store, *usual_posts(NOON - HOUR, NOON - 600, brands=[]))
    assert outages(monitor_store) == []


def test_a_quiet_source_is_not_taken_for_a_broken_one(monitor_store):
    add(monitor_store, *(scored(at=NOON - 20 * MINUTE * n) for n in range(1, 20)))
    assert outages(monitor_store) == []
    assert coverage.sources(monitor_store.db, {}, NOON)[0].state == "live"
    assert coverage.sources(monitor_store.db, {}, NOON + DAY)[0].state == "silent"
    assert coverage.sources(monitor_store.db, {"x": False}, NOON)[0].state == "down"


def test_old_files_and_sources_long_turned_off_raise_no_warning(monitor_store):
    add(monitor_store, scored(at=NOON - 5 * DAY, source="mastodon"), now=NOON - 5 * DAY)
    add(
        monitor_store, scored(), *(scored(at=NOON - 900 * DAY, source=f"app {n}") for n in range(9))
    )
    states = {source.name: source.state for source in coverage.sources(monitor_store.db, {}, NOON)}
    assert states == {"x": "live", "file": "replayed"}


def test_a_new_model_and_its_rollback_are_both_marked(monitor_store):
    for minutes, model in (30, "m1"), (20, "m2"), (10, "m1"):
        start = NOON - minutes * MINUTE
        add(monitor_store, *usual_posts(start, start + 600, model=model))
    changes = coverage.model_changes(monitor_store.db, MINUTE, NOON - HOUR, NOON)
    assert [(c.model, c.time) for c in changes] == [("m2", NOON - 1200), ("m1", NOON - 600)]
