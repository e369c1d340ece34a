"""Posts to scored records: what the worker, `moodwire score` and Python callers all use."""

import copy
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, get_args, overload

import numpy as np
from numpy.typing import NDArray

from moodwire.models.language import Languages, languages_of_tags
from moodwire.models.predictor import Predictor
from moodwire.models.registry import Registry
from moodwire.models.settings import Device, StateSettings
from moodwire.models.verdicts import Sentiments, Verdicts
from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS, Post, Scored
from moodwire.posts.texts import Texts, in_parts, offsets_of

# Bounds the working memory, and how long one thread keeps the others waiting.
POSTS_AT_ONCE = 6_000
CHARACTERS_AT_ONCE = 2_000_000
_NO_MATCHES = np.empty((0, 2), np.int64), Sentiments.of(np.empty((0, len(LABELS))))

BrandQueries = Brands | Mapping[str, str] | None


class Packed(NamedTuple):
    """What the classifier reads of some posts. It outlives them, and is far cheaper to keep."""

    rows: slice
    texts: Texts
    tagged: Languages
    reposts: NDArray[np.bool_]


def pack(posts: Sequence[Post]) -> Iterator[Packed]:
    """In parts that are small enough to judge at once."""
    texts = [post.text for post in posts]
    for rows in in_parts(offsets_of(texts), CHARACTERS_AT_ONCE, POSTS_AT_ONCE):
        tagged = languages_of_tags([post.lang for post in posts[rows]])
        reposts = np.array([post.repost for post in posts[rows]], bool)
        yield Packed(rows, Texts.of(texts[rows]), tagged, reposts)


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
        return self.score(
            [Post(str(number), text, None, None, lang) for number, text in enumerate(texts)]
        )

    def score(self, posts: Sequence[Post]) -> list[Scored]:
        """A record for each post, in order, all by one model and one set of brands."""
        steady = self.as_now()
        records: list[Scored] = []
        try:
            for part in pack(posts):
                records += steady.judge(part).records(posts[part.rows])
        except (TypeError, AttributeError):
            _check_types(posts)
            raise
        return records

    def as_now(self) -> Self:
        """This classifier, as it stays whatever is swapped later."""
        return copy.copy(self)

    def judge(self, posts: Packed) -> Verdicts:
        """As `score`, for a caller that needs no records."""
        with self._turn:
            return _judge(posts, self._predictor, self._brands)


def _check_types(posts: Sequence[object]) -> None:
    for number, post in enumerate(posts):
        if not isinstance(post, Post):
            raise MoodwireError(
                f"post {number} is a {type(post).__name__}; `score` takes Post records, "
                "and the classifier itself takes strings"
            ) from None
        if not isinstance(post.text, str):
            raise MoodwireError(
                f"text {post.id} is a {type(post.text).__name__}; give only strings"
            ) from None


def _as_brands(brands: BrandQueries) -> Brands:
    if not isinstance(brands, Brands | Mapping | None):
        raise MoodwireError('brands must map names to queries, as in {"klm": "klm OR @klm_uk"}')
    return brands if isinstance(brands, Brands) else Brands(brands)


def _judge(posts: Packed, predictor: Predictor, brands: Brands) -> Verdicts:
    if brands:
        # Imported here, so that scoring without brands never loads the matcher.
        from moodwire.models.brand_sentiment import PLACEHOLDER, judge_brands

        found = brands.matcher.find(posts.texts, posts.reposts, PLACEHOLDER)
        whole = predictor.find(found.texts, posts.tagged)
        matches, probabilities = judge_brands(brands.matcher, found, whole, predictor)
        of_matches = Sentiments.of(probabilities)
    else:
        whole = predictor.find(posts.texts, posts.tagged)
        matches, of_matches = _NO_MATCHES
    of_posts = Sentiments.of(whole.probabilities)
    return Verdicts(
        predictor.version,
        whole.languages,
        whole.skipped,
        of_posts,
        brands.names,
        matches,
        of_matches,
    )
