import itertools
import random
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import DeadLetter
from moodwire.stream.monitor import alerts, queries, windows, words
from moodwire.stream.monitor.counts import Counts
from moodwire.stream.monitor.database import DAY, HOUR, SPANS, reading
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.records import utc
from moodwire.stream.monitor.store import Store
from tests.support.monitor import NOON, add, scored, stored_posts

ORIGINAL = scored(1, "positive", text="I love my kettle")
EDIT = scored(1, "negative", NOON + 120, "I hate my kettle", edited_at=utc(NOON + 120))
LATER = NOON + 600


def counts(store, brand="zorbix"):
    """The brand's totals, which must be the same at every resolution."""
    end = queries.step_end(NOON + 400 * DAY, SPANS[-1])
    (same,) = {queries.totals(store.db, 0, end, span).get(brand, Counts()) for span in SPANS}
    return same


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.path.parent.iterdir())


def test_a_redelivered_post_counts_once(monitor_store):
    first = add(monitor_store, ORIGINAL, ORIGINAL)
    again = add(monitor_store, scored(1, "negative", text="I love my kettle", model="m2"))
    assert counts(monitor_store) == Counts(positive=1)
    assert (first.mentions, again.mentions) == ({("zorbix", "positive"): 1}, {})


def test_a_replay_with_another_brand_adds_only_that_brand(monitor_store):
    add(monitor_store, ORIGINAL)
    receipt = add(monitor_store, scored(1, "negative", brands=["zorbix", "quellon"]))
    assert receipt.mentions == {("quellon", "negative"): 1}
    assert counts(monitor_store) == Counts(positive=1)
    assert counts(monitor_store, "quellon") == Counts(negative=1)


@pytest.mark.parametrize("together", [False, True])
def test_files_that_number_their_rows_alike_keep_all_their_posts(monitor_store, together):
    january = scored(1, "positive", text="Zorbix is great", source="file")
    february = scored(1, "negative", text="Quellon is awful", brands=["quellon"], source="file")
    saved_again = scored(1, "positive", text="Zorbix is great ", source="file")
    for batch in [[january, february]] if together else [[january], [february]]:
        add(monitor_store, *batch)
    assert add(monitor_store, february, january, saved_again).outcomes["repeated"] == 3
    assert stored_posts(monitor_store.db) == [january]
    assert [post.text for post in stored_posts(monitor_store.db, "quellon")] == [february.text]


def test_a_platforms_id_counts_once_however_a_file_words_it(monitor_store):
    texts = "Zorbix is great", "Zorbix is gr..."
    add(monitor_store, *(scored(10**18, text=text, source="file") for text in texts))
    assert counts(monitor_store) == Counts(positive=1)


@pytest.mark.parametrize("order", [(ORIGINAL, EDIT, ORIGINAL), (EDIT, ORIGINAL, EDIT)])
def test_an_edit_wins_in_any_order_and_stays_in_the_first_window(monitor_store, order):
    mentions = sum(add(monitor_store, post, now=LATER).mentions.total() for post in order)
    assert mentions == 1
    assert counts(monitor_store) == Counts(negative=1)
    assert stored_posts(monitor_store.db, end=NOON + 60, search="hate") == [EDIT]
    assert stored_posts(monitor_store.db, search="love") == []


@pytest.mark.parametrize("edit_first", [False, True])
def test_an_edit_that_drops_the_brand_takes_the_post_out(monitor_store, edit_first):
    edit = scored(1, text="private matters", brands=[], edited_at=utc(NOON + 5))
    for post in (edit, ORIGINAL) if edit_first else (ORIGINAL, edit, ORIGINAL):
        add(monitor_store, post)
    assert counts(monitor_store) == Counts()
    assert b"private matters" not in on_disk(monitor_store)


@pytest.mark.parametrize("order", list(itertools.permutations([ORIGINAL, EDIT, "delete"])))
def test_a_delete_wins_in_any_order(monitor_store, order):
    for event in (*order, ORIGINAL):
        if event == "delete":
            add(monitor_store, deleted=["1"])
        else:
            add(monitor_store, event, now=LATER)
    assert counts(monitor_store) == Counts()
    assert stored_posts(monitor_store.db) == []


