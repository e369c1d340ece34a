"""From a live platform's message to records. What cannot be read becomes a dead letter."""

import asyncio
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from moodwire.posts.brands import Brands, LiveBrands
from moodwire.posts.record import BadPostError, Post
from moodwire.posts.wire.fields import Message
from moodwire.stream.sources.outlet import Outlet

log = logging.getLogger(__name__)

BRAND_POLL_SECONDS = 1


def parse(line: bytes | str) -> Message:
    try:
        # Unlike msgspec, this takes the half emoji that a cut-off post can end in.
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadPostError(f"not JSON: {error}") from None
    if not isinstance(message, dict):
        raise BadPostError("not a JSON object")
    return message


@contextmanager
def rejecting(received: bytes | str | Message, outlet: Outlet) -> Iterator[None]:
    """If the block finds what was received malformed, that is rejected and the source goes on."""
    try:
        yield
    except BadPostError as error:
        if isinstance(received, dict):
            received = json.dumps(received, separators=(",", ":"))
        outlet.reject(str(error), received.encode() if isinstance(received, str) else received)


class BrandFilter:
    """For platforms that send everything. With no brands, every post passes."""

    def __init__(self, brands: LiveBrands) -> None:
        self._live = brands
        self._brands: Brands | None = None
        self._next_poll = 0.0

    async def passes(self, post: Post) -> bool:
        if self._brands is None or time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + BRAND_POLL_SECONDS
            if (brands := self._live.poll()) is not self._brands:
                await asyncio.to_thread(brands.warm)
                self._brands = brands
                if not brands:
                    log.warning("No brands are set, so every post is kept; see --brand")
        return not self._brands or bool(self._brands.match([post])[0])
