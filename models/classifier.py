"""Posts to scored records: what the worker, `moodwire score` and Python callers all use."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args, overload

import numpy as np
from numpy.typing import NDArray

from moodwire.models.predictor import Predictions, Predictor
from moodwire.models.registry import Registry
from moodwire.models.settings import Device, StateSettings
from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import (
    LABELS,
    RECORD_FORMAT,
    BrandSentiment,
    Label,
    Post,
    Probabilities,
    Scored,
)

# Bounds the working memory, and how long one thread keeps the others waiting.
_POSTS_AT_ONCE = 2_000
_CHARACTERS_AT_ONCE = 1_000_000
_DECIMALS = 4
_LABELS = np.array(LABELS, object)

BrandQueries = Brands | Mapping[str, str] | None


class Classifier:
    """Scores posts. Threads may share one, and take turns on its model.

    `model` is a model folder or a registry version. Without it, the classifier takes the model
    that the registry in `data_dir` serves now.
    """

    def __init__(
        self,
        model: Path | str | None = None,
        *,
        brands: BrandQueries = None,
        device: Device = "auto",
        data_dir: Path | str | None = None,
    ) -> None:
        if device not in get_args(Device):
            raise MoodwireError(f"unknown device {device!r}; use auto, cpu or gpu")
        folder = data_dir or os.environ.get("MOODWIRE_DATA_DIR") or StateSettings().data_dir
        self._registry = Registry(Path(folder).expanduser())
        self._device = device
        self._brands = _as_brands(brands)
        self._predictor = Predictor(self._registry.resolve(model), device)
        self._turn = threading.Lock()

    @property
    def version(self) -> str:
        return self._predictor.version

    @property
    def languages(self) -> Sequence[str]:
        """The languages that the model judges. Posts in any other are skipped."""
        return self._predictor.languages

    @property
    def brands(self) -> Brands:
        return self._brands

    def warm(self) -> None:
        """Do now whatever would slow the first batches."""
        with self._turn:
            self._predictor.warm()
        self._brands.warm()

    def use_model(self, model: Path | str | None = None) -> None:
        """Load and warm another model, then swap. If it is refused, the old one stays."""
        predictor = Predictor(self._registry.resolve(model), self._device)
        predictor.warm()
        self._predictor = predictor

    def use_brands(self, brands: BrandQueries) -> None:
        """Check and warm other brands, then swap. If they are refused, the old ones stay."""
        checked = _as_brands(brands)
        checked.warm()
        self._brands = checked

    @overload
    def __call__(self, texts: str, lang: str | None = None) -> Scored: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[str], lang: str | None = None) -> list[Scored]: ...
    def __call__(
        self, texts: str | Iterable[str], lang: str | None = None
    ) -> Scored | list[Scored]:
        """Score one text, or many. Their ids count from 0; `lang` stands for a platform's tag."""
        if isinstance(texts, str):
            return self([texts], lang)[0]
        posts = [Post(str(number), text, None, None, lang) for number, text in enumerate(texts)]
        try:
            return self.score(posts)
        except TypeError:
            for post in posts:
                if not isinstance(post.text, str):
                    raise MoodwireError(
                        f"text {post.id} is a {type(post.text).__name__}; give only strings"
                    ) from None
            raise

    def score(self, posts: Sequence[Post]) -> list[Scored]:
        """A record for each post, in order, all by one model and one set of brands."""
        predictor, brands = self._predictor, self._brands
        records: list[Scored] = []
        for start in range(0, len(posts), _POSTS_AT_ONCE):
            with self._turn:
                records += _score(posts[start : start + _POSTS_AT_ONCE], predictor, brands)
        return records


def _as_brands(brands: BrandQueries) -> Brands:
    if not isinstance(brands, Brands | Mapping | None):
        raise MoodwireError('brands must map names to queries, as in {"klm": "klm OR @klm_uk"}')
    return brands if isinstance(brands, Brands) else Brands(brands)


def _score(posts: Sequence[Post], predictor: Predictor, brands: Brands) -> list[Scored]:
    texts, tags = [post.text for post in posts], [post.lang for post in posts]
    if not brands:
        return _records(posts, predictor.predict(texts, tags), predictor.version)

    if len(posts) > 1 and sum(map(len, texts)) > _CHARACTERS_AT_ONCE:
        half = len(posts) // 2
        return _score(posts[:half], predictor, brands) + _score(posts[half:], predictor, brands)

    # Imported here, so that scoring without brands never loads the matcher.
    from moodwire.models.brand_sentiment import PLACEHOLDER, judge_brands

    found = brands.matcher.find(texts, [post.repost for post in posts], PLACEHOLDER)
    whole = predictor.predict(found.texts, tags)
    records = _records(posts, whole, predictor.version)
    matches, probabilities = judge_brands(brands.matcher, found, whole, predictor)
    names = [brands.names[brand] for brand in matches[:, 1].tolist()]
    sentiments = map(BrandSentiment, names, *_verdicts(probabilities)[:2])
    for number, sentiment in zip(matches[:, 0].tolist(), sentiments, strict=True):
        record = records[number]
        if record.skipped:
            sentiment.label = sentiment.score = None
        record.brands.append(sentiment)
    return records


def _records(posts: Sequence[Post], predictions: Predictions, version: str) -> list[Scored]:
    labels, scores, columns = _verdicts(predictions.probabilities.astype(np.float64))
    return [
        Scored(
            post.id,
            post.text,
            post.created_at,
            post.source,
            language,
            post.author_id,
            post.repost,
            post.edited_at,
            RECORD_FORMAT,
            label=None if skipped else label,
            score=None if skipped else score,
            probabilities=None if skipped else probabilities,
            brands=[],
            model=version,
            skipped=skipped,
        )
        for post, language, skipped, label, score, probabilities in zip(
            posts,
            predictions.languages,
            predictions.skipped,
            labels,
            scores,
            map(Probabilities, *columns.tolist()),
            strict=True,
        )
    ]


def _verdicts(
    probabilities: NDArray[np.float64],
) -> tuple[list[Label], list[float], NDArray[np.float64]]:
    """Labels, scores, and the rounded probabilities with a row for each label."""
    columns = probabilities.T.round(_DECIMALS)
    negative, _, positive = columns
    scores = (positive - negative).round(_DECIMALS)
    return _LABELS[probabilities.argmax(axis=1)].tolist(), scores.tolist(), columns
