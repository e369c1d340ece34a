"""The monitored brands: each a name and a query."""

import functools
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from moodwire.posts.errors import MoodwireError
from moodwire.posts.query import Query, QueryError, languages, parse, rule_text
from moodwire.posts.record import Post

if TYPE_CHECKING:
    from moodwire.posts.matcher import Matcher

MAX_BRANDS = 5_000
MAX_NAME_CHARACTERS = 100
# The matcher gives each a bit of one integer.
MAX_LANGUAGES = 62

log = logging.getLogger(__name__)


class Brands:
    """Immutable, and safe to share between threads."""

    def __init__(self, queries: Mapping[str, str] | None = None) -> None:
        self.queries: Mapping[str, str] = MappingProxyType(dict(queries or {}))
        if len(self.queries) > MAX_BRANDS:
            raise MoodwireError(
                f"there are {len(self.queries):,} brands, and the limit is {MAX_BRANDS:,}; "
                "remove some"
            )
        self.names = tuple(self.queries)
        self._parsed = {name: _parse_brand(name, query) for name, query in self.queries.items()}
        self._languages = sorted(set().union(*map(languages, self._parsed.values())))
        if len(self._languages) > MAX_LANGUAGES:
            raise MoodwireError(
                f"the brands name {len(self._languages)} languages, and the limit is "
                f"{MAX_LANGUAGES}; drop some lang: filters"
            )

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Brands) and self.queries == other.queries

    def __repr__(self) -> str:
        return f"Brands({dict(self.queries)!r})"

    def rules(self) -> dict[str, str]:
        """X's rule for each brand."""
        return {name: rule_text(query) for name, query in self._parsed.items()}

    @functools.cached_property
    def matcher(self) -> "Matcher":
        # Imported here, so that a process that matches nothing never loads Numba.
        from moodwire.posts.matcher import Matcher

        return Matcher(self._parsed, self._languages)

    def warm(self) -> None:
        """Do now the work that would slow down the first match."""
        if self:
            self.matcher.find(["warm"], [False], hide_as="warm")

    def match(self, posts: Sequence[Post]) -> list[list[str]]:
        """The brands of each post. `lang:` goes by the post's tag, and passes a post with none."""
        names: list[list[str]] = [[] for _ in posts]
        if self and posts:
            found = self.matcher.find([p.text for p in posts], [p.repost for p in posts])
            for post, brand, bits in found.matches.tolist():
                if self.matcher.allows(bits, posts[post].lang):
                    names[post].append(self.names[brand])
        return names


class LiveBrands:
    """Brands that can be edited while a process runs. `read` gives the queries as they are now."""

    def __init__(self, read: Callable[[], Mapping[str, str]]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._last_read: Mapping[str, str] | str = dict(read())
        self.current = Brands(self._last_read)
        self.refused = 0

    def poll(self) -> Brands:
        """The brands to use: the same object until an edit is accepted."""
        with self._lock:
            try:
                latest: Mapping[str, str] | str = dict(self._read())
            except (MoodwireError, OSError) as error:
                latest = str(error)
            if latest != self._last_read:
                self._last_read = latest
                self._take(latest)
            return self.current

    def _take(self, queries_or_reason: Mapping[str, str] | str) -> None:
        try:
            if isinstance(queries_or_reason, str):
                raise MoodwireError(queries_or_reason)
            brands = Brands(queries_or_reason)
        except MoodwireError as error:
            self.refused += 1
            log.error("Keeping the brands as they were: %s", error)
            return
        if brands != self.current:
            self.current = brands
            log.info("Reloaded the brands; there are now %d", len(brands))


def _parse_brand(name: str, query: str) -> Query:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARACTERS):
        raise MoodwireError(
            f"{name[:MAX_NAME_CHARACTERS]!r} is no name for a brand; "
            f"use 1 to {MAX_NAME_CHARACTERS} printable characters"
        )
    if not isinstance(query, str):
        raise MoodwireError(
            f"brand {name}: the query is not text; write NAME = 'QUERY', "
            "and put a name with a dot in quotes"
        )
    try:
        return parse(query)
    except QueryError as error:
        raise QueryError(f"brand {name}: {error}") from None
