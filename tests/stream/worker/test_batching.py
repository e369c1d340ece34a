import asyncio
import itertools

from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from tests.support.kafka import produce
from tests.support.worker import eventually, post, running_worker


async def test_a_burst_is_batched_and_a_single_post_does_not_wait_for_more(kafka_cluster, tmp_path):
    broker, topic = kafka_cluster.settings.broker, kafka_cluster.topics.raw
    produce(broker, topic, map(post, range(1000)))
    async with running_worker(kafka_cluster, tmp_path, batch_size=250) as worker:
        await eventually(lambda: worker.metric("posts_scored_total") == 1000)
        assert 4 <= worker.metric("batch_size_posts_count") <= 8
        assert worker.metric("batch_size_posts_bucket", le="256.0") >= 4
        await worker.publish(topic, [post(1000)])
        await eventually(lambda: worker.metric("posts_scored_total") == 1001)


async def test_a_steady_trickle_does_not_put_off_the_deadline(kafka_cluster):
    topic = kafka_cluster.topics.raw

    async def trickle():
        for number in itertools.count():
            await publisher.publish(topic, [post(number)])
            await asyncio.sleep(0.01)

    async with Publisher(kafka_cluster) as publisher, Reader(kafka_cluster, "g", [topic]) as reader:
        trickling = asyncio.create_task(trickle())
        batch = await reader.fetch(wait=60, most=1_000_000, linger=1)
        trickling.cancel()
    assert 1 < len(batch) < 1_000_000


async def test_a_full_batch_does_not_wait_for_the_deadline(embedded_cluster):
    topic = embedded_cluster.topics.raw
    produce(embedded_cluster.settings.broker, topic, map(post, range(10)))
    async with Reader(embedded_cluster, "g", [topic]) as reader:
        assert len(await reader.fetch(wait=60, most=10, linger=3600)) == 10
