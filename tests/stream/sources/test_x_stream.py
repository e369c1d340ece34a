import asyncio
import base64
import logging
import re
import time

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from tests.support.fake_x import PROBLEMS, RULES, SEARCH, STREAM, tweet
from tests.support.ingesting import NOON
from tests.support.kafka import consume

SLOT_TAKEN = {"title": "ConnectionException", "connection_issue": "TooManyConnections"}


async def test_a_disconnect_notice_is_counted_and_the_stream_goes_on(ingesting, fake_x):
    fake_x.send(tweet(101, "Zorbix"), {"errors": [{"title": "operational-disconnect"}]})
    fake_x.hang_up()
    fake_x.send(tweet(102, "Zorbix"))
    async with ingesting("x") as run:
        await run.until(lambda: len(run.ids) == 2)
    in_kafka = consume(run.cluster.settings.broker, "tweets.raw")
    assert sorted(message.key() for message in in_kafka) == [b"101", b"102"]
    assert run.metric("source_disconnects_total") == 1
    assert run.metric("source_dropped_total") == 0


@pytest.mark.parametrize(
    "line",
    [b'{"data":{"id":"104","te', b"\xff\xfe\x00", b"[]", b'{"data":{"id":"104"}}', b"[" * 9999],
)
async def test_a_bad_line_is_counted_and_kept_as_a_dead_letter(ingesting, fake_x, line):
    fake_x.send(tweet(103, "Zorbix"), line, {"new_kind": 1}, tweet(105, "Zorbix"))
    async with ingesting("x") as run:
        await run.until(lambda: run.ids == ["103", "105"])
    assert run.metric("source_dropped_total", reason="malformed") == 1
    assert [base64.b64decode(letter["value"]) for letter in run.dead] == [line]
    assert fake_x.connections == 1


async def test_keep_alives_hold_the_connection(ingesting, fake_x, caplog):
    async with ingesting("x", silence_seconds=1) as run:
        await run.until(lambda: run.metric("source_connected"))
        await asyncio.sleep(3)
        assert run.ingest.health() is None
        assert run.metric("source_connected") == 1
    assert fake_x.connections == 1
    assert run.metric("source_disconnects_total") == run.metric("source_dropped_total") == 0
    assert not [
        one for one in caplog.records if one.levelno >= logging.WARNING and "moodwire" in one.name
    ]


async def test_a_mute_connection_is_replaced(ingesting, fake_x):
    fake_x.keep_alive_seconds = None
    fake_x.send(tweet(1, "Zorbix"))
    async with ingesting("x", silence_seconds=0.3) as run:
        await run.until(lambda: fake_x.connections >= 2 and run.ids == ["1"])
    assert run.metric("source_disconnects_total", reason="silence") >= 1


async def test_a_taken_slot_is_waited_for_and_explained(ingesting, fake_x, caplog):
    fake_x.refuse(STREAM, 429, SLOT_TAKEN)
    fake_x.refuse(STREAM, 429, SLOT_TAKEN)
    fake_x.send(tweet(1, "Zorbix"))
    async with ingesting("x") as run:
        await run.until(lambda: run.ids)
    assert run.clock.sleeps == [60, 120]
    assert "another connection holds" in caplog.text
    assert fake_x.most_open_streams == 1


async def test_server_errors_back_off_to_a_ceiling(ingesting, fake_x):
    for _ in range(8):
        fake_x.refuse(STREAM, 503, "<html>Over capacity</html>")
    async with ingesting("x") as run:
        await run.until(lambda: run.metric("source_connected"))
    assert run.clock.sleeps == [5, 10, 20, 40, 80, 160, 320, 320]


async def test_a_rate_limit_is_waited_out_until_its_reset(ingesting, fake_x):
    fake_x.refuse(RULES, 429, headers={"x-rate-limit-reset": str(NOON + 700)})
    async with ingesting("x") as run:
        await run.until(lambda: run.metric("source_connected"))
    assert run.clock.sleeps == [701]


