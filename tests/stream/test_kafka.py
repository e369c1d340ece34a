"""Reaching Kafka: topics and clear failures."""

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from msgspec.structs import replace

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import client_options, connect
from moodwire.stream.settings.kafka import KafkaSettings
from tests.support.kafka import free_port

PASSWORD = "made-up-password"


async def test_topics_are_created_with_partitions_and_retention(kafka_settings):
    cluster = await connect(replace(kafka_settings, partitions=3, retention_hours=2))
    await connect(kafka_settings)  # a second start leaves them as they are
    admin = AIOKafkaAdminClient(**client_options(kafka_settings))
    await admin.start()
    described = await admin.describe_topics(list(cluster.topics))
    question = ConfigResource(ConfigResourceType.TOPIC, cluster.topics.raw, {"retention.ms": None})
    (answer,) = await admin.describe_configs([question])
    await admin.close()
    assert [len(topic["partitions"]) for topic in described] == [3] * len(cluster.topics)
    assert answer.resources[0][-1][0][1] == "7200000"


async def test_an_absent_broker_is_named():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(MoodwireError, match=f"no answer from Kafka at {address}"):
        await connect(KafkaSettings(address, broker_timeout=0.2))


async def test_one_broker_of_several_is_enough(kafka_settings):
    several = f"127.0.0.1:{free_port()}, {kafka_settings.broker}"
    assert (await connect(replace(kafka_settings, broker=several))).batch_limits


@pytest.mark.parametrize("broker", ["localhost:port", "a:1,", "a:99999", f"u:{PASSWORD}@a:1"])
def test_a_wrong_address_is_refused_without_repeating_it(broker):
    with pytest.raises(MoodwireError, match="write HOST:PORT") as refusal:
        client_options(KafkaSettings(broker))
    assert PASSWORD not in str(refusal.value)
