"""Fetches a site's pages of reviews: one at a time, within that site, as its robots.txt allows."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

import aiohttp
from protego import Protego
from yarl import URL

from moodwire.posts.bodies import read_up_to
from moodwire.posts.errors import MoodwireError
from moodwire.posts.reviews.page import MAX_PAGE_BYTES, TOO_LARGE, Page
from moodwire.posts.reviews.settings import ReviewSettings

log = logging.getLogger(__name__)

AGENT = "Moodwire"
_SECONDS_PER_REQUEST = 60
_MOST_REDIRECTS, _MOST_TRIES = 5, 3
_USUAL_RETRY_SECONDS, _LONGEST_WAIT_SECONDS = 30, 600
# RFC 9309 lets a crawler ignore what comes after this.
_ROBOTS_BYTES = 500 * 2**10
_REDIRECTS, _BUSY, _KEEP_OUT = (301, 302, 303, 307, 308), (429, 503), (401, 403, 429)


class _Answer(NamedTuple):
    url: URL
    response: aiohttp.ClientResponse
    body: bytes


class Crawler:
    def __init__(
        self,
        settings: ReviewSettings,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._settings = settings
        self._sleep = sleep
        self._robots: dict[URL, Protego] = {}

    async def pages(self, address: str) -> AsyncIterator[Page]:
        """The page at `address`, and those that follow it for as long as they bring new reviews."""
        start = _joined(URL(), address)
        if not start.host or start.user or start.password:
            raise MoodwireError("a review page's address is https://HOST/PATH, with no password")
        url, visited, known = start, set[URL](), set[str]()
        timeout = aiohttp.ClientTimeout(total=_SECONDS_PER_REQUEST)
        async with aiohttp.ClientSession(timeout=timeout, headers={"User-Agent": AGENT}) as session:
            for _ in range(self._settings.max_pages):
                answer = await self._page(session, url)
                visited |= {url, answer.url}
                page = Page(
                    str(answer.url), answer.body, answer.response.headers.get("Content-Type")
                )
                yield page
                ids = {review.id for review in page.reviews}
                in_header = answer.response.links.get("next")
                link = page.next_link or (in_header["url"] if in_header else None)
                if not link or (ids <= known and (ids or not page.left_out)):
                    return
                known |= ids
                url = _joined(_joined(answer.url, page.base_link), str(link))
                if url in visited:
                    return
                if not _stays_on_site(answer.url, url):
                    log.warning("%s: its next page is on another site, and is not read", page.name)
                    return
                if not (await self._rules(session, url)).can_fetch(str(url), AGENT):
                    log.warning("%s: robots.txt does not allow it, so paging ends here", url)
                    return
        log.warning("%s has more pages; raise --max-pages to read them", start)

    async def _page(self, session: aiohttp.ClientSession, url: URL) -> _Answer:
        async def get(url: URL) -> _Answer:
            rules = await self._rules(session, url)
            if not rules.can_fetch(str(url), AGENT):
                raise MoodwireError(f"{url}: the site's robots.txt does not allow fetching it")
            wait = rules.crawl_delay(AGENT) or 0
            if rate := rules.request_rate(AGENT):
                wait = max(wait, rate.seconds / max(rate.requests, 1))
            for _ in range(_MOST_TRIES):
                if wait > _LONGEST_WAIT_SECONDS:
                    raise MoodwireError(f"{url}: the site asks to wait {wait:g} s; save its pages")
                await self._sleep(max(wait, self._settings.page_delay))
                answer = await _get(session, url, MAX_PAGE_BYTES)
                if answer.response.status not in _BUSY:
                    break
                asked = answer.response.headers.get("Retry-After", "")
                wait = max(wait, float(asked) if asked.isdecimal() else _USUAL_RETRY_SECONDS)
                log.info("%s: the site is busy", url)
            return answer

        answer = await _follow(get, url)
        if answer.response.status != 200:
            raise MoodwireError(
                f"{answer.url}: HTTP {answer.response.status}; check the address, or try later"
            )
        if len(answer.body) > MAX_PAGE_BYTES:
            raise MoodwireError(f"{answer.url}: {TOO_LARGE}")
        return answer

    async def _rules(self, session: aiohttp.ClientSession, page: URL) -> Protego:
        if (origin := page.origin()) not in self._robots:
            url, response, body = await _follow(
                lambda url: _get(session, url, _ROBOTS_BYTES), origin / "robots.txt"
            )
            if response.status >= 500 or response.status in _KEEP_OUT:
                raise MoodwireError(
                    f"{url}: HTTP {response.status}, so the site's rules are unknown; try later"
                )
            text = body.decode("utf-8-sig", "replace") if response.status == 200 else ""
            self._robots[origin] = Protego.parse(text)
        return self._robots[origin]


async def _follow(get: Callable[[URL], Awaitable[_Answer]], url: URL) -> _Answer:
    for _ in range(_MOST_REDIRECTS + 1):
        answer = await get(url)
        if answer.response.status not in _REDIRECTS:
            return answer
        target = _joined(url, answer.response.headers.get("Location", ""))
        if not _stays_on_site(url, target):
            raise MoodwireError(f"{url} leads to another site, {target}; name that one to read it")
        url = target
    raise MoodwireError(f"{url}: more than {_MOST_REDIRECTS} redirects; check the address")


async def _get(session: aiohttp.ClientSession, url: URL, most_bytes: int) -> _Answer:
    """The body is read no further than just past `most_bytes`."""
    try:
        async with session.get(url, allow_redirects=False) as response:
            body = await read_up_to(response, most_bytes + 1)
    except TimeoutError:
        raise MoodwireError(f"{url}: no answer in {_SECONDS_PER_REQUEST} s; try later") from None
    except aiohttp.ClientError as error:
        raise MoodwireError(f"{url}: {' '.join(str(error).split())[:300]}") from None
    return _Answer(url, response, body)


def _joined(base: URL, link: str) -> URL:
    try:
        return base.join(URL(link.strip())).with_fragment(None)
    except ValueError:
        return URL()


def _stays_on_site(url: URL, target: URL) -> bool:
    """The same host, with or without www, and the same port or a step up to HTTPS."""
    hosts = {(one.host or "").removeprefix("www.") for one in (url, target)}
    before, after = ((one.scheme, one.port) for one in (url, target))
    upgrade = (before, after) == (("http", 80), ("https", 443))
    return len(hosts) == 1 and not target.user and (before == after or upgrade)