async def test_a_server_that_accepts_and_closes_causes_no_tight_loop(ingesting, fake_x, caplog):
    ingesting.clock.longest = 20
    for _ in range(20):
        fake_x.hang_up()
    async with ingesting("x") as run:
        await run.until(lambda: "again in 32 s" in caplog.text)
    assert re.findall(r"again in (\S+) s", caplog.text) == ["0", "1", "2", "4", "8", "16", "32"]
    assert fake_x.connections == 7


async def test_a_lost_server_shows_as_down_with_the_time_of_its_last_post(ingesting, fake_x):
    began = time.time()
    fake_x.send(*(tweet(number, "Zorbix") for number in range(1, 6)))
    async with ingesting("x") as run:
        await run.until(lambda: len(run.ids) == 5)
        last_post = run.metric("source_last_post_timestamp_seconds", source="x")
        assert run.metric("source_connected", source="x") == 1
        fake_x.stop()
        await run.until(lambda: len(run.clock.sleeps) >= 4)
        assert run.metric("source_connected", source="x") == 0
    assert began <= last_post == run.metric("source_last_post_timestamp_seconds")
    assert run.clock.sleeps[:4] == [0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (401, {}, "MOODWIRE_X_BEARER_TOKEN"),
        (402, {"title": "CreditsDepleted"}, "buy credits"),
        (403, {"reason": "client-not-enrolled"}, "may not include streaming.*x-search.*bluesky"),
        (429, {"type": PROBLEMS + "usage-capped"}, "monthly cap"),
        (400, {"detail": "No such field"}, "No such field"),
    ],
)
async def test_an_answer_that_will_not_change_stops_with_advice(
    ingesting, fake_x, status, body, advice
):
    fake_x.refuse(STREAM, status, body)
    with pytest.raises(MoodwireError, match=advice):
        await ingesting.to_the_end("x")
    assert len(fake_x.queries(STREAM)) == 1


async def test_the_token_reaches_no_log_at_any_level(ingesting, fake_x, caplog):
    caplog.set_level(logging.DEBUG)
    fake_x.refuse(STREAM, 500, {"detail": f"could not use {fake_x.token}\x1b[2J"})
    fake_x.send({"errors": [{"detail": fake_x.token}]}, tweet(1, "Zorbix"))
    async with ingesting("x") as run:
        await run.until(lambda: run.ids)
    assert "could not use" in caplog.text
    assert fake_x.token not in caplog.text


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"x_api_url": "http://api.example"}, "loopback only"),
        ({"x_api_url": "http://127.0.0.1.example"}, "loopback only"),
        ({"x_api_url": "http://127.0.0.1@api.example"}, "not a plain address"),
        ({"x_api_url": "https://[::1"}, "not a plain address"),
        ({"x_bearer_token": None}, "MOODWIRE_X_BEARER_TOKEN is not set"),
        ({"x_bearer_token": Secret("two\nlines")}, "copy the token again"),
    ],
)
def test_wrong_settings_are_refused_before_anything_connects(ingesting, fake_x, settings, problem):
    with pytest.raises(MoodwireError, match=problem):
        ingesting.build("x", **settings)


