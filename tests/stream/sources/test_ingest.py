import asyncio
import base64
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from moodwire.stream.sources.x.budget import Budget, BudgetSpentError
from tests.support.fake_jetstream import START_US, FakeJetstream
from tests.support.fake_mastodon import FakeMastodon, server_event, uri
from tests.support.fake_x import SEARCH, STREAM, tweet
from tests.support.ingesting import NOON, FakeClock

FORMAT_1 = Path(__file__).parent / "state_format_1"


def write_posts(count, name="posts.jsonl"):
    lines = (json.dumps({"id": f"{name}-{number}", "text": "Zorbix"}) for number in range(count))
    return write(name, "\n".join(lines))


def write(name, content):
    Path(name).write_text(content)
    return f"file:{name}"


async def test_files_are_delivered_whole_on_every_run(ingesting):
    names = [write_posts(20_000), write_posts(3, "more.jsonl")]
    for _ in range(2):
        await ingesting.to_the_end(*names, *names, queue_megabytes=0.1)
        assert len(ingesting.ids) == len(set(ingesting.ids)) == 20_003
    assert ingesting.ingest.finite
    assert ingesting.ingest.progress == 1
    assert ingesting.metric("source_posts_total", source="file") == 20_003
    assert ingesting.metric("source_connected") == 0


async def test_a_bad_row_becomes_a_dead_letter_with_its_line(ingesting):
    write("posts.jsonl", '{"id":"1","text":"a"}\n{"id":"2","te\n{"id":"3","text":"c"}\n')
    await ingesting.to_the_end("file:posts.jsonl")
    (letter,) = ingesting.dead
    assert ingesting.ids == ["1", "3"]
    assert (letter["topic"], letter["offset"]) == ("file:posts.jsonl", 2)
    assert base64.b64decode(letter["value"]).strip() == b'{"id":"2","te'


async def test_a_file_replays_at_the_given_rate(ingesting):
    await ingesting.to_the_end(write_posts(101), rate=20)
    assert len(ingesting.ids) == 101
    assert ingesting.clock.time - NOON == pytest.approx(5, abs=0.01)


async def test_stopping_delivers_what_was_read(ingesting, fake_x):
    fake_x.send(*(tweet(number, "Zorbix") for number in range(1, 51)))
    async with ingesting("x") as run:
        run.publisher.taking.clear()
        await run.until(lambda: run.metric("x_budget_used_posts") == 50)
        run.stop.set()
        await run.until(lambda: run.metric("source_connected") == 0)
        assert not run.task.done()
    assert len(run.ids) == 50


async def test_one_sources_failure_ends_the_others_after_their_delivery(ingesting, fake_x):
    fake_x.send(tweet(1, "Zorbix"))
    fake_x.hang_up()
    fake_x.refuse(STREAM, 402, after=1)
    with pytest.raises(MoodwireError, match="402"):
        await ingesting.to_the_end("x", "x-search")
    assert ingesting.ids == ["1"]


async def test_a_position_waits_until_the_results_are_stored(ingesting, fake_x):
    ingesting.clock.longest = 10
    fake_x.remember(tweet(1, "Zorbix", NOON - 100))
    saved = ingesting.data_dir / "sources" / "x-search.json"
    async with ingesting("x-search") as run:
        run.publisher.storing.clear()
        await run.until(lambda: run.ids)
        await asyncio.sleep(1.3)
        assert not saved.exists()
        run.publisher.storing.set()
        await run.until(saved.exists)


async def test_health_names_a_source_that_is_down_or_stuck(ingesting, fake_x, monkeypatch):
    monkeypatch.setattr("moodwire.stream.sources.outlet._DOWN_SECONDS", 0)
    monkeypatch.setattr("moodwire.stream.sources.outlet._STUCK_SECONDS", 0)
    fake_x.stop()
    async with ingesting("x", write_posts(1)) as run:
        run.publisher.taking.clear()
        await run.until(lambda: "x has been down" in (run.ingest.health() or ""))
        await run.until(lambda: "file has waited" in run.ingest.health())


@pytest.mark.parametrize(
    ("name", "problem"),
    [("twitter", "use x, x-search"), ("posts.jsonl", "file:posts.jsonl"), ("file:no", "no file")],
)
def test_a_wrong_source_is_named(ingesting, name, problem):
    write_posts(1)
    with pytest.raises(MoodwireError, match=problem):
        ingesting.build(name)


async def test_state_in_format_1_still_opens(ingesting, fake_x):
    shutil.copytree(FORMAT_1, ingesting.data_dir / "sources")
    ingesting.clock.longest = 10
    fake_x.remember(tweet(5, "Zorbix", NOON - 500), tweet(7, "Zorbix", NOON - 200))
    with FakeJetstream() as jetstream, FakeMastodon() as mastodon:
        mastodon.send(server_event("delete", "1"))
        servers = {"bluesky_url": jetstream.ws_url, "mastodon_url": mastodon.url}
        async with ingesting(
            "x", "x-search", "bluesky", "mastodon", mastodon_token=Secret(mastodon.token), **servers
        ) as run:
            await run.until(
                lambda: run.deleted == [uri(1)] and run.ids == ["5"] and jetstream.queries
            )
            await run.until(
                lambda: any(one.get("since_id") == "7" for one in fake_x.queries(SEARCH))
            )
    assert jetstream.queries[0]["cursor"] == str(START_US - 5_000_000)
    assert run.metric("x_budget_used_posts") == 41


@pytest.mark.parametrize(
    ("content", "problem"),
    [('{"format": 2, "other": 1}', r"x\.json has format 2"), ('{"format": 1, "posi', "damaged")],
)
def test_a_newer_or_damaged_position_is_refused_by_name(ingesting, fake_x, content, problem):
    shutil.copytree(FORMAT_1, ingesting.data_dir / "sources")
    (ingesting.data_dir / "sources" / "x.json").write_text(content)
    with pytest.raises(MoodwireError, match=problem):
        ingesting.build("x")


def test_a_newer_budget_is_refused_by_name(tmp_path):
    Budget(tmp_path, 10, FakeClock())
    with closing(sqlite3.connect(tmp_path / "sources" / "x-budget.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(MoodwireError, match=r"x-budget\.sqlite has format 2"):
        Budget(tmp_path, 10, FakeClock())


def test_two_commands_cannot_both_spend_the_last_of_the_budget(tmp_path):
    first, second = (Budget(tmp_path, 105, FakeClock()) for _ in range(2))
    with first.reserved(10, 100) as granted:
        with pytest.raises(BudgetSpentError), second.reserved(10, 100):
            pass
        first.charge(30)
    assert (granted, second.left()) == (100, 75)
