"""The console's routes. Each question is answered on a thread, from its own view of the store."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.output import open_output
from moodwire.posts.files.settings import OutputSettings
from moodwire.posts.record import encode
from moodwire.stream.monitor.console import views
from moodwire.stream.monitor.console.guard import guard
from moodwire.stream.monitor.database import reading
from moodwire.stream.monitor.export import write_posts
from moodwire.stream.serving import serve
from moodwire.stream.settings.monitor import CONSOLE_PORT, ConsoleSettings

log = logging.getLogger(__name__)

Question = TypeVar("Question")

_STATIC = Path(__file__).parent / "static"


def build_console(
    settings: ConsoleSettings,
    store: Path,
    connected: Callable[[], Mapping[str, bool]],
    clock: Callable[[], float],
) -> web.Application:
    def answering(kind: type[Question], view: Callable[[views.Scene, Question], object]) -> Handler:
        def answer(question: Question) -> web.Response:
            with reading(store) as db:
                result = view(views.Scene(db, int(clock()), connected()), question)
            if isinstance(result, web.Response):
                return result
            return web.Response(body=encode(result), content_type="application/json")

        async def handle(request: web.Request) -> web.Response:
            try:
                question = msgspec.convert(dict(request.query), kind, strict=False)
                return await asyncio.to_thread(answer, question)
            except (msgspec.ValidationError, MoodwireError) as error:
                return web.Response(text=f"{error}\n", status=400)

        return handle

    app = web.Application(middlewares=[guard(settings)])
    app.router.add_get("/", _page)
    app.router.add_static("/static", _STATIC)
    app.router.add_get("/api/board", answering(views.BoardQuestion, views.board))
    app.router.add_get("/api/posts", answering(views.PostsQuestion, views.posts))
    app.router.add_get("/api/terms", answering(views.PostsQuestion, views.rising_terms))
    app.router.add_get("/api/posts.csv", answering(views.PostsQuestion, _download))
    return app


@asynccontextmanager
async def serve_console(app: web.Application, settings: ConsoleSettings) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the URL."""
    address = settings.console_host, settings.console_port
    async with serve(app, "console", *address, CONSOLE_PORT) as url:
        log.info("Console at %s", url)
        yield url


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


def _download(scene: views.Scene, question: views.PostsQuestion) -> web.Response:
    """By way of a file, so that a slow download holds neither memory nor a view of the store."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.csv")
        with open_output(path, OutputSettings()) as output:
            write_posts(scene.db, question.selection, output)
        # The open file outlives its name, and aiohttp closes it once it is sent.
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return web.Response(body=path.open("rb"), content_type="text/csv", headers=headers)
