"""Fetched records as small structs. aiokafka's own cost a tenth of all that a post costs us.

This builds on aiokafka's private API, and touches only the consumer that it is given.
"""

from collections import OrderedDict
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import FetchResult
from msgspec import Struct


class Fetched(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int | None  # in milliseconds
    key: bytes | None
    value: bytes | None


def use_lean_records(started: AIOKafkaConsumer) -> None:
    started._fetcher._records = _LeanResults(started._fetcher._records)


class _LeanResults(OrderedDict[TopicPartition, Any]):
    """Where a consumer keeps each partition's answer, which it unpacks only when asked."""

    def __setitem__(self, origin: TopicPartition, result: Any) -> None:
        topic, partition = origin
        if isinstance(result, FetchResult):
            result._partition_records._consumer_record = lambda _, record: Fetched(
                topic, partition, record.offset, record.timestamp, record.key, record.value
            )
        super().__setitem__(origin, result)
