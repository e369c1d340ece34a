"""Votes, the consensus, and what becomes of both as posts come and go."""

import pytest

from moodwire.stream.monitor import queries, windows
from moodwire.stream.monitor.counts import Counts
from moodwire.stream.monitor.database import DAY, MINUTE
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.consensus import read_consensus, standing
from moodwire.stream.monitor.records import utc
from tests.support.monitor import NOON, add, scored, stored_posts, vote


def counts(store, brand="zorbix"):
    return queries.series(store.db, brand, NOON, NOON + MINUTE, MINUTE)[0]


def consensus(store):
    return {post.id: post.label for post in read_consensus(store.path.parent)}


def test_a_correction_moves_the_charts_and_undo_moves_them_back(monitor_store):
    add(monitor_store, post := scored(1, "positive"))
    windows.mark_sent(monitor_store.db, windows.unsent(monitor_store.db))
    vote(monitor_store, post, "negative")
    assert counts(monitor_store) == Counts(negative=1)
    assert [window.negative for window in windows.unsent(monitor_store.db)] == [1]
    assert [p.score for p in stored_posts(monitor_store.db, categories=["negative"])] == [-1]
    vote(monitor_store, post, None)
    assert stored_posts(monitor_store.db) == [post]
    assert cases.latest(monitor_store.db) == []


def test_the_most_votes_win_and_a_tie_leaves_the_models_label(monitor_store):
    add(monitor_store, post := scored(1, "positive"))
    vote(monitor_store, post, "negative", "anna")
    vote(monitor_store, post, "negative", "anna")
    vote(monitor_store, post, "neutral", "ben")
    assert (consensus(monitor_store), counts(monitor_store)) == ({}, Counts(positive=1))
    assert standing(monitor_store.db).ties == 1
    vote(monitor_store, post, "neutral", "cem")
    assert (consensus(monitor_store), counts(monitor_store)) == ({"1": "neutral"}, Counts(0, 1))


def test_agreement_is_krippendorffs(monitor_store):
    """Of 10 paired votes, 4 and 6 to a label, 4 differ from their partner; by chance, 48 in 90."""
    no, yes = "negative", "positive"
    for pair in [(yes, yes), (no, yes), (no, no), (yes, yes), (yes, no), (no,)]:
        add(monitor_store, post := scored())
        for name, label in zip(("anna", "ben"), pair, strict=False):
            vote(monitor_store, post, label, name)
    found = standing(monitor_store.db)
    assert (found.posts, found.shared, found.labellers) == (6, 5, {"anna": 6, "ben": 5})
    assert (found.agreement, found.alpha) == pytest.approx((0.6, 1 - (4 / 10) / (48 / 90)))


def test_brands_that_a_post_treats_differently_are_corrected_apart(monitor_store):
    add(monitor_store, post := scored(1, brands={"zorbix": "positive", "quellon": "negative"}))
    vote(monitor_store, post, "neutral", towards="zorbix")
    assert consensus(monitor_store) == {}
    vote(monitor_store, post, "positive")
    assert counts(monitor_store) == Counts(neutral=1)
    assert counts(monitor_store, "quellon") == Counts(negative=1)
    assert consensus(monitor_store) == {"1": "positive"}


def test_a_label_outlives_retention_redelivery_and_a_replay(monitor_store):
    add(monitor_store, post := scored(1, "positive"))
    vote(monitor_store, post, "negative")
    add(monitor_store, post)
    assert counts(monitor_store) == Counts(negative=1)
    monitor_store.expire(NOON + 31 * DAY)
    assert (stored_posts(monitor_store.db), consensus(monitor_store)) == ([], {"1": "negative"})
    add(monitor_store, wider := scored(1, "positive", brands=["zorbix", "quellon"]))
    assert counts(monitor_store) == counts(monitor_store, "quellon") == Counts(negative=1)
    vote(monitor_store, post, None)
    assert stored_posts(monitor_store.db) == [wider]


@pytest.mark.parametrize("days", [0, 31])
def test_a_platforms_delete_leaves_no_label_and_no_text(monitor_store, days):
    posts = [scored(n, text=f"confidential{n}x " * (n % 9 + 1)) for n in range(200)]
    add(monitor_store, *posts)
    for post in posts:
        vote(monitor_store, post, "negative")
    monitor_store.expire(NOON + days * DAY)
    add(monitor_store, deleted=[post.id for post in posts[1:]])
    monitor_store.wipe_log()
    assert consensus(monitor_store) == {"0": "negative"}
    on_disk = b"".join(path.read_bytes() for path in monitor_store.path.parent.iterdir())
    assert [n for n in range(200) if f"confidential{n}x".encode() in on_disk] == [0]
    assert vote(monitor_store, posts[1], "negative", post=posts[1]) == {"gone": 1}


def test_an_edit_of_the_words_drops_their_label(monitor_store):
    add(monitor_store, post := scored(1, "neutral", text="good"))
    vote(monitor_store, post, "positive")
    add(monitor_store, scored(1, "neutral", text="Good!", edited_at=utc(NOON + 1)))
    assert counts(monitor_store) == Counts(positive=1)
    add(monitor_store, scored(1, "negative", text="not good", edited_at=utc(NOON + 2)))
    assert (consensus(monitor_store), counts(monitor_store)) == ({}, Counts(negative=1))
    assert vote(monitor_store, post, "positive") == {"gone": 1}


def test_an_edit_that_drops_the_brand_drops_the_label_too(monitor_store):
    add(monitor_store, post := scored(1, text="Zorbix is rubbish"))
    vote(monitor_store, post, "negative")
    add(monitor_store, scored(1, text="never mind", brands=[], edited_at=utc(NOON + 1)))
    assert cases.latest(monitor_store.db) == []


def test_a_copy_of_a_post_that_is_set_aside_is_not_trained_on_either(monitor_store):
    posts = [scored(1, text="Nice kettle"), scored(2, text="nice kettle!"), scored(3)]
    add(monitor_store, *posts)
    for post in posts:
        vote(monitor_store, post, "positive", set_aside=post.id == "1")
    found = read_consensus(monitor_store.path.parent)
    assert [post.set_aside for post in found] == [True, True, False]


def test_no_store_holds_no_labels(tmp_path):
    assert read_consensus(tmp_path) == []
