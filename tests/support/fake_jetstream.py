"""A stand-in for Bluesky's Jetstream, versions 1 and 2."""

import asyncio
import json
from datetime import UTC, datetime

from aiohttp import web

from tests.support.loopback import LoopbackServer

POSTS = "app.bsky.feed.post"
V1 = "/subscribe"
V2 = "/xrpc/network.bsky.jetstream.subscribeEvents"
START_US = 1_798_880_400_000_000


def event(key, text=None, operation="create", second=None, collection=POSTS):
    """A version 1 event, `second` seconds (by default `key`) after `START_US`."""
    commit = {"operation": operation, "collection": collection, "rkey": str(key)}
    if text is not None:
        commit["record"] = {"text": text, "langs": ["en"], "createdAt": "2027-01-02T09:00:00Z"}
    time_us = START_US + (key if second is None else second) * 1_000_000
    return {"did": "did:plc:demo", "time_us": time_us, "kind": "commit", "commit": commit}


def uri(key):
    return f"at://did:plc:demo/{POSTS}/{key}"


class FakeJetstream(LoopbackServer):
    """`history` is replayed to a client that gives a cursor. What is sent joins it."""

    def __init__(self):
        super().__init__()
        self.history = []
        self.queries = []
        self.app.router.add_get(V1, self._subscribe)
        self.app.router.add_get(V2, self._subscribe)

    @property
    def ws_url(self):
        return self.url.replace("http", "ws")

    async def _subscribe(self, request):
        self.queries.append(dict(request.query))
        if request.path == V2 and "wantedCollections" in request.query:
            return web.json_response({"error": "InvalidRequest"}, status=400)
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)

        async def write(frame):
            if b'"time_us"' in frame and (message := json.loads(frame)):
                if message not in self.history:
                    self.history.append(message)
                if request.path == V2:
                    frame = json.dumps(_version_2(message)).encode()
            await socket.send_str(frame.decode())

        cursor = int(request.query.get("cursor", 2**63))
        for message in [one for one in self.history if one["time_us"] >= cursor]:
            await write(json.dumps(message).encode())
        await self.play(write, keep_alive=lambda: asyncio.sleep(0))
        await socket.close()
        return socket


def _version_2(message):
    time = datetime.fromtimestamp(message["time_us"] // 1_000_000, UTC).isoformat()
    kind = "network.bsky.jetstream.subscribeEvents#commit"
    payload = {"$type": kind, "seq": 1, "did": message["did"], "time": time}
    return {"$type": "message", "payload": payload | message["commit"]}
