"""X's API through tweepy: its errors sorted into those that pass and those that stop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct
from tweepy import StreamRule
from tweepy.asynchronous import AsyncClient, AsyncStreamingClient
from yarl import URL

from moodwire.posts.bodies import read_up_to
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import BadPostError
from moodwire.posts.secret import Secret
from moodwire.posts.wire.x import EXPANSIONS, TWEET_FIELDS
from moodwire.stream.settings.sources import XSettings
from moodwire.stream.sources import web
from moodwire.stream.sources.base import Clock
from moodwire.stream.sources.messages import parse
from moodwire.stream.sources.retry import Interruption
from moodwire.stream.sources.x.budget import Budget

PAGE_POSTS = 100
_SMALLEST_SEARCH_PAGE = 10
_STREAM_PATH = "/2/tweets/search/stream"
_RULES_PATH = f"{_STREAM_PATH}/rules"
_ANSWER_SECONDS = 60
# Four times the largest page of posts.
_LARGEST_ANSWER_BYTES = 20_000_000
_LONGEST_RESET_SECONDS = 3_600


class RefusedError(MoodwireError):
    """X will refuse this request however often it is made."""


class InvalidRequestError(RefusedError):
    """X finds fault with the request's parameters."""


class Paging(Struct):
    newest_id: str | None = None
    next_token: str | None = None


class Answer(Struct):
    data: list[dict[str, Any]] = []
    includes: dict[str, Any] = {}
    errors: list[dict[str, Any]] = []
    meta: Paging = msgspec.field(default_factory=Paging)

    def messages(self) -> list[dict[str, Any]]:
        """Each post as the stream would have sent it."""
        return [{"data": data, "includes": self.includes} for data in self.data]


class XApi:
    """Every failure is an `Interruption` or a `RefusedError`. Searches and lookups are budgeted."""

    def __init__(self, settings: XSettings, data_dir: Path, clock: Clock) -> None:
        self.clock = clock
        self._url = web.checked_url(settings.x_api_url, "MOODWIRE_X_API_URL")
        self._token = web.checked_token(
            settings.x_bearer_token,
            "MOODWIRE_X_BEARER_TOKEN",
            "your app's bearer token from X's developer console, or use the free source bluesky",
        )
        self.budget = Budget(data_dir, settings.x_daily_budget, clock)
        self._posts = self._client(AsyncClient)
        self._rules = self._client(AsyncStreamingClient)

    def quoted(self, words: object) -> str:
        return web.quoted(words, self._token)

    async def rules(self) -> list[dict[str, Any]]:
        rules: list[dict[str, Any]] = []
        params: dict[str, str] = {}
        while True:
            # tweepy's `get_rules` cannot page.
            answer = await _answer(self._rules.request("GET", _RULES_PATH, params))
            rules += answer.data
            if not answer.meta.next_token:
                return rules
            params = {"pagination_token": answer.meta.next_token}

    async def add_rules(self, tags_by_value: Mapping[str, str]) -> Answer:
        rules = [StreamRule(value, tag) for value, tag in tags_by_value.items()]
        return await _answer(self._rules.add_rules(rules))

    async def delete_rules(self, ids: list[str]) -> Answer:
        return await _answer(self._rules.delete_rules(ids))

    async def search(self, query: str, bounds: Mapping[str, object], keep_back: int) -> Answer:
        """One page. Search leaves reposts out, so it needs no expansions."""
        with self.budget.reserved(_SMALLEST_SEARCH_PAGE, PAGE_POSTS, keep_back) as granted:
            return await self._paid_for(
                self._posts.search_recent_tweets(
                    query, max_results=granted, tweet_fields=TWEET_FIELDS, **bounds
                )
            )

    async def lookup(self, ids: Sequence[str]) -> tuple[Sequence[str], Answer]:
        """Look up one page of ids, or as many of the first as the budget allows."""
        with self.budget.reserved(1, len(ids)) as granted:
            asked = list(ids[:granted])
            request = self._posts.get_tweets(
                asked, tweet_fields=TWEET_FIELDS, expansions=EXPANSIONS
            )
            return asked, await self._paid_for(request)

    async def stream(
        self,
        silence_seconds: float,
        on_connect: Callable[[], None],
        on_line: Callable[[bytes], Awaitable[None]],
    ) -> None:
        """Read one connection, which always ends in an exception. A keep-alive is an empty line."""
        client = self._client(_OneConnection, silence_seconds)
        client.announce, client.on_data = on_connect, on_line
        await client.filter(tweet_fields=TWEET_FIELDS, expansions=EXPANSIONS)
        # tweepy's task returns only when it has swallowed its cancellation.
        raise asyncio.CancelledError

    async def _paid_for(self, request: Awaitable["_Read"]) -> Answer:
        answer = await _answer(request)
        self.budget.charge(len(answer.data))
        return answer

    def _client(self, kind: type, silence_seconds: float = _ANSWER_SECONDS) -> Any:
        # tweepy logs its request headers, so it is never given the token. The session adds it.
        client = kind("withheld", return_type=aiohttp.ClientResponse)
        client.session = _Session(self._url, self._token, silence_seconds, self.clock)
        return client


