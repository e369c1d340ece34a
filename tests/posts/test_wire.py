import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.posts.record import BadPostError, Deletion, Post, decode_post, encode
from moodwire.posts.wire import bluesky, mastodon, x

NINE = datetime(2027, 1, 2, 9, tzinfo=UTC)
STUB = "RT @demo_a: The Zorbix kettle looked lovely, but…"
WHOLE = "The Zorbix kettle looked lovely, but it leaks and I hate it"
RETWEET = {"id": "2", "text": STUB, "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
URI = "at://did:plc:demo/app.bsky.feed.post/3k"
COMMIT = {
    "operation": "create",
    "collection": "app.bsky.feed.post",
    "rkey": "3k",
    "record": {"text": "a &amp; b", "createdAt": "2027-01-02T08:59:00Z", "langs": ["nl-BE"]},
}
STATUS = {
    "id": "7",
    "uri": "https://example.com/7",
    "created_at": "2027-01-02T09:00:00.000Z",
    "language": "en",
    "account": {"id": "3", "uri": "https://example.com/demo"},
    "content": '<p>Tea &amp;amp; <a href="/t">#<span>cake</span></a></p><p>one<br>two</p>',
}


def jetstream(**commit):
    return {
        "did": "did:plc:demo",
        "time_us": int(NINE.timestamp()) * 10**6,
        "kind": "commit",
        "commit": COMMIT | commit,
    }


def test_a_stream_line_becomes_a_post():
    data = {"id": "1", "text": "hi", "created_at": "2027-01-02T09:00:00.000Z", "lang": "nl"}
    line = {"data": data | {"author_id": "9"}, "matching_rules": [{"id": "5"}]}
    assert x.read(line) == [Post("1", "hi", NINE, "x", "nl", "9")]


@pytest.mark.parametrize(
    "message",
    [
        {"data": RETWEET, "includes": {"tweets": [{"id": "1", "text": WHOLE}]}},
        {
            "data": [{"id": "2", "text": STUB, "referenced_posts": RETWEET["referenced_tweets"]}],
            "includes": {"posts": [{"id": "1", "text": "cut", "note_post": {"text": WHOLE}}]},
        },
        RETWEET | {"referenced_tweets": [{"type": "retweeted", "id": "1", "text": WHOLE}]},
        {
            "id_str": "2",
            "text": STUB,
            "retweeted_status": {"text": "cut", "extended_tweet": {"full_text": WHOLE}},
        },
    ],
    ids=["v2", "v2 renamed", "flattened", "v1.1"],
)
def test_a_retweet_has_the_whole_original(message):
    assert x.recognises(message)
    assert x.read(message) == [Post("2", WHOLE, source="x", repost=True)]


def test_a_retweet_without_its_original_keeps_the_stub():
    assert x.read({"data": RETWEET}) == [Post("2", STUB, source="x", repost=True)]


def test_a_quote_keeps_its_own_text():
    quote = {"id": "2", "text": "no", "referenced_tweets": [{"type": "quoted", "id": "1"}]}
    line = {"data": quote, "includes": {"tweets": [{"id": "1", "text": WHOLE}]}}
    assert x.read(line) == [Post("2", "no", source="x")]


def test_a_long_post_has_all_its_text():
    long = "bland " * 50 + "in the end, a dreadful purchase"
    (post,) = x.read({"data": {"id": "1", "text": long[:280], "note_tweet": {"text": long}}})
    assert post.text == long


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("Zorbix tea &amp; cake &lt;3", "Zorbix tea & cake <3"),
        ("&amp;lt; is how you write it", "&lt; is how you write it"),
        ("this&copy that", "this&copy that"),
    ],
)
def test_entities_are_unescaped_once(sent, typed):
    assert x.read({"data": {"id": "1", "text": sent}})[0].text == typed


@pytest.mark.parametrize(
    "history",
    [
        {"edit_history_tweet_ids": ["10", "11"]},
        {"edit_history_post_ids": ["10", "11"]},
        {"edit_history": {"edit_tweet_ids": ["10", "11"]}},
        {"edit_info": {"edit": {"initialTweetId": "10"}}},
    ],
)
def test_an_edit_takes_the_first_id(history):
    (post,) = x.read({"id": "11", "text": "new", "created_at": "2027-01-02T09:00:00Z", **history})
    assert (post.id, post.edited_at) == ("10", NINE)


