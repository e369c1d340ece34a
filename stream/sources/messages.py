"""From a live platform's message to records. What cannot be read becomes a dead letter."""

import asyncio
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from moodwire.posts.brands import Brands, LiveBrands
from moodwire.posts.record import BadPostError, Post
from moodwire.posts.wire.fields import Message
from moodwire.stream.sources.outlet import Outlet

log = logging.getLogger(__name__)

BRAND_POLL_SECONDS = 1


def parse(line: bytes | str) -> Message:
    try:
        try:
            message = msgspec.json.decode(line)
        except msgspec.DecodeError:
            # A cut-off text can end in half an emoji, which nothing downstream could encode.
            loose = json.dumps(json.loads(line), ensure_ascii=False)
            message = json.loads(loose.encode(errors="replace"))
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
