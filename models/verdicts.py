"""What the classifier found in a batch, as arrays, and the records that say the same."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.models.language import LANGUAGES
from moodwire.models.predictor import SKIP_REASONS
from moodwire.posts.record import (
    LABELS,
    RECORD_FORMAT,
    BrandSentiment,
    Label,
    Post,
    Probabilities,
    Scored,
    SkipReason,
)

# Figures have four decimals, and are kept as whole numbers of these steps.
STEPS = 10_000
_LABELS = np.array(LABELS, object)

Numbers = NDArray[np.int64]
# A language, and a label or the reason for having none.
Kind = tuple[str, Label | SkipReason]


class Sentiments(NamedTuple):
    labels: Numbers  # indices into LABELS
    scores: Numbers
    probabilities: Numbers  # a column for each of LABELS

    @staticmethod
    def of(probabilities: NDArray[np.floating]) -> "Sentiments":
        if not np.isfinite(probabilities).all():
            raise ArithmeticError("a probability is not a number")
        steps = np.rint(probabilities * np.float64(STEPS)).astype(np.int64)
        negative, _, positive = steps.T
        return Sentiments(probabilities.argmax(axis=1), positive - negative, steps)


class Verdicts(NamedTuple):
    """The sentiments of a skipped post, and of its matches, mean nothing."""

    model: str
    languages: Numbers  # by post: indices into LANGUAGES
    skipped: Numbers  # by post: indices into SKIP_REASONS
    of_posts: Sentiments
    brand_names: tuple[str, ...]
    matches: Numbers  # rows that start with a post and a brand, in the order of the posts
    of_matches: Sentiments

    def records(self, posts: Sequence[Post]) -> list[Scored]:
        records = [
            Scored(
                post.id,
                post.text,
                post.created_at,
                post.source,
                LANGUAGES[language],
                post.author_id,
                post.repost,
                post.edited_at,
                RECORD_FORMAT,
                label=None if skipped else label,
                score=None if skipped else score,
                probabilities=None if skipped else probabilities,
                brands=[],
                model=self.model,
                skipped=SKIP_REASONS[skipped],
            )
            for post, language, skipped, label, score, probabilities in zip(
                posts,
                self.languages.tolist(),
                self.skipped.tolist(),
                *_labels_and_scores(self.of_posts),
                map(Probabilities, *(self.of_posts.probabilities.T / STEPS).tolist()),
                strict=True,
            )
        ]
        if len(self.matches):
            names = map(self.brand_names.__getitem__, self.matches[:, 1].tolist())
            brands = map(BrandSentiment, names, *_labels_and_scores(self.of_matches))
            for number, brand in zip(self.matches[:, 0].tolist(), brands, strict=True):
                if records[number].skipped:
                    brand.label = brand.score = None
                records[number].brands.append(brand)
        return records

    def tally(self) -> Counter[Kind]:
        """How many posts there are of each kind."""
        shape = len(LANGUAGES), len(LABELS), len(SKIP_REASONS)
        counts = np.bincount(
            np.ravel_multi_index((self.languages, self.of_posts.labels, self.skipped), shape)
        )
        tally = Counter[Kind]()
        for kind in counts.nonzero()[0].tolist():
            language, label, skipped = np.unravel_index(kind, shape)
            verdict = SKIP_REASONS[skipped] or LABELS[label]
            tally[LANGUAGES[language], verdict] += int(counts[kind])
        return tally


def _labels_and_scores(sentiments: Sentiments) -> tuple[list[Label], list[float]]:
    return _LABELS[sentiments.labels].tolist(), (sentiments.scores / STEPS).tolist()