def test_a_deleted_posts_words_leave_the_disk(monitor_store):
    letter = DeadLetter("bad date", "tweets.raw", 0, 3, b'{"id": 7, "text": "xylophones"}')
    secret = scored(7, text="my xylophones are at " + "quince street " * 2000)
    add(monitor_store, *(scored() for _ in range(300)), secret, dead=[letter])
    assert b"xylophones" in on_disk(monitor_store)
    add(monitor_store, deleted=["7"])
    add(monitor_store, dead=[letter])
    monitor_store.wipe_log()
    assert b"xylophon" not in on_disk(monitor_store)
    assert b"quince" not in on_disk(monitor_store)
    assert b"bad date" not in on_disk(monitor_store)


def test_no_text_lingers_where_sqlite_moved_rows_about(monitor_store):
    dice, deleted = random.Random(1), set()
    for start in range(0, 9000, 300):
        texts = {n: f"MARK{n}Z " + "word " * dice.randrange(50) for n in range(start, start + 300)}
        add(
            monitor_store,
            *(scored(n, at=NOON - dice.randrange(9000), text=texts[n]) for n in texts),
        )
        deleted.update(ids := [str(dice.randrange(start + 300)) for _ in range(150)])
        add(monitor_store, deleted=ids)
    monitor_store.wipe_log()
    found = set(re.findall(r"MARK(\d+)Z", on_disk(monitor_store).decode("latin-1")))
    assert found == set(map(str, range(9000))) - deleted


def test_retention_counts_from_storing_so_an_old_file_shows(monitor_store):
    old = scored(1, at=NOON - 900 * DAY, source="file")
    add(monitor_store, old, dead=[DeadLetter("bad", "tweets.raw", 0, 0, None)])
    monitor_store.expire(NOON + 29 * DAY)
    assert stored_posts(monitor_store.db) == [old]
    monitor_store.expire(NOON + 31 * DAY)
    assert stored_posts(monitor_store.db) == []
    for table in ("posts", "records", "blanks", "tallies", "activity", "dead_letters"):
        assert monitor_store.db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_only_deletes_of_posts_that_we_never_saw_expire(monitor_store):
    add(monitor_store, scored(1))
    add(monitor_store, scored(2), deleted=["1", "2", "3"])
    monitor_store.expire(NOON + 31 * DAY)
    add(monitor_store, scored(1), scored(2), scored(3), now=NOON + 31 * DAY)
    assert [post.id for post in stored_posts(monitor_store.db)] == ["3"]


@pytest.mark.parametrize("at", [None, 0, -(10**10), NOON + DAY, 250_000_000_000])
def test_a_post_with_no_credible_time_lands_where_it_arrived(monitor_store, at):
    add(monitor_store, scored(1, at=at))
    add(monitor_store, scored(1, at=at), now=NOON + HOUR)
    assert queries.extent(monitor_store.db) == (NOON + 30, NOON + 30)


def test_reposts_copies_and_skipped_posts_are_in_no_sentiment_figure(monitor_store):
    add(
        monitor_store,
        scored(1, "negative", text="Boycott this awful company right now"),
        scored(2, "negative", text="@pal BOYCOTT this awful company, right now! https://t.co/x"),
        scored(3, "negative", text="Boycott this awful company right now", repost=True),
        scored(4, None),
        *(scored(id_, "positive", text="I love it") for id_ in (5, 6)),
    )
    assert counts(monitor_store) == Counts(negative=1, positive=2, skipped=1, reposts=1, copies=1)
    add(monitor_store, deleted=["1"])
    assert [post.id for post in stored_posts(monitor_store.db, categories=["negative"])] == ["2"]


EVENTS = [
    ORIGINAL,
    EDIT,
    scored(1, "neutral", text="one and the same long wording", edited_at=utc(NOON + 200)),
    scored(2, "negative", NOON + 70, "one and the same long wording"),
    scored(3, "negative", NOON + 140, "one and the same long wording"),
    scored(4, "negative", NOON - 5, brands={"zorbix": "positive", "quellon": "negative"}),
    scored(5, "negative", NOON + 1, "one and the same long wording"),
    "5",
    "4",
]


