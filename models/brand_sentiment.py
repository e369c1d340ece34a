"""Sentiment towards each brand of a post."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from moodwire.models.passages import cut
from moodwire.models.predictor import Predictions, Predictor
from moodwire.posts.matcher import Found, Matcher
from moodwire.posts.splitting import Integers

# The model was trained with this in place of every account's name.
PLACEHOLDER = "@user"


def judge_brands(
    matcher: Matcher, found: Found, whole: Predictions, predictor: Predictor
) -> tuple[Integers, NDArray[np.float64]]:
    """The rows of `found.matches` that stand, and the probabilities of each."""
    matches = found.matches
    if matcher.filters_language:
        stands = [matcher.allows(bits, whole.languages[post]) for post, _, bits in matches.tolist()]
        matches = matches[np.array(stands, bool)]
    probabilities = whole.probabilities[matches[:, 0]].astype(np.float64)

    # Passages are summed by term, then terms by brand: many brands may share one term.
    passages: list[str] = []
    term_passages: list[tuple[int, int]] = []
    row_terms: list[tuple[int, int]] = []
    terms = 0
    for post, row_by_brand, mentions in _posts_with_several(matches, found.mentions):
        rows_by_term = {
            term: [row_by_brand[b] for b in matcher.brands_by_term[term] if b in row_by_brand]
            for term in {term for term, _, _ in mentions}
        }
        mentions = [mention for mention in mentions if rows_by_term[mention[0]]]
        parts, homes = cut(found.texts[post], [(start, end) for _, start, end in mentions])
        if len(parts) == 1 or all(len(rows) == len(row_by_brand) for rows in rows_by_term.values()):
            continue
        homes_by_term = defaultdict(list)
        for (term, _, _), home in zip(mentions, homes, strict=True):
            homes_by_term[term].append(len(passages) + home)
        for term, its_homes in homes_by_term.items():
            term_passages += [(terms, home) for home in its_homes]
            row_terms += [(row, terms) for row in rows_by_term[term]]
            terms += 1
        passages += parts

    if passages:
        by_term = _sum_up(term_passages, predictor.predict(passages).probabilities, terms)
        by_row = _sum_up(row_terms, by_term, len(matches))
        weights = by_row.sum(axis=1, keepdims=True)
        np.divide(by_row, weights, out=probabilities, where=weights > 0)
    return matches, probabilities


def _sum_up(
    pairs: list[tuple[int, int]], values: NDArray[np.floating], count: int
) -> NDArray[np.float64]:
    """For each pair, add row `pair[1]` of `values` to row `pair[0]` of the result."""
    targets, sources = np.array(pairs).T
    totals = np.zeros((count, values.shape[1]))
    np.add.at(totals, targets, values[sources])
    return totals


def _posts_with_several(
    matches: Integers, mentions: Integers
) -> Iterator[tuple[int, dict[int, int], list[list[int]]]]:
    """Each such post, its brands' rows in `matches`, and its mentions as term, start, end."""
    posts = matches[:, 0]
    several = np.unique(posts[1:][posts[1:] == posts[:-1]])
    bounds = [
        column.searchsorted(several, side).tolist()
        for column in (posts, mentions[:, 0])
        for side in ("left", "right")
    ]
    for post, first, last, start, end in zip(several.tolist(), *bounds, strict=True):
        rows = {brand: row for row, brand in enumerate(matches[first:last, 1].tolist(), first)}
        yield post, rows, mentions[start:end, 1:4].tolist()
