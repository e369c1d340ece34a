"""The `bluesky` source: every post from Jetstream, matched here against the brands."""

import functools
import logging
from collections.abc import Callable

import aiohttp
from msgspec import Struct

from moodwire.posts.record import Deletion, Post
from moodwire.posts.wire import bluesky as wire
from moodwire.stream.sources import web
from moodwire.stream.sources.base import Context, Recent
from moodwire.stream.sources.messages import BrandFilter, parse, rejecting
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.positions import PositionFile
from moodwire.stream.sources.retry import Interruption, stay_connected

log = logging.getLogger(__name__)

# Hosts stamp an event at slightly different times, so resuming starts this much earlier.
_REWIND_MICROSECONDS = 5_000_000
_REPLAY_HOURS = 36


class JetstreamPosition(Struct):
    time_us: int


class BlueskySource:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._url = web.checked_url(context.settings.bluesky_url, "MOODWIRE_BLUESKY_URL", "wss")
        self._file = PositionFile(context.data_dir, "bluesky")
        self._position = self._file.load(JetstreamPosition)
        self._filter = BrandFilter(context.brands)
        self._seen = Recent()
        self._kept = Recent()

    async def run(self, outlet: Outlet) -> None:
        connection = functools.partial(self._read_connection, outlet)
        await stay_connected(outlet, self._context.clock, connection)

    async def _read_connection(self, outlet: Outlet, on_connect: Callable[[], None]) -> None:
        silence = self._context.settings.silence_seconds
        url = (
            self._url.with_path("/subscribe", keep_query=True)
            if self._url.path == "/"
            else self._url
        )
        timeout = aiohttp.ClientWSTimeout(ws_receive=silence, ws_close=1)
        async with (
            web.session(silence) as session,
            session.ws_connect(url.update_query(self._query()), timeout=timeout) as socket,
        ):
            on_connect()
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.ERROR:
                    raise Interruption("network", web.quoted(frame.data))
                records: list[Post | Deletion] = []
                with rejecting(frame.data, outlet):
                    records = await self._read_frame(frame.data)
                await outlet.put(
                    [record for record in records if isinstance(record, Post)],
                    [record for record in records if isinstance(record, Deletion)],
                    self._file.at(self._position) if self._position else None,
                )

    def _query(self) -> dict[str, str | int]:
        version_2 = self._url.path.startswith("/xrpc/")
        query: dict[str, str | int] = {}
        query["collections" if version_2 else "wantedCollections"] = wire.COLLECTION
        if self._position:
            query["cursor"] = self._position.time_us - _REWIND_MICROSECONDS
            hours = (self._context.clock.now() - self._position.time_us / 1e6) / 3_600
            if hours > _REPLAY_HOURS:
                log.warning(
                    "bluesky: last read %.0f hours ago, and Jetstream replays about %d",
                    *(hours, _REPLAY_HOURS),
                )
        return query

    async def _read_frame(self, frame: bytes | str) -> list[Post | Deletion]:
        message = parse(frame)
        if error := wire.error(message):
            raise Interruption("closed", f"Jetstream closed the connection: {web.quoted(error)}")
        records = [record for record in wire.read(message) if await self._is_wanted(record)]
        if time_us := wire.cursor(message):
            self._position = JetstreamPosition(time_us)
        return records

    async def _is_wanted(self, record: Post | Deletion) -> bool:
        # A delete has no text to match, and its post may be from before a restart.
        if isinstance(record, Deletion):
            return self._seen.add(record.id)
        if not (record.id in self._kept or await self._filter.passes(record)):
            return False
        # An edit that takes the brand out must still replace the stored post.
        self._kept.add(record.id)
        return self._seen.add_version(record)
