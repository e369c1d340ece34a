"""The review page's questions and their answers, and the labels that it sends."""

import io
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from moodwire.models.selection import BEST_STRATEGY, STRATEGIES, Strategy
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Identifier, Label, ShortText
from moodwire.stream.monitor.console.views import Answer, Scene
from moodwire.stream.monitor.database import explained
from moodwire.stream.monitor.drift import Drift, DriftMeter
from moodwire.stream.monitor.labels import cases, sheets
from moodwire.stream.monitor.labels.consensus import standing
from moodwire.stream.monitor.labels.review import Item, Reason, Request, Reviewer
from moodwire.stream.monitor.labels.voting import Ballot, cast, labeller_named
from moodwire.stream.monitor.store import Store

_BATCH_POSTS = 20


class NoQuestion(Struct):
    pass


class QueueQuestion(Struct):
    """`skipped` holds digests, parted by commas."""

    labeller: str
    strategy: Strategy = BEST_STRATEGY
    lang: str | None = None
    skipped: str = ""


class Verdict(Struct):
    """`reason` is why the queue offered the post; a correction has none."""

    id: Identifier
    digest: Annotated[str, Meta(max_length=16)]
    labeller: str
    label: Label | None
    towards: ShortText = cases.WHOLE_POST
    reason: Reason | None = None


class Labelling:
    def __init__(self, store: Path, serving: Callable[[], Path]) -> None:
        self._store, self._reviewer, self._meter = store, Reviewer(serving), DriftMeter(serving)

    def drift(self, scene: Scene, _: NoQuestion) -> Drift:
        return self._meter.measure(scene.db)

    def queue(self, scene: Scene, question: QueueQuestion) -> Answer:
        request = Request(
            labeller=labeller_named(question.labeller),
            count=_BATCH_POSTS,
            strategy=question.strategy,
            lang=question.lang,
            skipped=set(question.skipped.split(",")) - {""},
        )
        items = self._reviewer.queue(scene.db, request)
        return {
            "strategy": question.strategy,
            "strategies": STRATEGIES,
            "languages": self._reviewer.languages(),
            "items": [_item(item, request.labeller) for item in items],
        }

    def progress(self, scene: Scene, _: NoQuestion) -> Answer:
        return {
            "standing": standing(scene.db),
            "accuracy": self._reviewer.accuracy(scene.db),
        }

    def download(self, scene: Scene, _: NoQuestion) -> web.Response:
        sheets.write_sheet(sheets.votes_sheet(scene.db), body := io.BytesIO())
        headers = {"Content-Disposition": 'attachment; filename="labels.csv"'}
        return web.Response(body=body.getvalue(), content_type="text/csv", headers=headers)

    def vote(self, verdict: Verdict, now: int) -> None:
        """Through a connection of its own, since the console also runs without a monitor."""
        ballot = Ballot(
            id=verdict.id,
            digest=verdict.digest,
            labeller=labeller_named(verdict.labeller),
            label=verdict.label,
            time=now,
            towards=verdict.towards,
            set_aside=verdict.reason == "random",
            firm=verdict.reason == "tie",
        )
        with explained(self._store), closing(Store(self._store)) as store:
            if cast(store, [ballot])["gone"]:
                raise MoodwireError("this post has been deleted or edited, or has expired")


def _item(item: Item, labeller: str) -> Answer:
    """Without the model's label or anyone else's, which would sway the answer."""
    post = item.post
    return {
        "id": post.id,
        "digest": cases.digest(post.text),
        "text": post.text,
        "lang": post.lang,
        "source": post.source,
        "brands": [brand.name for brand in post.brands],
        "towards": item.towards,
        "reason": item.reason,
        "mine": item.case and item.case.label_by(labeller, item.towards),
    }
