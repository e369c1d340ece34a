"""The `x-search` source: polls recent search, one query a brand."""

import functools
import logging
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime

from msgspec import Struct

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Post
from moodwire.posts.wire import x as wire
from moodwire.posts.wire.fields import Message
from moodwire.stream.sources.base import Context, Recent
from moodwire.stream.sources.messages import rejecting
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.positions import PositionFile
from moodwire.stream.sources.retry import Interruption, persist
from moodwire.stream.sources.x.api import Answer, InvalidRequestError, XApi
from moodwire.stream.sources.x.rules import checked_rules

log = logging.getLogger(__name__)

LONGEST_QUERY = 512
# Search does not yet know the posts that are younger than this.
SEARCH_DELAY_SECONDS = 30
# Search reaches back a week. An hour less leaves time to page through it.
_REACH_SECONDS = 7 * 86_400 - 3_600
# X allows 450 searches in 15 minutes.
_SECONDS_PER_SEARCH = 2


class Cursor(Struct, frozen=True):
    """All is delivered up to this post. Where there is none, or it is too old, up to this time."""

    until: float
    since_id: str | None = None


class SearchSource:
    def __init__(self, context: Context, api: XApi) -> None:
        self._context = context
        self._api = api
        self._brands = context.brands.poll()
        self._queries = checked_rules(self._brands, "x-search", LONGEST_QUERY)
        self._file = PositionFile(context.data_dir, "x-search")
        self._cursors = self._file.load(dict[str, Cursor]) or {}
        self._seen = Recent()

    async def run(self, outlet: Outlet) -> None:
        clock, first_round = self._context.clock, True
        while True:
            began = clock.now()
            for query, brand in self._queries.items():
                try:
                    await self._poll(query, outlet)
                except InvalidRequestError as error:
                    refused = MoodwireError(f"brand {brand}: {error}; change its query")
                    if first_round:
                        raise refused from None
                    log.error("x-search: %s", refused)
            pace = max(
                self._context.settings.x_poll_seconds, _SECONDS_PER_SEARCH * len(self._queries)
            )
            await clock.sleep(max(0, began + pace - clock.now()))
            self._follow_brands()
            first_round = False

    def _follow_brands(self) -> None:
        if (brands := self._context.brands.poll()) is not self._brands:
            self._brands = brands
            try:
                self._queries = checked_rules(brands, "x-search", LONGEST_QUERY) if brands else {}
            except MoodwireError as error:
                log.error("x-search: keeping the queries as they were: %s", error)

    async def _poll(self, query: str, outlet: Outlet) -> None:
        now = self._context.clock.now()
        history = max(self._context.settings.x_history_hours * 3_600, 2 * SEARCH_DELAY_SECONDS)
        cursor = self._cursors.get(query) or Cursor(now - history)
        try:
            newest_id = await self._read_after(cursor, query, outlet)
        except InvalidRequestError:
            if not cursor.since_id:
                raise
            # X refuses a since_id that is over a week old, as a quiet brand's may be.
            newest_id = await self._read_after(Cursor(cursor.until), query, outlet)
        self._cursors[query] = Cursor(now - 2 * SEARCH_DELAY_SECONDS, newest_id)
        reach = now - _REACH_SECONDS
        self._cursors = {key: one for key, one in self._cursors.items() if one.until > reach}
        await outlet.put(position=self._file.at(self._cursors))

    async def _read_after(self, cursor: Cursor, query: str, outlet: Outlet) -> str | None:
        """Put every page, and return the id of the newest post known."""

        def note(interruption: Interruption) -> bool:
            outlet.disconnected(interruption.reason)
            return True

        bounds: dict[str, object] = {"since_id": cursor.since_id}
        if not cursor.since_id:
            bounds = {"start_time": within_reach(cursor.until, self._context.clock.now())}
        newest_id = None
        async for page in pages(self._api, query, bounds, outlet.name, note):
            outlet.connected()
            newest_id = newest_id or page.meta.newest_id
            await put_unseen(page, self._seen, outlet)
        return newest_id or cursor.since_id


async def pages(
    api: XApi,
    query: str,
    bounds: dict[str, object],
    name: str,
    keep_trying: Callable[[Interruption], bool],
    keep_back: int = 0,
) -> AsyncIterator[Answer]:
    """A search's pages, newest first. They leave `keep_back` posts of the budget unspent."""
    while True:
        search = functools.partial(api.search, query, bounds, keep_back)
        page = await persist(name, api.clock, search, keep_trying)
        yield page
        if not page.meta.next_token:
            return
        bounds = bounds | {"next_token": page.meta.next_token}


async def put_unseen(page: Answer, seen: Recent, outlet: Outlet) -> None:
    # Oldest first, so that an edit follows its original.
    messages = reversed(page.messages())
    await outlet.put([post for one in messages for post in unseen_posts(one, seen, outlet)])


def unseen_posts(message: Message, seen: Recent, outlet: Outlet) -> list[Post]:
    """X may repeat a post, and a post may match several queries."""
    posts = []
    with rejecting(message, outlet):
        posts = [record for record in wire.read(message) if isinstance(record, Post)]
    return list(filter(seen.add_version, posts))


def within_reach(start: float, now: float) -> datetime:
    if start < now - _REACH_SECONDS:
        log.warning("X's search reaches back a week; older posts cannot be read")
    return datetime.fromtimestamp(max(start, now - _REACH_SECONDS), UTC)
