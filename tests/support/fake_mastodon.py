"""A stand-in for a Mastodon server: its instance endpoint and its public stream."""

import json

from aiohttp import web

from tests.support.loopback import LoopbackServer


def status(local_id, html, name="update", **fields):
    """The server-sent event for a new or an edited status."""
    payload = {
        "id": str(local_id),
        "uri": uri(local_id),
        "created_at": "2027-01-02T09:00:00.000Z",
        "language": "en",
        "content": f"<p>{html}</p>",
        "account": {"id": "9"},
    }
    return server_event(name, json.dumps(payload | fields))


def server_event(name, data):
    return f"event: {name}\ndata: {data}\n\n".encode()


def uri(local_id):
    return f"https://social.example/users/demo/statuses/{local_id}"


class FakeMastodon(LoopbackServer):
    token = "stand-in-mastodon-token"

    def __init__(self):
        super().__init__()
        self.streaming_url = None
        self.app.router.add_get("/api/v2/instance", self._instance)
        self.app.router.add_get("/api/v1/streaming/public", self._stream)

    async def _instance(self, _):
        streaming = self.streaming_url or self.url.replace("http", "ws")
        return web.json_response({"configuration": {"urls": {"streaming": streaming}}})

    async def _stream(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"error": "Invalid access token"}, status=401)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b":)\n")
        await self.play(response.write, lambda: response.write(b":thump\n"))
        return response
