"""From a SOURCE as users write it to the source. Each is imported only when it is named."""

import functools
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.sources.base import Context, Source

if TYPE_CHECKING:
    from moodwire.stream.sources.x.api import XApi

log = logging.getLogger(__name__)


class Catalogue:
    def __init__(self, context: Context, read: ReadSettings, registry: CollectorRegistry) -> None:
        self._context = context
        self._read = read
        self._registry = registry

    def build(self, name: str) -> Source:
        context = self._context
        match name.split(":", 1):
            case ["file", path]:
                from moodwire.stream.sources.file import FileSource

                return FileSource(context, path, self._read)
            case ["x"]:
                from moodwire.stream.sources.x.stream import StreamSource

                return StreamSource(context, self._x_api)
            case ["x-search"]:
                from moodwire.stream.sources.x.search import SearchSource

                return SearchSource(context, self._x_api)
            case ["x-recheck", path]:
                from moodwire.stream.sources.x.recheck import RecheckSource

                return RecheckSource(context, self._x_api, Path(path).expanduser(), self._read)
            case ["bluesky"]:
                from moodwire.stream.sources.bluesky import BlueskySource

                return BlueskySource(context)
            case ["mastodon"]:
                from moodwire.stream.sources.mastodon import MastodonSource

                return MastodonSource(context)
            case ["demo"]:
                from moodwire.stream.sources.demo import DemoSource

                return DemoSource(context.clock)
        fix = "use x, x-search, bluesky, mastodon, demo, file:PATH or x-recheck:PATH"
        if name == "-" or Path(name).is_file():
            fix = f"write a file as file:{name}"
        raise MoodwireError(f"unknown source {name!r}; {fix}")

    @functools.cached_property
    def _x_api(self) -> "XApi":
        from moodwire.stream.sources.x.api import XApi

        api = XApi(self._context.settings, self._context.data_dir, self._context.clock)
        api.budget.export(self._registry)
        log.info("X budget: %s", api.budget)
        return api
