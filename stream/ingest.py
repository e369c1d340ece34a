"""Reads the sources and delivers their records to Kafka."""

import asyncio
from asyncio import Task
from collections.abc import Sequence
from pathlib import Path

from prometheus_client import CollectorRegistry

from moodwire.posts.brands import LiveBrands
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.publisher import Publisher
from moodwire.stream.settings.sources import SourceSettings
from moodwire.stream.sources.base import Clock, Context, Source
from moodwire.stream.sources.catalogue import Catalogue
from moodwire.stream.sources.metrics import SourceMetrics
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.positions import Position
from moodwire.stream.tasks import until_first_ends

_SAVE_SECONDS = 1


class Ingest:
    """Checks its sources on construction, before anything connects."""

    def __init__(
        self,
        names: Sequence[str],
        *,
        settings: SourceSettings,
        read: ReadSettings,
        brands: LiveBrands,
        data_dir: Path,
        registry: CollectorRegistry,
        clock: Clock | None = None,
    ) -> None:
        catalogue = Catalogue(Context(settings, brands, data_dir, clock or Clock()), read, registry)
        metrics = SourceMetrics(registry)
        # A source that is named twice is read once.
        self._sources: list[tuple[Source, Outlet]] = [
            (
                catalogue.build(name),
                Outlet(name.partition(":")[0], metrics, settings.queue_megabytes * 1e6),
            )
            for name in dict.fromkeys(names)
        ]
        self.finite = all(":" in name for name in names)
        self._saved: dict[Path, Position] = {}

    @property
    def progress(self) -> float | None:
        """From 0 to 1, when every source is a file that has begun."""
        known = [outlet.progress for _, outlet in self._sources if outlet.progress is not None]
        return sum(known) / len(known) if len(known) == len(self._sources) else None

    def health(self) -> str | None:
        return "; ".join(filter(None, (outlet.health() for _, outlet in self._sources))) or None

    async def run(self, publisher: Publisher, stop: asyncio.Event) -> None:
        """Return once the sources have ended or `stop` is set, and all they read is delivered."""
        readers = [asyncio.create_task(_read(source, outlet)) for source, outlet in self._sources]
        senders = [asyncio.create_task(outlet.deliver(publisher)) for _, outlet in self._sources]
        jobs = [
            *senders,
            asyncio.create_task(self._end_reading(readers, stop)),
            asyncio.create_task(self._keep_positions(publisher, senders)),
        ]
        try:
            await asyncio.gather(*jobs)
        finally:
            outcomes = await _cancel([*readers, *jobs])
        if failure := next((one for one in outcomes if isinstance(one, Exception)), None):
            raise failure

    async def _end_reading(self, readers: list[Task[None]], stop: asyncio.Event) -> None:
        """One source's failure ends them all, so that it cannot go unnoticed."""
        ended = asyncio.wait(readers, return_when=asyncio.FIRST_EXCEPTION)
        await until_first_ends(ended, stop.wait())
        await _cancel(readers)
        for _, outlet in self._sources:
            outlet.close()

    async def _keep_positions(self, publisher: Publisher, senders: list[Task[None]]) -> None:
        sending = set(senders)
        while sending:
            _, sending = await asyncio.wait(sending, timeout=_SAVE_SECONDS)
            delivered = [outlet.delivered_position for _, outlet in self._sources]
            changed = [one for one in delivered if one and one != self._saved.get(one.path)]
            if changed:
                await publisher.settled()
            for position in changed:
                await asyncio.to_thread(position.save)
                self._saved[position.path] = position


async def _read(source: Source, outlet: Outlet) -> None:
    try:
        await source.run(outlet)
    finally:
        outlet.disconnected()


async def _cancel(tasks: list[Task[None]]) -> list[BaseException | None]:
    for task in tasks:
        task.cancel()
    return await asyncio.gather(*tasks, return_exceptions=True)
