"""Waiting until what this process has written has been dealt with."""

import asyncio
from contextlib import AsyncExitStack

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from moodwire.stream.kafka import client_options
from moodwire.stream.monitor.service import GROUP as MONITOR_GROUP
from moodwire.stream.publisher import Publisher
from moodwire.stream.topics import prefixed
from moodwire.stream.worker.service import GROUP as WORKER_GROUP

_POLL_SECONDS = 0.2


async def drain(publisher: Publisher) -> None:
    """Return once every post is scored, and the monitor has stored the results."""
    settings, topics = publisher.cluster.settings, publisher.topics
    if publisher.cluster.backpressure:
        await publisher.settled()
        return
    # Other processes may share the partitions, so only the groups' offsets tell.
    async with AsyncExitStack() as stack:
        admin = AIOKafkaAdminClient(**client_options(settings))
        stack.push_async_callback(admin.close)
        for group, names in (
            (WORKER_GROUP, {topics.raw}),
            (MONITOR_GROUP, {topics.scored, topics.deleted, topics.dead}),
        ):
            ends = {to: end for to, end in publisher.ends.items() if to.topic in names}
            while not await _passed(admin, prefixed(group, settings), ends):  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)


async def _passed(admin: AIOKafkaAdminClient, group: str, ends: dict[TopicPartition, int]) -> bool:
    try:
        await admin.start()
        reached = await admin.list_consumer_group_offsets(group)
    except KafkaError:
        return False  # if it lasts, the worker's watchdog ends the run
    return all(to in reached and reached[to].offset >= end for to, end in ends.items())
