"""The `mastodon` source: one server's public stream, matched here against the brands."""

import functools
from collections.abc import AsyncIterator, Callable

import aiohttp
from yarl import URL

from moodwire.posts.bodies import read_up_to
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import BadPostError, Deletion, Post
from moodwire.posts.wire import mastodon as wire
from moodwire.posts.wire.fields import expecting
from moodwire.stream.sources import web
from moodwire.stream.sources.base import Context
from moodwire.stream.sources.database import Database
from moodwire.stream.sources.messages import BrandFilter, parse, rejecting
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.retry import Interruption, stay_connected

_REMEMBERED_POSTS = 1_000_000
_LARGEST_EVENT_BYTES = 2**21


class MastodonSource:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        if not settings.mastodon_url:
            raise MoodwireError(
                "mastodon needs a server; give --mastodon-url, and its MOODWIRE_MASTODON_TOKEN"
            )
        self._context = context
        self._url = web.checked_url(settings.mastodon_url, "MOODWIRE_MASTODON_URL").origin()
        self._token = web.checked_token(
            settings.mastodon_token,
            "MOODWIRE_MASTODON_TOKEN",
            "a token with read:statuses, from Preferences > Development on that server",
        )
        self._filter = BrandFilter(context.brands)
        self._kept = _KeptPosts(context, self._url)

    async def run(self, outlet: Outlet) -> None:
        connection = functools.partial(self._read_connection, outlet)
        await stay_connected(outlet, self._context.clock, connection)

    async def _read_connection(self, outlet: Outlet, on_connect: Callable[[], None]) -> None:
        async with web.session(self._context.settings.silence_seconds, self._token) as session:
            url = await self._streaming_host(session) / "api/v1/streaming/public"
            async with session.get(url, allow_redirects=False) as response:
                self._check(response.status)
                on_connect()
                async for name, data in _events(response.content):
                    with rejecting(data, outlet):
                        await self._read_event(name, data, outlet)
                    await outlet.put()

    async def _streaming_host(self, session: aiohttp.ClientSession) -> URL:
        async with session.get(self._url / "api/v2/instance", allow_redirects=False) as response:
            if response.status == 429 or response.status >= 500:
                raise web.refusal(response.status)
            try:
                with expecting("an instance"):
                    instance = parse(await read_up_to(response, _LARGEST_EVENT_BYTES))
                    named = instance["configuration"]["urls"]["streaming"]
                    address = named.replace("ws", "http", 1) if named.startswith("ws") else named
            except BadPostError:
                return self._url
        return web.checked_url(address, f"the streaming address that {self._url.host} names")

    def _check(self, status: int) -> None:
        if status in (401, 403):
            raise MoodwireError(
                f"{self._url.host} answered {status}; check that MOODWIRE_MASTODON_TOKEN is from "
                "that server and has read:statuses, and that the server offers a public stream"
            )
        if status != 200:
            raise web.refusal(status)

    async def _read_event(self, name: str, data: bytes, outlet: Outlet) -> None:
        if name not in ("update", "status.update", "delete"):
            return
        payload = data.decode(errors="replace") if name == "delete" else parse(data)
        message = {"event": name, "payload": payload}
        for record in wire.read(message):
            if isinstance(record, Post):
                local_id = str(wire.local_id(message))
                # An edit that takes the brand out must still replace the stored post.
                if await self._filter.passes(record) or self._kept.id_of(local_id):
                    self._kept.add(local_id, record.id)
                    await outlet.put([record])
            elif post_id := self._kept.id_of(record.id):
                await outlet.put(deletions=[Deletion(post_id, record.source)])


class _KeptPosts:
    """A delete names a post only by the server's own id, so those ids are kept across restarts."""

    def __init__(self, context: Context, server: URL) -> None:
        table = "posts (local_id TEXT UNIQUE, id TEXT)"
        self._database = Database(context.data_dir, f"mastodon-{server.raw_host}", table)

    def add(self, local_id: str, post_id: str) -> None:
        with self._database.transaction() as database:
            row = database.execute(
                "REPLACE INTO posts VALUES (?, ?)", (local_id, post_id)
            ).lastrowid
            database.execute("DELETE FROM posts WHERE rowid <= ? - ?", (row, _REMEMBERED_POSTS))

    def id_of(self, local_id: str) -> str | None:
        with self._database.transaction() as database:
            row = database.execute(
                "SELECT id FROM posts WHERE local_id = ?", (local_id,)
            ).fetchone()
        return row[0] if row else None


async def _events(lines: aiohttp.StreamReader) -> AsyncIterator[tuple[str, bytes]]:
    """The name and data of each server-sent event. Heartbeats have neither."""
    name, data = "", bytearray()
    async for line in lines:
        field, _, value = line.partition(b":")
        if field == b"event":
            name = value.strip().decode(errors="replace")
        elif field == b"data":
            data += value
            if len(data) > _LARGEST_EVENT_BYTES:
                raise Interruption("network", "an event is larger than 2 MB")
        elif not line.strip():
            if data:
                yield name, bytes(data.strip())
            name, data = "", bytearray()
