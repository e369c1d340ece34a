"""The `file:PATH` source: replays a file, at full speed or at a given rate."""

import asyncio
import math
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import Batch, read_batches
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import Post
from moodwire.stream.sources.base import Context
from moodwire.stream.sources.outlet import Outlet

_PACED_PUTS_A_SECOND = 100


class FileSource:
    def __init__(self, context: Context, path: str, options: ReadSettings) -> None:
        self._path = path if path == "-" else Path(path).expanduser()
        if isinstance(self._path, Path) and (self._path.is_dir() or not self._path.exists()):
            raise MoodwireError(f"there is no file {path!r}; check the path after file:")
        self._options = options
        self._clock = context.clock
        self._rate = context.settings.rate
        self._due = 0.0

    async def run(self, outlet: Outlet) -> None:
        outlet.connected()
        batches = read_batches(self._path, self._options)
        while batch := await _next_of(batches):
            for bad in batch.bad:
                outlet.reject_row(
                    f"file:{self._path}", bad.line, f"line {bad.line}: {bad.reason}", bad.raw
                )
            if self._rate:
                await self._pace(batch.posts, self._rate, outlet)
            await outlet.put([] if self._rate else batch.posts, batch.deletions)
            outlet.progress = batch.progress

    async def _pace(self, posts: list[Post], rate: float, outlet: Outlet) -> None:
        step = math.ceil(rate / _PACED_PUTS_A_SECOND)
        for start in range(0, len(posts), step):
            now = self._clock.now()
            # A short delay is made up for. A long one, such as a wait for Kafka, brings no burst.
            self._due = now if now - self._due > 1 else self._due
            await self._clock.sleep(max(0, self._due - now))
            some = posts[start : start + step]
            self._due += len(some) / rate
            await outlet.put(some)


async def _next_of(batches: Iterator[Batch]) -> Batch | None:
    """Reads in a daemon thread, as an idle pipe would keep the process from ever ending."""
    result: Future[Batch | None] = Future()
    result.set_running_or_notify_cancel()

    # Holding standard input keeps Python from closing it at exit, which aborts if it is being read.
    def read(_stdin: object = sys.stdin) -> None:
        try:
            result.set_result(next(batches, None))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(result)
