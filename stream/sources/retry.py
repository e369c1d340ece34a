"""When to try again. The waits are those that X prescribes, and serve for every platform."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Literal, NoReturn, TypeVar

from moodwire.posts.errors import MoodwireError
from moodwire.stream.sources.base import Clock
from moodwire.stream.sources.outlet import Outlet

log = logging.getLogger(__name__)

Reason = Literal["closed", "silence", "network", "http", "rate_limit", "budget"]

T = TypeVar("T")

# Reconnecting at once after this long stays under X's 50 connections in 15 minutes.
_STABLE_SECONDS = 25


class Interruption(MoodwireError):  # noqa: N818
    """A failure that passes. `not_before` is the Unix time that the server says to wait for."""

    def __init__(self, reason: Reason, message: str, not_before: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.not_before = not_before


class Backoff:
    def __init__(self, name: str, clock: Clock) -> None:
        self._name = name
        self._clock = clock
        self._failures: Counter[str] = Counter()

    def reset(self) -> None:
        self._failures.clear()

    async def wait(self, interruption: Interruption, was_connected: bool = False) -> None:
        # A connection that is accepted and then lost is one class, however it was lost.
        kind = "closed" if was_connected else interruption.reason
        earlier = self._failures[kind]
        self._failures[kind] += 1
        doubling = 2.0 ** min(earlier, 10)
        seconds = {
            "closed": min(doubling / 2, 60) if earlier else 0,
            "http": min(5 * doubling, 320),
            "rate_limit": min(60 * doubling, 3_840),
        }.get(kind, min(0.25 * (earlier + 1), 16))
        seconds = max(seconds, interruption.not_before - self._clock.now())
        log.warning("%s: %s; trying again in %g s", self._name, interruption, round(seconds, 2))
        await self._clock.sleep(seconds)


async def stay_connected(
    outlet: Outlet, clock: Clock, read: Callable[[Callable[[], None]], Awaitable[None]]
) -> NoReturn:
    """Call `read` for one connection after another. It calls its argument once it is connected."""
    backoff = Backoff(outlet.name, clock)
    since: float | None = None

    def on_connect() -> None:
        nonlocal since
        since = clock.now()
        outlet.connected()
        log.info("%s: connected", outlet.name)

    while True:
        since = None
        try:
            await read(on_connect)
            interruption = Interruption("closed", "the server closed the connection")
        except Interruption as error:
            interruption = error
        outlet.disconnected(interruption.reason)
        if since is not None and clock.now() - since >= _STABLE_SECONDS:
            backoff.reset()
        await backoff.wait(interruption, was_connected=since is not None)


async def persist(
    name: str,
    clock: Clock,
    attempt: Callable[[], Awaitable[T]],
    keep_trying: Callable[[Interruption], bool],
) -> T:
    """Repeat a request, with back-off, until it succeeds or `keep_trying` says no."""
    backoff = Backoff(name, clock)
    while True:
        try:
            return await attempt()
        except Interruption as interruption:
            if not keep_trying(interruption):
                raise
            await backoff.wait(interruption)
