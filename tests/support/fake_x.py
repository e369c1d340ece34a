"""A stand-in for X's API v2: the filtered stream and its rules, recent search and lookup."""

import collections
import itertools
import re
import time
from datetime import UTC, datetime

from aiohttp import web

from tests.support.loopback import LoopbackServer

STREAM = "/2/tweets/search/stream"
RULES = "/2/tweets/search/stream/rules"
SEARCH = "/2/tweets/search/recent"
LOOKUP = "/2/tweets"
PROBLEMS = "https://api.twitter.com/2/problems/"
WEEK = 7 * 86_400


def tweet(tweet_id, text, at=None, **fields):
    """A line of the stream. `at` is its time in Unix seconds."""
    created = datetime.fromtimestamp(at or time.time(), UTC)
    data = {
        "id": str(tweet_id),
        "text": text,
        "edit_history_tweet_ids": [str(tweet_id)],
        "created_at": created.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        "author_id": "9",
        "lang": "en",
    }
    return {"data": data | fields, "matching_rules": [{"id": "1"}]}


class FakeX(LoopbackServer):
    token = "AAAA-stand-in-token%3Dzzzz"

    def __init__(self, now=time.time):
        super().__init__()
        self.now = now
        self.rules = {}
        self.invalid_rules = set()
        self.rules_per_page = 1_000
        self.archive = {}
        self.protected = set()
        self.requests = []
        self.posts_billed = 0
        self._refusals = collections.defaultdict(collections.deque)
        self._rule_ids = itertools.count(1)
        self.app.middlewares.append(self._gate)
        self.app.router.add_get(STREAM, self._stream)
        self.app.router.add_get(RULES, self._list_rules)
        self.app.router.add_post(RULES, self._change_rules)
        self.app.router.add_get(SEARCH, self._search)
        self.app.router.add_get(LOOKUP, self._lookup)

    @property
    def env(self):
        return {"MOODWIRE_X_API_URL": self.url, "MOODWIRE_X_BEARER_TOKEN": self.token}

    def remember(self, *tweets):
        """Make posts known to search and lookup, without streaming them."""
        self.archive.update((message["data"]["id"], message["data"]) for message in tweets)

    def refuse(self, path, status, body=None, headers=None, after=0):
        """Answer a coming request to `path` with an error: JSON for a dict, else HTML."""
        self._refusals[path].extend([None] * after + [(status, body or {}, headers)])

    def add_rule(self, value, tag=None):
        rule = {"id": str(next(self._rule_ids)), "value": value} | ({"tag": tag} if tag else {})
        self.rules[rule["id"]] = rule
        return rule

    def queries(self, path, method="GET"):
        return [query for m, p, query in self.requests if (m, p) == (method, path)]

    @web.middleware
    async def _gate(self, request, handler):
        self.requests.append((request.method, request.path, dict(request.query)))
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"title": "Unauthorized", "status": 401}, status=401)
        if self._refusals[request.path] and (refusal := self._refusals[request.path].popleft()):
            status, body, headers = refusal
            if isinstance(body, dict):
                return web.json_response(body, status=status, headers=headers)
            return web.Response(text=body, status=status, content_type="text/html")
        return await handler(request)

    async def _stream(self, request):
        if "backfill_minutes" in request.query:
            return _invalid("backfill_minutes is for Enterprise")
        if not self.rules:
            return web.json_response({"title": "RuleConfigurationIssue"}, status=409)
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        await self.play(
            lambda line: response.write(line + b"\r\n"), lambda: response.write(b"\r\n")
        )
        return response

    async def _list_rules(self, request):
        start = int(request.query.get("pagination_token", 0))
        return _page(list(self.rules.values()), start, self.rules_per_page, {})

    async def _change_rules(self, request):
        body, created, errors = await request.json(), [], []
        for rule_id in body.get("delete", {}).get("ids", []):
            del self.rules[rule_id]
        for rule in body.get("add", []):
            value = rule["value"]
            if same := [held for held in self.rules.values() if held["value"] == value]:
                error = {"title": "DuplicateRule", "type": PROBLEMS + "duplicate-rules"}
                errors.append(error | {"value": value, "id": same[0]["id"]})
            elif len(value) > 1_024 or value in self.invalid_rules:
                error = {"title": "UnprocessableEntity", "type": PROBLEMS + "invalid-rules"}
                errors.append(error | {"value": value, "details": ["Rule is too broad"]})
            else:
                created.append(self.add_rule(value, rule.get("tag")))
        summary = {"created": len(created), "not_created": len(errors)}
        return _answer(data=created, errors=errors, meta={"summary": summary})

    async def _search(self, request):
        query = request.query
        size, since = int(query.get("max_results", 10)), query.get("since_id")
        start = _seconds(query.get("start_time")) or self.now() - WEEK
        end = _seconds(query.get("end_time")) or self.now() - 30
        if not 10 <= size <= 100 or len(query["query"]) > 512:
            return _invalid("max_results or query is out of range")
        if start < self.now() - WEEK - 1 or end > self.now() - 10:
            return _invalid("start_time or end_time is out of range")
        if since and ("start_time" in query or _seconds(self.archive[since]["created_at"]) < start):
            return _invalid("since_id must be under a week old, and cannot go with start_time")
        # Enough of the rule syntax for these tests: any of the query's words.
        words = set(re.findall(r"\w+", query["query"].lower())) - {"or", "lang", "en"}
        found = [
            data
            for data in sorted(self.archive.values(), key=lambda data: -int(data["id"]))
            if words & set(re.findall(r"\w+", data["text"].lower()))
            and start <= _seconds(data["created_at"]) < end
            and int(data["id"]) > int(since or 0)
        ]
        first = int(query.get("next_token") or query.get("pagination_token", 0))
        page = found[first : first + size]
        self.posts_billed += len(page)
        return _page(found, first, size, {"newest_id": page[0]["id"]} if page else {})

    async def _lookup(self, request):
        ids = request.query["ids"].split(",")
        if len(ids) > 100 or not all(re.fullmatch("[0-9]{1,19}", one) for one in ids):
            return _invalid("ids must be 1 to 100 numbers")
        data, errors = [], []
        for one in ids:
            if one in self.protected:
                errors.append(
                    {"resource_id": one, "type": PROBLEMS + "not-authorized-for-resource"}
                )
            elif one in self.archive:
                data.append(self.archive[one])
            else:
                errors.append({"resource_id": one, "type": PROBLEMS + "resource-not-found"})
        self.posts_billed += len(data)
        return _answer(data=data, errors=errors)


def _seconds(text):
    return text and datetime.fromisoformat(text).timestamp()


def _answer(**parts):
    """X leaves out a key that would be empty."""
    return web.json_response({key: part for key, part in parts.items() if part})


def _page(items, first, size, meta):
    page = items[first : first + size]
    more = {"next_token": str(first + size)} if first + size < len(items) else {}
    return _answer(data=page, meta={"result_count": len(page)} | meta | more)


def _invalid(message):
    body = {"errors": [{"message": message}], "title": "Invalid Request"}
    return web.json_response(body | {"type": PROBLEMS + "invalid-request"}, status=400)