async def test_posts_arrive_whole_and_once(ingesting, fake_x):
    stub = "RT @demo_a: The Zorbix kettle looked lovely, but…"
    whole = "The Zorbix kettle looked lovely, but it leaks and I hate it"
    reposted = {"referenced_tweets": [{"type": "retweeted", "id": "7"}]}
    long_text = "Zorbix " * 40 + "in the end, a dreadful purchase"
    fake_x.send(
        tweet(1, stub, **reposted) | {"includes": {"tweets": [{"id": "7", "text": whole}]}},
        tweet(2, stub, **reposted) | {"errors": [{"resource_id": "7"}]},
        tweet(3, long_text[:280], note_tweet={"text": long_text}),
        tweet(3, long_text[:280], note_tweet={"text": long_text}),
        tweet(4, "Zorbix tea &amp; cake &lt;3", lang="qme"),
        tweet(5, "Zorbix tea", edit_history_tweet_ids=["4", "5"]),
    )
    async with ingesting("x") as run:
        await run.until(lambda: "Zorbix tea" in [post["text"] for post in run.posts])
    assert [(post["id"], post["text"], post["repost"]) for post in run.posts] == [
        ("1", whole, True),
        ("2", stub, True),
        ("3", long_text, False),
        ("4", "Zorbix tea & cake <3", False),
        ("4", "Zorbix tea", False),
    ]
    assert run.posts[3]["lang"] is None
    assert run.posts[4]["edited_at"]
    (asked,) = fake_x.queries(STREAM)
    assert "note_tweet" in asked["tweet.fields"]
    assert asked["expansions"] == "referenced_tweets.id"


async def test_the_budget_pauses_the_stream_across_restarts_until_the_next_day(ingesting, fake_x):
    fake_x.send(*(tweet(number, "Zorbix") for number in range(1, 4)))
    async with ingesting("x", x_daily_budget=3) as run:
        await run.until(lambda: run.clock.sleeps and len(run.ids) == 3 and not fake_x.open_streams)
        assert run.metric("x_spend_dollars_total") == pytest.approx(0.015)
    fake_x.send(tweet(4, "Zorbix"))
    async with ingesting("x", x_daily_budget=3) as run:
        await run.until(lambda: run.clock.sleeps == [12 * 3_600] * 2)
        assert run.metric("x_budget_used_posts") == run.metric("x_budget_posts") == 3
        assert fake_x.connections == 1
        run.clock.time += 12 * 3_600
        await run.until(lambda: run.ids == ["4"])
        assert run.metric("x_budget_used_posts") == 1
    assert not fake_x.queries(SEARCH)


async def test_a_gap_is_filled_from_search(ingesting, fake_x):
    heard, missed = tweet(1, "Zorbix", NOON), tweet(2, "Zorbix", NOON + 2)
    fake_x.remember(heard, missed, tweet(3, "Quellon", NOON + 2))
    fake_x.refuse(STREAM, 503, after=1)
    fake_x.send(heard)
    fake_x.hang_up()
    async with ingesting("x") as run:
        await run.until(lambda: "2" in run.ids)
    assert run.ids == ["1", "2"]


async def test_a_gap_outlasts_restarts_until_it_is_filled(ingesting, fake_x):
    fake_x.send(tweet(1, "Zorbix", NOON))
    async with ingesting("x") as run:
        await run.until(lambda: run.ids)
    fake_x.remember(*(tweet(number, "Zorbix", NOON + number) for number in range(2, 252)))
    run.clock.time, run.clock.longest = NOON + 600, 0
    fake_x.refuse(SEARCH, 503)
    async with ingesting("x"):
        await run.until(lambda: run.clock.sleeps)
    assert not run.ids
    run.clock.time += 600
    async with ingesting("x"):
        await run.until(lambda: len(run.ids) == 250)
    assert set(run.ids) == set(fake_x.archive)


async def test_filling_a_gap_leaves_half_the_budget_for_the_stream(ingesting, fake_x, caplog):
    fake_x.send(tweet(1, "Zorbix", NOON))
    async with ingesting("x") as run:
        await run.until(lambda: run.ids)
    fake_x.remember(*(tweet(number, "Zorbix", NOON + number) for number in range(2, 500)))
    run.clock.time += 600
    async with ingesting("x", x_daily_budget=301):
        await run.until(lambda: "is not whole" in caplog.text)
        fake_x.send(tweet(900, "Zorbix"))
        await run.until(lambda: "900" in run.ids)
    assert fake_x.posts_billed == 150
