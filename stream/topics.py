"""The topics' names, and their creation."""

import logging
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from moodwire.posts.errors import MoodwireError
from moodwire.stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_MOST_REPLICAS = 3


class Topics(NamedTuple):
    """In the order of flow: a topic's records lead only to records on later topics."""

    raw: str = "tweets.raw"
    deleted: str = "tweets.deleted"
    scored: str = "tweets.scored"
    dead: str = "tweets.dead"
    windows: str = "brands.windows"
    alerts: str = "brands.alerts"


def prefixed(name: str, settings: KafkaSettings) -> str:
    """The name of a topic or a consumer group on this cluster."""
    return (settings.topic_prefix or "") + name


def topics_of(settings: KafkaSettings) -> Topics:
    return Topics(*(prefixed(name, settings) for name in Topics()))


async def create_topics(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
    """Create the topics that are missing. Those that exist keep their own configuration."""
    existing = await admin.list_topics()
    missing = [name for name in topics_of(settings) if name not in existing]
    if not missing:
        return
    replicas = min(_MOST_REPLICAS, len((await admin.describe_cluster())["brokers"]))
    config = {"retention.ms": str(round(settings.retention_hours * 3_600_000))}
    # Retention deletes whole segments, and a quiet topic's last one never fills.
    config["segment.ms"] = str(max(60_000, int(config["retention.ms"]) // 10))
    answer = await admin.create_topics(
        [NewTopic(name, settings.partitions, replicas, topic_configs=config) for name in missing]
    )
    for name, code, *_ in answer.topic_errors:
        error = errors.for_code(code)
        if error is errors.NoError:
            log.debug("Created %s", name)
        elif error.retriable:
            raise error()
        elif error is not errors.TopicAlreadyExistsError:
            raise MoodwireError(
                f"Kafka refused to create {name}: {error.__name__}; "
                "create it yourself, or allow this user to"
            )


async def read_batch_limits(admin: AIOKafkaAdminClient, topics: Topics) -> dict[str, int]:
    """The largest batch, in bytes, that each topic takes, where this user may ask."""
    questions = [
        ConfigResource(ConfigResourceType.TOPIC, name, {"max.message.bytes": None})
        for name in topics
    ]
    return {
        name: int(entry[1])
        for answer in await admin.describe_configs(questions)
        for _code, _message, _kind, name, entries in answer.resources
        for entry in entries
    }
