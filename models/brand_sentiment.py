"""Sentiment towards each brand of a post."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from moodwire.models.passages import cut
from moodwire.models.predictor import Predictions, Predictor
from moodwire.posts.matcher import Found, Matcher

# The model was trained with this in place of every account's name.
PLACEHOLDER = "@user"


def judge_brands(
    matcher: Matcher, found: Found, whole: Predictions, predictor: Predictor
) -> tuple[list[int], list[int], NDArray[np.float64]]:
    """For each match that stands, in order: its post, its brand, and its probabilities."""
    matches = found.matches
    if matcher.filters_language:
        stands = [matcher.allows(bits, whole.languages[post]) for post, _, bits in matches.tolist()]
        matches = matches[np.array(stands, bool)]
    posts, brands = matches[:, 0], matches[:, 1]
    probabilities = whole.probabilities[posts].astype(np.float64)

    passages: list[str] = []
    rows: list[int] = []  # of `matches`, once for each passage of that brand
    homes: list[int] = []  # of `passages`, beside `rows`
    for post, row_by_brand, mentions in _posts_with_several(matches, found):
        spans, owners = [], []
        for _, term, start, end, _ in mentions:
            if own := [row_by_brand[b] for b in matcher.brands_by_term[term] if b in row_by_brand]:
                spans.append((start, end))
                owners.append(own)
        parts, span_homes = cut(found.texts[post], spans)
        homes_by_row = defaultdict(set)
        for own, home in zip(owners, span_homes, strict=True):
            for row in own:
                homes_by_row[row].add(len(passages) + home)
        for row, its_homes in homes_by_row.items():
            if len(its_homes) < len(parts):
                rows += [row] * len(its_homes)
                homes += sorted(its_homes)
        passages += parts if len(parts) > 1 else ()

    if rows:
        totals = np.zeros_like(probabilities)
        np.add.at(totals, rows, predictor.predict(passages).probabilities[homes])
        probabilities[rows] = totals[rows] / totals[rows].sum(axis=1, keepdims=True)
    return posts.tolist(), brands.tolist(), probabilities


def _posts_with_several(
    matches: NDArray[np.int64], found: Found
) -> Iterator[tuple[int, dict[int, int], list[list[int]]]]:
    """Each such post, the row of `matches` for each of its brands, and its mentions."""
    posts = matches[:, 0]
    several = np.unique(posts[1:][posts[1:] == posts[:-1]])
    bounds = [
        column.searchsorted(several, side).tolist()
        for column in (posts, found.mentions[:, 0])
        for side in ("left", "right")
    ]
    for post, first, last, start, end in zip(several.tolist(), *bounds, strict=True):
        row_by_brand = {
            brand: row for row, brand in enumerate(matches[first:last, 1].tolist(), first)
        }
        yield post, row_by_brand, found.mentions[start:end].tolist()
