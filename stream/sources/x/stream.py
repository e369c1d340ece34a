"""The `x` source: the filtered stream, with its gaps filled from recent search."""

import asyncio
import functools
import logging
import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from msgspec import Struct

from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Post
from moodwire.posts.wire.fields import Message
from moodwire.stream.sources.base import Context, Recent
from moodwire.stream.sources.messages import BRAND_POLL_SECONDS, parse, rejecting
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.positions import PositionFile
from moodwire.stream.sources.retry import Interruption, persist, stay_connected
from moodwire.stream.sources.x import search
from moodwire.stream.sources.x.api import RefusedError, XApi
from moodwire.stream.sources.x.budget import BudgetSpentError
from moodwire.stream.sources.x.rules import checked_rules, sync_rules
from moodwire.stream.tasks import until_first_ends

log = logging.getLogger(__name__)

# Posts come up to 7 s late and out of order, so a gap starts this much before the last one.
_DISORDER_SECONDS = 10


class Gap(Struct):
    start: float
    end: float


class StreamPosition(Struct):
    """All is delivered up to `heard_at`, but for the gaps."""

    heard_at: float | None = None
    gaps: list[Gap] = []


class StreamSource:
    def __init__(self, context: Context, api: XApi) -> None:
        checked_rules(context.brands.poll(), "x")
        self._context = context
        self._clock = context.clock
        self._api = api
        self._file = PositionFile(context.data_dir, "x")
        self._position = self._file.load(StreamPosition) or StreamPosition()
        self._seen = Recent()
        self._synced: Brands | None = None
        self._started = False
        self._connected_at = 0.0
        self._may_have_gaps = asyncio.Event()

    async def run(self, outlet: Outlet) -> None:
        connection = functools.partial(self._read_connection, outlet)
        await until_first_ends(
            stay_connected(outlet, self._clock, connection), self._fill_gaps(outlet)
        )

    async def _read_connection(self, outlet: Outlet, on_connect: Callable[[], None]) -> None:
        def connected() -> None:
            on_connect()
            self._note_gap()

        on_line = functools.partial(self._read_line, outlet)
        silence = self._context.settings.silence_seconds
        try:
            if not self._api.budget.left():
                raise self._api.budget.spent()
            await self._sync_rules()
            await until_first_ends(
                self._api.stream(silence, connected, on_line), self._follow_brands()
            )
        except BudgetSpentError:
            # Filling this pause would spend tomorrow's budget on today.
            self._position.heard_at = None
            await outlet.put(position=self._file.at(self._position))
            raise
        except Interruption as interruption:
            # Among these is X's answer to an app whose rules have gone.
            if interruption.reason == "http":
                self._synced = None
            raise

    async def _read_line(self, outlet: Outlet, line: bytes) -> None:
        message: Message = {}
        if line:
            with rejecting(line, outlet):
                message = parse(line)
        else:
            self._position.heard_at = self._clock.now()
        posts = search.unseen_posts(message, self._seen, outlet)
        for post in posts:
            self._position.heard_at = self._time_of(post)
        if "errors" in message and not message.get("data"):
            log.info("x: %s", self._api.quoted(message["errors"]))
        spent = bool(message.get("data")) and self._api.budget.charge(1) <= 0
        await outlet.put(posts, position=self._file.at(self._position))
        if spent:
            raise self._api.budget.spent()

    def _time_of(self, post: Post) -> float:
        """After a wait for Kafka, what is read now may have been posted long ago."""
        now, posted = self._clock.now(), post.edited_at or post.created_at
        return max(self._connected_at, min(now, posted.timestamp())) if posted else now

    async def _sync_rules(self) -> None:
        brands = self._context.brands.poll()
        if brands is self._synced:
            return
        try:
            await sync_rules(self._api, brands)
        except (Interruption, RefusedError):
            raise
        except MoodwireError as error:
            if not self._started:
                raise
            log.error("x: %s", error)
        self._synced, self._started = brands, True

    async def _follow_brands(self) -> None:
        while True:
            await asyncio.sleep(BRAND_POLL_SECONDS)
            await persist("x rules", self._clock, self._sync_rules, lambda _: True)

    def _note_gap(self) -> None:
        position, now = self._position, self._clock.now()
        if position.heard_at is not None:
            start = min(position.heard_at, now) - _DISORDER_SECONDS
            if position.gaps and position.gaps[-1].end >= start:
                position.gaps[-1].end = now
            else:
                position.gaps.append(Gap(start, now))
        position.heard_at = self._connected_at = now
        self._may_have_gaps.set()

    async def _fill_gaps(self, outlet: Outlet) -> None:
        gaps = self._position.gaps
        while True:
            await self._may_have_gaps.wait()
            self._may_have_gaps.clear()
            while gaps:
                # Search lags, so the end of a gap has to wait. The rest of a long one need not.
                gap, delay = gaps[0], search.SEARCH_DELAY_SECONDS
                if gap.start > self._clock.now() - 2 * delay:
                    await self._clock.sleep(max(0, gap.end + delay + 1 - self._clock.now()))
                end = min(math.ceil(gap.end), math.floor(self._clock.now() - delay))
                await self._fill(gap.start, end, outlet)
                # Another disconnect may have lengthened the gap meanwhile.
                gap.start = end
                if gap.end <= end:
                    gaps.pop(0)
                await outlet.put(position=self._file.at(self._position))

    async def _fill(self, start: float, end: float, outlet: Outlet) -> None:
        since, until = (
            search.within_reach(start, self._clock.now()),
            datetime.fromtimestamp(end, UTC),
        )
        span = f"the gap from {since:%F %T} to {until:%F %T} UTC"
        bounds: dict[str, object] = {"start_time": since, "end_time": until}
        # The past may not starve the live stream.
        keep_back = self._api.budget.left() // 2
        for query in _joined(self._context.brands.current.rules().values()):
            try:
                async for page in search.pages(
                    self._api, query, bounds, "x gap", _passes, keep_back
                ):
                    await search.put_unseen(page, self._seen, outlet)
            except BudgetSpentError:
                log.warning("x: %s is not whole: it may use only half of the budget left", span)
                return
            except RefusedError as error:
                log.warning("x: %s is not whole: %s", span, error)
        log.info("x: searched %s", span)


def _passes(interruption: Interruption) -> bool:
    return not isinstance(interruption, BudgetSpentError)


def _joined(rules: Iterable[str]) -> list[str]:
    """As few search queries as hold all the rules. AND binds tighter, so they need no brackets."""
    queries: list[str] = []
    for rule in dict.fromkeys(rules):
        both = f"{queries[-1]} OR {rule}" if queries else ""
        # Search refuses `sample:`, which should cost no other brand its posts.
        if 0 < len(both) <= search.LONGEST_QUERY and "sample:" not in both:
            queries[-1] = both
        else:
            queries.append(rule)
    return queries
