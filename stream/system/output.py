"""`--out`: the results of this run, as JSON Lines."""

import asyncio
import gzip
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

import click

from moodwire.stream.kafka import Cluster
from moodwire.stream.reader import Reader

_FETCH_SECONDS = 0.2
_POLL_SECONDS = 0.05


class Output:
    def __init__(self, reader: Reader, file: IO[bytes] | gzip.GzipFile) -> None:
        self._reader, self._file = reader, file

    async def copy(self) -> None:
        """Write results as they come, until cancelled."""
        while True:
            if records := await self._reader.fetch(_FETCH_SECONDS):
                lines = b"\n".join(record.value for record in records if record.value) + b"\n"
                await asyncio.to_thread(self._write, lines)
                await self._reader.commit()

    async def caught_up(self) -> None:
        """Wait until every result that the topic holds is in the file."""
        while await self._reader.ask_lag() or not self._reader.all_committed:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def _write(self, lines: bytes) -> None:
        self._file.write(lines)
        self._file.flush()


@asynccontextmanager
async def open_output(cluster: Cluster, path: Path, *, append: bool) -> AsyncIterator[Output]:
    """`-` is standard output, and a name that ends in .gz is compressed."""
    mode = "ab" if append else "wb"
    async with Reader(cluster, "moodwire-out", [cluster.topics.scored], resume=False) as reader:
        with (
            gzip.GzipFile(path, mode, 1)
            if path.suffix == ".gz"
            else click.open_file(path, mode) as file
        ):
            yield Output(reader, file)
