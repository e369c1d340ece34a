"""`--out`: the results of this run, copied from `tweets.scored` to a file."""

import asyncio
import itertools
import logging
from pathlib import Path

from moodwire.posts.files.output import Output
from moodwire.posts.record import decode_scored
from moodwire.stream.kafka import Cluster
from moodwire.stream.lean_records import Fetched
from moodwire.stream.reader import Reader

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class Copier:
    """Enter its `reader` before any post is written: it reads only what comes after."""

    def __init__(self, cluster: Cluster, output: Output) -> None:
        self.reader = Reader(cluster, "moodwire-out", [cluster.topics.scored], resume=False)
        self._output = output

    async def copy(self) -> None:
        """Write results as they come, until cancelled."""
        while True:
            if records := await self.reader.fetch():
                await asyncio.to_thread(self._write, records)
                await self.reader.commit()

    async def caught_up(self) -> None:
        """Wait until every result that the topic holds is in the file."""
        while await self.reader.ask_lag() or not self.reader.all_committed:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def _write(self, records: list[Fetched]) -> None:
        results = []
        for record in records:
            try:
                results.append(decode_scored(record.value or b""))
            except (ValueError, RecursionError) as error:
                log.warning(
                    "Offset %d of %s is no result: %r",
                    record.offset,
                    record.topic,
                    record.fault or error,
                )
        self._output.write(results)


def set_aside(path: Path) -> None:
    """Keep an earlier run's results as 1.NAME, 2.NAME and so on, since no run can repeat them."""
    if path.is_file() and not path.is_symlink() and path.stat().st_size:
        names = (path.with_name(f"{number}.{path.name}") for number in itertools.count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        log.info("The results that were in %s are now in %s", path, kept)
