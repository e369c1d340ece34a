"""The console's routes. Each question is answered on a thread, from its own view of the store."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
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
from moodwire.stream.monitor.console.labelling import Labelling, NoQuestion, QueueQuestion, Verdict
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
    serving: Callable[[], Path],
) -> web.Application:
    """`serving` gives the folder of the model that scores the posts."""
    labelling = Labelling(store, serving)

    def answering(kind: type[Question], view: Callable[[views.Scene, Question], object]) -> Handler:
        def answer(question: Question) -> web.Response:
            with reading(store) as db:
                result = view(views.Scene(db, int(clock()), connected()), question)
            if isinstance(result, web.Response):
                return result
            return web.Response(body=encode(result), content_type="application/json")

        async def handle(request: web.Request) -> web.Response:
            question = msgspec.convert(dict(request.query), kind, strict=False)
            return await asyncio.to_thread(answer, question)

        return handle

    async def vote(request: web.Request) -> web.Response:
        # No form can send this type, and no other site's script may without asking first.
        if request.content_type != "application/json":
            return web.Response(text="a label is sent as application/json\n", status=415)
        verdict = msgspec.json.decode(await request.read(), type=Verdict)
        await asyncio.to_thread(labelling.vote, verdict, int(clock()))
        return web.json_response({})

    app = web.Application(middlewares=[guard(settings), _explain_refusals])
    app.router.add_get("/", partial(_page, "index.html"))
    app.router.add_get("/review", partial(_page, "review.html"))
    app.router.add_static("/static", _STATIC)
    app.router.add_get("/api/board", answering(views.BoardQuestion, views.board))
    app.router.add_get("/api/posts", answering(views.PostsQuestion, views.posts))
    app.router.add_get("/api/terms", answering(views.PostsQuestion, views.rising_terms))
    app.router.add_get("/api/posts.csv", answering(views.PostsQuestion, _download))
    app.router.add_get("/api/drift", answering(NoQuestion, labelling.drift))
    app.router.add_get("/api/queue", answering(QueueQuestion, labelling.queue))
    app.router.add_get("/api/progress", answering(NoQuestion, labelling.progress))
    app.router.add_get("/api/labels.csv", answering(NoQuestion, labelling.download))
    app.router.add_post("/api/labels", vote)
    return app


@asynccontextmanager
async def serve_console(app: web.Application, settings: ConsoleSettings) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the URL."""
    address = settings.console_host, settings.console_port
    async with serve(app, "console", *address, CONSOLE_PORT) as url:
        log.info("Console at %s", url)
        yield url


@web.middleware
async def _explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, MoodwireError) as error:
        return web.Response(text=f"{error}\n", status=400)


async def _page(name: str, _: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / name)


def _download(scene: views.Scene, question: views.PostsQuestion) -> web.Response:
    """By way of a file, so that a slow download holds neither memory nor a view of the store."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.csv")
        with open_output(path, OutputSettings()) as output:
            write_posts(scene.db, question.selection, output)
        # The open file outlives its name, and aiohttp closes it once it is sent.
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return web.Response(body=path.open("rb"), content_type="text/csv", headers=headers)
