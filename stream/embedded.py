"""A broker inside this process: librdkafka's in-memory cluster, which speaks Kafka on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from moodwire.stream.backpressure import Backpressure
from moodwire.stream.kafka import Cluster
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.topics import topics_of

_WARNINGS_AND_WORSE = 4  # as syslog counts


@contextmanager
def embedded_broker(settings: KafkaSettings) -> Iterator[Cluster]:
    """Run a broker until the block ends. It has no TLS or login, whatever the settings say."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": _WARNINGS_AND_WORSE})
    try:
        # It has no CreateTopics; asking for a topic creates it.
        for topic in topics_of(settings):
            (broker,) = host.list_topics(topic, timeout=30).brokers.values()
        plain = KafkaSettings(
            broker=f"{broker.host}:{broker.port}",
            topic_prefix=settings.topic_prefix,
            broker_timeout=settings.broker_timeout,
        )
        yield Cluster(plain, backpressure=Backpressure())
    finally:
        host.close()
