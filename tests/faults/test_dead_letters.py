"""Listing and replaying dead letters, on Kafka and in the store."""

import asyncio
import json
import time

import pytest

from moodwire.models.classifier import Classifier
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import DeadLetter
from moodwire.stream.replay import store, topic
from moodwire.stream.replay.letters import Tally
from tests.support.kafka import produce
from tests.support.monitor import add, scored, stored_posts
from tests.support.worker import eventually, fail_on, post, raise_on, results, running_worker

ESCAPES = "\x1b[2J\x9b".encode()


async def test_a_replay_sends_each_letter_once_and_cannot_loop(kafka_cluster, tmp_path, cli):
    broker, topics = kafka_cluster.settings.broker, kafka_cluster.topics

    async def until_dead(letters):
        await eventually(lambda: worker.metric("posts_dead_total") == letters)

    produce(broker, topics.raw, [post(1), post(2, "poison"), post(2, "poison"), ESCAPES])
    produce(broker, topics.dead, [b"not even a letter"])
    async with running_worker(kafka_cluster, tmp_path, prepare=raise_on("poison")) as worker:
        await until_dead(3)
        assert await topic.replay(kafka_cluster, again=False) == Tally(replayed=1, left=2)
        await until_dead(4)
    listed = await asyncio.to_thread(cli, "dead-letters", "list", "--broker", broker)
    letters = [json.loads(line) for line in listed.stdout.splitlines()]
    assert sorted(letter["replayable"] for letter in letters) == [False] * 2 + [True] * 3
    assert ESCAPES.decode() in [letter["text"] for letter in letters]
    assert listed.stdout.replace("\n", "").isprintable()

    async with running_worker(kafka_cluster, tmp_path) as worker:
        done = await asyncio.to_thread(cli, "dead-letters", "replay", "--broker", broker)
        assert "Replayed 1 posts" in done.stderr
        assert await topic.replay(kafka_cluster, again=False) == Tally()
        await eventually(lambda: worker.metric("batch_size_posts_sum"))
    assert sorted(result["id"] for result in results(kafka_cluster)) == ["1", "2"]
    assert await topic.replay(kafka_cluster, again=True) == Tally(replayed=1, left=2)


@pytest.fixture
def letters(monitor_store):
    """Two posts that a worker refused, a record that is no post, and a file's bad row."""
    values = [post(1, "I love Zorbix")[1], post(2, "Zorbix poison")[1], b"[]"]
    dead = [DeadLetter("refused", "tweets.raw", 0, n, value) for n, value in enumerate(values)]
    dead.append(DeadLetter("no date", "file:a.jsonl", 0, 3, post(3, "Zorbix")[1]))
    add(monitor_store, scored(0), dead=dead, now=time.time())
    return monitor_store


def test_a_stored_letter_goes_only_once_its_post_is_stored(letters, sample_model, cli):
    classifier, written = Classifier(sample_model, brands={"zorbix": "zorbix"}), []
    fail_on("poison", classifier)
    assert store.replay(letters.path, classifier, written.extend) == Tally(replayed=1, left=3)
    assert store.replay(letters.path, classifier, written.extend) == Tally(replayed=0, left=3)
    assert [result.id for result in written] == ["1"]

    done = cli("dead-letters", "replay", "--brand", "zorbix=zorbix", "--model", sample_model)
    assert json.loads(done.stdout)["id"] == "2"
    assert sorted(post.id for post in stored_posts(letters.db)) == ["0", "1", "2"]
    left = map(json.loads, cli("dead-letters", "list").stdout.splitlines())
    assert [(one["offset"], one["replayable"]) for one in left] == [(2, False), (3, False)]


def test_a_replay_without_the_stores_brands_is_refused(letters, sample_model):
    with pytest.raises(MoodwireError, match="give --brand"):
        store.replay(letters.path, Classifier(sample_model), print)