@given(st.lists(st.sampled_from(EVENTS), max_size=12), st.integers(1, 4), st.randoms())
def test_neither_order_nor_batching_changes_what_is_stored(tmp_path_factory, events, size, dice):
    def outcome(arrivals, size):
        store = Store(tmp_path_factory.mktemp("order") / "monitor.sqlite", 30)
        for start in range(0, len(arrivals), size):
            part = arrivals[start : start + size]
            ids = [event for event in part if isinstance(event, str)]
            add(store, *(event for event in part if event not in ids), deleted=ids, now=LATER)
        tallies = store.db.execute("SELECT * FROM tallies").fetchall()
        found = tallies, stored_posts(store.db), stored_posts(store.db, categories=["copy"])
        store.close()
        return found

    assert outcome(events, 99) == outcome(dice.sample(events, len(events)), size)


@pytest.mark.parametrize(
    ("search", "ids"),
    [
        ("CAFE", ["1"]),
        ("café closed", ["1"]),
        ("@zorbix", ["1", "2"]),
        ("😡", ["2"]),
        ("caf", []),
        ('" OR * NEAR(', []),
        ("%", []),
    ],
)
def test_search_takes_whole_words_and_no_syntax(monitor_store, search, ids):
    add(monitor_store, scored(1, text="@Zorbix café closed"), scored(2, text="#zorbix closed😡"))
    assert [post.id for post in stored_posts(monitor_store.db, search=search)] == ids


def test_words_with_one_checksum_are_told_apart(monitor_store):
    add(monitor_store, scored(1, text="plumless"), scored(2, text="buckeroo"))
    assert [post.id for post in stored_posts(monitor_store.db, search="plumless")] == ["1"]


def test_a_dead_letter_is_kept_once(monitor_store):
    letter = DeadLetter("not JSON", "tweets.raw", 0, 0, b"\xff")
    after_a_restart = DeadLetter("not JSON", "tweets.raw", 0, 0, b"\xfe")
    receipt = add(monitor_store, dead=[letter, letter, after_a_restart])
    assert receipt.outcomes["dead"] == 2


def test_a_batch_that_fails_leaves_nothing_behind(monitor_store):
    (pages,) = monitor_store.db.execute("PRAGMA page_count").fetchone()
    monitor_store.db.execute(f"PRAGMA max_page_count = {pages + 5}")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        add(monitor_store, *(scored() for _ in range(1000)))
    assert (counts(monitor_store), windows.unsent(monitor_store.db)) == (Counts(), [])


def test_a_newer_format_is_refused_by_name(monitor_store):
    monitor_store.db.execute("PRAGMA user_version = 99")
    with pytest.raises(MoodwireError, match="store format 99"):
        Store(monitor_store.path, 30)


def test_a_file_that_is_no_store_is_named(tmp_path):
    (path := tmp_path / "monitor.sqlite").write_text("not a database, " * 50)
    with pytest.raises(MoodwireError, match=r"monitor\.sqlite: file is not a database"):
        Store(path, 30)


def test_a_store_of_format_1_opens_whole(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("format_1.sqlite"), tmp_path))
    with reading(path) as db:
        assert [post.id for post in stored_posts(db, search="creme brulee")] == ["sample"]
        (alert,) = alerts.unsent(db, "webhook")
        assert (alert.kind, len(alert.examples)) == ("negative_share", 3)
        (case,) = cases.latest(db)
        assert (case.post.id, case.label_by("anna"), case.set_aside) == ("sample", "positive", True)
    store = Store(path, 30)
    add(store, scored("gone"), scored("copy", text="Crème brûlée for the whole cabin"))
    assert counts(store) == Counts(negative=40 + 12, neutral=24, positive=24 + 1, copies=1)
    store.close()


@given(st.text())
def test_ascii_is_folded_like_the_rest(text):
    assert words.fold(text) == words.without_links(text).translate(words._FOLDING).encode()