class _OneConnection(AsyncStreamingClient):  # type: ignore[misc]
    """tweepy would retry a bad token for ever, and a closed stream with no pause. This ends."""

    announce: Callable[[], None]

    async def on_connect(self) -> None:
        self.announce()

    async def on_keep_alive(self) -> None:
        await self.on_data(b"")

    async def on_closed(self, _: object) -> None:
        raise Interruption("closed", "X closed the connection")

    async def on_exception(self, exception: Exception) -> None:
        raise exception


class _Read(Struct):
    """As much of a response as tweepy uses, whose own reading would have no limit."""

    status: int
    reason: str | None
    headers: Mapping[str, str]
    body: bytes

    async def read(self) -> bytes:
        return self.body


class _Session:
    """Takes the place of tweepy's aiohttp session, to reach our host and raise our errors."""

    closed = False

    def __init__(self, url: URL, token: Secret, silence_seconds: float, clock: Clock) -> None:
        self.headers: dict[str, str] = {}
        self._url = url
        self._token = token
        self._silence_seconds = silence_seconds
        self._clock = clock

    @asynccontextmanager
    async def request(
        self, method: str, url: str, params: Mapping[str, str], json: object = None, **_: object
    ) -> AsyncIterator[aiohttp.ClientResponse | _Read]:
        address = self._url / URL(url).path.lstrip("/")
        async with (
            web.session(self._silence_seconds, self._token) as session,
            session.request(
                method, address, params=params, json=json, allow_redirects=False
            ) as got,
        ):
            succeeded = 200 <= got.status < 300
            if succeeded and address.path.endswith(_STREAM_PATH):
                yield got
                return
            body = await read_up_to(got, _LARGEST_ANSWER_BYTES + 1)
            if not succeeded:
                raise self._failure(got, body.decode(errors="replace"))
            if len(body) > _LARGEST_ANSWER_BYTES:
                raise Interruption("http", f"X's answer is over {_LARGEST_ANSWER_BYTES:,} bytes")
            yield _Read(got.status, got.reason, got.headers, body)

    async def close(self) -> None:
        """Each request has closed its own connection."""

    def _failure(self, response: aiohttp.ClientResponse, body: str) -> MoodwireError:
        status, said = response.status, web.quoted(body, self._token)
        if advice := _advice(status, body, streaming=_STREAM_PATH in response.url.path):
            return RefusedError(f"X answered {status}: {advice}")
        if status == 400:
            return InvalidRequestError(f"X refused the request: {said}")
        if "TooManyConnections" in body:
            return web.refusal(
                status, "another connection holds this app's only slot; stop any other ingestor"
            )
        reset = response.headers.get("x-rate-limit-reset", "")
        if status == 429 and reset.isdecimal():
            latest = self._clock.now() + _LONGEST_RESET_SECONDS
            return web.refusal(status, "over X's rate limit", min(int(reset) + 1, latest))
        return web.refusal(status, said)


def _advice(status: int, body: str, streaming: bool) -> str | None:
    """What to do about an answer that waiting will not change. X's own hints can mislead."""
    free = "the free sources bluesky and mastodon"
    if status == 401:
        return (
            "the bearer token is wrong or revoked; "
            "copy it from X's developer console into MOODWIRE_X_BEARER_TOKEN"
        )
    if status == 402:
        return f"the app has no credit left; buy credits in X's developer console, or use {free}"
    if status == 403 and streaming:
        return (
            f"your plan may not include streaming; move to pay-per-use, or use x-search or {free}"
        )
    if status == 403:
        return f"your plan may not include reading posts; move to pay-per-use, or use {free}"
    if status == 429 and "usage-capped" in body:
        return f"the app has reached its monthly cap; wait for the next month, or use {free}"
    return None


async def _answer(request: Awaitable[_Read]) -> Answer:
    response = await request
    try:
        message = parse(response.body.decode(errors="replace"))
        return msgspec.convert({key: part for key, part in message.items() if part}, Answer)
    except (BadPostError, msgspec.ValidationError) as error:
        raise Interruption("http", f"X's answer is not the JSON expected: {error}") from None
