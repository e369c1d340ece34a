"""The Faust app: a topic, an agent, and a consumer that makes a whole batch one event.

Faust spends four asyncio tasks on an event, which would cap the worker near 17,000 posts a second
if each post were one. Its own consumer also acknowledges what it drops in a rebalance, and can
commit past unfinished records. So this consumer leaves fetching and offsets to our `Reader`, and
has one batch under way at a time. It builds on Faust's private API; no other file does.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import faust
from faust.app.base import BootStrategy
from faust.transport.drivers.aiokafka import Consumer, Transport
from faust.types import TP, ConsumerMessage, Message
from mode import Service, ServiceT

from moodwire.stream.lean_records import Fetched
from moodwire.stream.reader import Reader
from moodwire.stream.settings.worker import WorkerSettings

Batch = list[Fetched]

_EVERY_PARTITION = -1
_COMMIT_SECONDS = 1.0
_faust_log = logging.getLogger("faust")


async def run_agent(
    topic: str,
    reader: Reader,
    settings: WorkerSettings,
    deliver: Callable[[Batch], Awaitable[None]],
    stop: asyncio.Event,
) -> None:
    """Pass each batch to `deliver` until `stop`. If that raises, no later offset is committed."""
    # Faust reports a late timer as a warning, and a busy worker's timers are late.
    for name in ("faust", "mode"):
        logging.getLogger(name).setLevel(logging.ERROR)
    app = _App(topic, reader, settings, stop)

    @app.agent(app.topic(topic, value_serializer="raw"))
    async def score_posts(batches: Any) -> None:
        async for event in batches.noack().events():
            try:
                await deliver(event.value)
            except Exception as error:
                # Faust would restart the agent, and go on past this batch.
                app.fail(error)
            else:
                event.ack()

    try:
        await app.start()
        await app.until_drained()
    finally:
        await app.stop()


class _BatchConsumer(Consumer):
    app: "_App"
    logger = _faust_log

    def _new_consumer_thread(self) -> Any:
        # Scoring has its own thread, so the event loop is free for fetches and heartbeats.
        return Service(loop=self.loop)

    def assignment(self) -> set[TP]:
        # Faust pauses, clears and seeks the partitions that it knows of.
        return set()

    async def subscribe(self, topics: Iterable[str]) -> None:
        await self.app.topics.on_partitions_assigned({TP(t, _EVERY_PARTITION) for t in topics})
        self.app.flow_control.resume()
        await self.app._fetcher.maybe_start()

    async def _drain_messages(self, fetcher: ServiceT) -> None:
        app, settings = self.app, self.app.worker_settings
        try:
            while True:
                batch = await app.reader.fetch(1, settings.batch_size, settings.batch_wait_ms / 1e3)
                if app.stop_requested.is_set():
                    return  # the batch stays in Kafka
                if batch:
                    app.idle.clear()
                    await self.callback(self._as_message(batch))
                    await app.idle.wait()
        except Exception as error:
            app.fail(error)

    def _as_message(self, batch: Any) -> ConsumerMessage:
        topic, generation = self.app.raw_topic, self.app.consumer_generation_id
        return ConsumerMessage(
            topic, _EVERY_PARTITION, 0, 0, 0, None, None, batch, None, generation_id=generation
        )

    def ack(self, message: Message) -> bool:
        self._unacked_messages.discard(message)
        self.app.reader.finish()
        self.app.idle.set()
        return True

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        try:
            if not self.should_stop:  # the last commit is the caller's, who can limit its time
                await self.app.reader.flush()
        except Exception as error:
            self.app.fail(error)
        return True


class _Transport(Transport):
    Consumer = _BatchConsumer


class _Boot(BootStrategy):
    def server(self) -> list[ServiceT]:
        """No web server, tables or producer of Faust's."""
        return [self.app.consumer, self.app.agents, self.app.topics]


class _App(faust.App):
    BootStrategy = _Boot
    logger = _faust_log

    def __init__(
        self, topic: str, reader: Reader, settings: WorkerSettings, stop: asyncio.Event
    ) -> None:
        super().__init__(
            "moodwire",
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            broker_commit_interval=_COMMIT_SECONDS,
            stream_wait_empty=False,
        )
        self.raw_topic, self.reader, self.worker_settings = topic, reader, settings
        self.stop_requested, self.idle = stop, asyncio.Event()
        self.idle.set()
        self._outcome: asyncio.Future[None] = self.loop.create_future()

    async def until_drained(self) -> None:
        """Return once a stop is asked for and the batch under way is delivered, or raise."""

        async def drain() -> None:
            await self.stop_requested.wait()
            await self.idle.wait()
            if not self._outcome.done():
                self._outcome.set_result(None)

        self.add_future(drain())
        await self._outcome

    def fail(self, error: Exception) -> None:
        if not self._outcome.done():
            self._outcome.set_exception(error)

    async def on_first_start(self) -> None:
        # In place of making folders for tables, and of waiting a second for any to turn up.
        self.tables._tables_registered.set()  # type: ignore[attr-defined]

    async def on_stop(self) -> None:
        await self._fetcher.stop()

    def _new_transport(self) -> Transport:
        return _Transport(self.conf.broker_consumer, self)
