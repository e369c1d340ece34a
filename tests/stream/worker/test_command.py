"""`moodwire worker` as a process on real Kafka, under SIGTERM. SIGKILL is in tests/faults."""

import asyncio
import re

from tests.support.kafka import produce
from tests.support.worker import eventually, moodwire_process, post, results, running_worker

POSTS = 20_000


def scored_by(worker):
    found = re.search(r"^moodwire_batch_size_posts_sum (\S+)", worker.get("/metrics")[1], re.M)
    return float(found[1]) if found else 0


async def test_sigterm_under_load_loses_and_repeats_nothing(kafka_cluster, sample_model, tmp_path):
    broker = kafka_cluster.settings.broker
    produce(broker, kafka_cluster.topics.raw, map(post, range(POSTS)))
    options = ["--broker", broker, "--model", sample_model, "--batch-size", 5]
    with moodwire_process("worker", *options) as worker:
        await eventually(lambda: scored_by(worker) > 2000)
        assert worker.get("/healthz") == (200, "ok\n")
        worker.terminate()
        assert worker.wait(60) == 0
    assert len(results(kafka_cluster)) < POSTS
    async with running_worker(kafka_cluster, tmp_path):
        await asyncio.to_thread(results, kafka_cluster, ids=POSTS)
    ids = [int(result["id"]) for result in results(kafka_cluster)]
    assert sorted(ids) == list(range(POSTS))


def test_without_a_broker_it_says_what_to_do(cli):
    finished = cli("worker")
    assert finished.returncode == 1
    assert finished.stderr.startswith("moodwire: no broker; give --broker")