def test_an_edit_keeps_the_time_of_the_first_version():
    first = str((int(NINE.timestamp()) * 1000 - 1288834974657) << 22)
    edit = {"id": "9", "text": "new", "edit_history_tweet_ids": [first, "9"]}
    (post,) = x.read(edit | {"created_at": "2027-01-02T09:20:00Z"})
    assert (post.created_at, post.edited_at) == (NINE, NINE.replace(minute=20))


@pytest.mark.parametrize(
    ("tag", "code"), [("und", None), ("qme", None), ("zxx", None), ("iw", "he"), ("in", "id")]
)
def test_language_codes_are_mapped(tag, code):
    assert x.read({"data": {"id": "1", "text": "hi", "lang": tag}})[0].lang == code


def test_an_id_that_could_not_be_published_is_refused():
    with pytest.raises(BadPostError):
        x.read({"data": {"id": "\ud83d", "text": "hi"}})


def test_notices_hold_no_posts():
    for notice in [{"errors": [{"title": "x"}]}, {"meta": {"result_count": 0}}, {"limit": {}}]:
        assert x.recognises(notice)
        assert x.read(notice) == []


def test_a_v1_delete_is_a_deletion():
    notice = {"delete": {"status": {"id_str": "5"}, "timestamp_ms": "1798880400000"}}
    assert x.read(notice) == [Deletion("5", "x", NINE)]


def test_both_jetstream_versions_give_the_same_post_and_cursor():
    payload = {"did": "did:plc:demo", "seq": 4, "time": "2027-01-02T09:00:00Z", **COMMIT}
    second = {"$type": "message", "payload": payload}
    created = NINE.replace(hour=8, minute=59)
    post = Post(URI, "a &amp; b", created, "bluesky", "nl", "did:plc:demo")
    assert bluesky.read(jetstream()) == bluesky.read(second) == [post]
    assert bluesky.cursor(second) == bluesky.cursor(jetstream()) == jetstream()["time_us"]


def test_bluesky_edits_deletes_and_other_events():
    assert bluesky.read(jetstream(operation="update"))[0].edited_at == NINE
    assert bluesky.read(jetstream(operation="delete")) == [Deletion(URI, "bluesky", NINE)]
    assert bluesky.read(jetstream(collection="app.bsky.feed.like")) == []
    assert bluesky.error({"$type": "error", "error": "ConsumerTooSlow"}) == "ConsumerTooSlow"


@pytest.mark.parametrize("claimed", ["2099-01-01T00:00:00Z", "soon", None])
def test_a_bluesky_post_is_no_younger_than_its_event(claimed):
    (post,) = bluesky.read(jetstream(record={"text": "", "createdAt": claimed}))
    assert post.created_at == NINE


def test_a_status_reads_the_same_bare_or_in_an_event():
    text = "Tea &amp; #cake\n\none\ntwo"
    post = Post(STATUS["uri"], text, NINE, "mastodon", "en", "https://example.com/demo")
    event = {"event": "update", "payload": json.dumps(STATUS)}
    assert mastodon.read(STATUS) == mastodon.read(event) == [post]
    assert mastodon.local_id(event) == "7"
    assert mastodon.read({"event": "delete", "payload": "7"}) == [Deletion("7", "mastodon")]


def test_a_boost_has_the_original_with_its_content_warning():
    original = STATUS | {"content": "<p>It leaks</p>", "spoiler_text": "Zorbix"}
    (post,) = mastodon.read(STATUS | {"content": "", "reblog": original})
    assert (post.text, post.repost) == ("Zorbix\n\nIt leaks", True)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "text"]), inner)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("platform", "fields", "wrap"),
    [
        (x, RETWEET | {"created_at": "", "lang": "", "user": {}, "note_tweet": {}}, "data"),
        (x, {"data": RETWEET, "includes": {}, "delete": {}}, None),
        (bluesky, jetstream(), None),
        (mastodon, STATUS | {"reblog": None, "spoiler_text": ""}, None),
    ],
)
@given(data=st.data())
def test_junk_gives_a_valid_record_or_a_reason(platform, fields, wrap, data):
    message = fields | {data.draw(st.sampled_from(sorted(fields))): data.draw(JUNK)}
    try:
        items = platform.read({wrap: message} if wrap else message)
    except BadPostError:
        return
    assert all(isinstance(item, Deletion) or decode_post(encode(item)) == item for item in items)
