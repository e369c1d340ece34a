"""A real Kafka for tests and benchmarks, and plain ways to write and read its topics."""

import os
import re
import socket
import subprocess
import time
import uuid
from contextlib import suppress
from itertools import chain
from pathlib import Path

TOOL = Path(__file__).resolve().parents[3] / "shared" / "tools" / "kafka"
# Processes that test side by side start far apart.
_FIRST_PORT = 20_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw11")[2:]) % 12 * 1000
_PORTS = chain(range(_FIRST_PORT, 32_000), range(20_000, _FIRST_PORT))


def free_port():
    """Below those that the system hands out, or a connection could take it before its server."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no free port")


class KafkaServer:
    """One broker on loopback. It keeps its data and its port from `stop` to the next `start`."""

    def __init__(self, folder, properties=""):
        self.folder, self.properties, self.port = Path(folder), properties, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self):
        from confluent_kafka import KafkaException
        from confluent_kafka.admin import AdminClient

        with (self.folder / "kafka.log").open("ab") as log:
            self.process = subprocess.Popen(
                ["bash", TOOL, "start", self.folder, str(self.port)],
                env={**os.environ, "KAFKA_EXTRA_PROPERTIES": self.properties},
                stdout=log,
                stderr=log,
            )
        admin = AdminClient(_config(self.address) | {"reconnect.backoff.max.ms": 200})
        while self.process.poll() is None:
            try:
                if admin.list_topics(timeout=1).controller_id >= 0:
                    return self
            except KafkaException:
                pass
            time.sleep(0.2)
        raise RuntimeError(f"Kafka did not start; see {self.folder}/kafka.log")

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    def add_scram_user(self, name, password):
        """This Kafka keeps them in ZooKeeper, which only its own Java tool can write to."""
        java, *arguments = Path(f"/proc/{self.process.pid}/cmdline").read_text().split("\0")
        log = (self.folder / "kafka.log").read_text()
        zookeeper = re.findall(r"zookeeper.connect = (\S+)", log)[-1]
        tool = [java, "-cp", arguments[arguments.index("-cp") + 1], "kafka.admin.ConfigCommand"]
        change = f"--alter --entity-type users --entity-name {name} --zookeeper {zookeeper}"
        secret = "--add-config=" + ",".join(
            f"SCRAM-SHA-{bits}=[password={password}]" for bits in (256, 512)
        )
        subprocess.run([*tool, *change.split(), secret], check=True, capture_output=True)

    __enter__, __exit__ = start, stop


async def create_topic(settings, name, partitions, config=None):
    from aiokafka.admin import AIOKafkaAdminClient, NewTopic

    admin = AIOKafkaAdminClient(bootstrap_servers=settings.broker)
    await admin.start()
    await admin.create_topics([NewTopic(settings.topic_prefix + name, partitions, 1, None, config)])
    await admin.close()


def produce(broker, topic, values, **config):
    """Write values, or (key, value) pairs, as any other program would."""
    from confluent_kafka import Producer

    producer = Producer(_config(broker) | {"queue.buffering.max.messages": 0} | config)
    for item in values:
        key, value = item if isinstance(item, tuple) else (None, item)
        producer.produce(topic, value, key)
    assert producer.flush(300) == 0


def consume(broker, topic, until=None, timeout=120):
    """A topic's messages from its start: up to its present end, or until `until(messages)`."""
    messages = []
    for batch, at_end in _batches(broker, topic, timeout):
        messages += batch
        if until(messages) if until else at_end:
            break
    return messages


def read_topic(broker, topic):
    """The same one at a time, for a topic too large to hold."""
    for batch, at_end in _batches(broker, topic, timeout=1200):
        yield from batch
        if at_end:
            return


def _batches(broker, topic, timeout):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

    options = {"group.id": uuid.uuid4().hex, "enable.partition.eof": True, "fetch.wait.max.ms": 50}
    options |= {"enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    deadline = time.monotonic() + timeout
    with Consumer(_config(broker) | options) as consumer:
        unread = set(consumer.list_topics(topic, timeout).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        while time.monotonic() < deadline:
            batch = consumer.consume(50_000, 0.1)
            unread -= {message.partition() for message in batch if message.error()}
            yield [message for message in batch if not message.error()], not unread
    raise TimeoutError(f"too few messages on {topic}")


def committed(broker, group, topic):
    """The sum of a group's committed offsets."""
    return sum(offset for offset, _ in _offsets(broker, group, topic))


def lag(broker, group, *topics):
    """How many records of these topics the group has not committed."""
    return sum(end - offset for topic in topics for offset, end in _offsets(broker, group, topic))


def _offsets(broker, group, topic):
    from confluent_kafka import Consumer, TopicPartition

    with Consumer(_config(broker) | {"group.id": group}) as consumer:
        numbers = consumer.list_topics(topic, 60).topics[topic].partitions
        partitions = consumer.committed([TopicPartition(topic, number) for number in numbers], 60)
        return [(max(0, p.offset), consumer.get_watermark_offsets(p, 60)[1]) for p in partitions]


def _config(broker):
    return {"bootstrap.servers": broker, "log_level": 0}
