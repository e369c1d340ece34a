"""What a source is, and what it is given."""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from moodwire.posts.brands import LiveBrands
from moodwire.posts.record import Post
from moodwire.stream.settings.sources import SourceSettings
from moodwire.stream.sources.outlet import Outlet

_REMEMBERED = 100_000


class Source(Protocol):
    async def run(self, outlet: Outlet) -> None:
        """Put posts until there are no more, or until cancelled."""


class Clock:
    """Unix time. Tests replace it, so that a back-off takes no real time."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


@dataclass(frozen=True)
class Context:
    settings: SourceSettings
    brands: LiveBrands
    data_dir: Path
    clock: Clock


class Recent:
    """The latest keys seen, to know a repeat in bounded memory."""

    def __init__(self) -> None:
        self._new: set[Hashable] = set()
        self._old: set[Hashable] = set()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._new or key in self._old

    def add(self, key: Hashable) -> bool:
        """Remember the key, and say whether it is new."""
        if key in self:
            return False
        if len(self._new) == _REMEMBERED:
            self._old, self._new = self._new, set()
        self._new.add(key)
        return True

    def add_version(self, post: Post) -> bool:
        """Like `add`. An edit has its post's id, and is new all the same."""
        return self.add(hash((post.id, post.text, post.edited_at)))
