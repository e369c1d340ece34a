"""Sentiment towards each brand of a post."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from moodwire.models.language import names_of
from moodwire.models.passages import Passages
from moodwire.models.predictor import Findings, Predictor
from moodwire.posts.matcher import Found, Matcher
from moodwire.posts.splitting import Integers

# The model was trained with this in place of every account's name.
PLACEHOLDER = "@user"


def judge_brands(
    matcher: Matcher, found: Found, whole: Findings, predictor: Predictor
) -> tuple[Integers, NDArray[np.float64]]:
    """The rows of `found.matches` that stand, and the probabilities of each."""
    matches = found.matches
    if matcher.filters_language:
        languages = names_of(whole.languages[matches[:, 0]])
        stands = list(map(matcher.allows, matches[:, 2].tolist(), languages))
        matches = matches[np.array(stands, bool)]
    probabilities = whole.probabilities[matches[:, 0]].astype(np.float64)

    mentions = _of_posts_with_several(matches, found.mentions)
    if len(mentions):
        passages = Passages()
        spans = mentions[:, 2:4].tolist()
        posts, starts = np.unique(mentions[:, 0], return_index=True)
        bounds = pairwise([*starts.tolist(), len(spans)])
        for post, (start, end) in zip(posts.tolist(), bounds, strict=True):
            passages.add(found.texts[post], spans[start:end])
        by_mention = passages.judge(lambda texts: predictor.predict(texts).probabilities)
        totals, counts = _sum_by_match(matcher, matches, mentions, by_mention)
        np.divide(totals, counts, out=probabilities, where=counts > 0)
    return matches, probabilities


def _of_posts_with_several(matches: Integers, mentions: Integers) -> Integers:
    """The mentions in posts that have several brands, and name them by different terms."""
    posts = matches[:, 0]
    several = posts[1:][posts[1:] == posts[:-1]]
    if not len(several):
        return mentions[:0]
    posts, terms = mentions[:, 0], mentions[:, 1]
    varied = posts[1:][(posts[1:] == posts[:-1]) & (terms[1:] != terms[:-1])]
    has_several, is_varied = np.zeros((2, posts[-1] + 1), bool)
    has_several[several] = is_varied[varied] = True
    return mentions.compress((has_several & is_varied)[posts], axis=0)


def _sum_by_match(
    matcher: Matcher, matches: Integers, mentions: Integers, values: NDArray[np.float32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each match, the sum of its mentions' values and their number."""
    # By term first: a long post may repeat a term that a thousand brands share.
    term_count = len(matcher.brands_by_term)
    keys, key_rows = np.unique(mentions[:, 0] * term_count + mentions[:, 1], return_inverse=True)
    by_term = np.zeros((len(keys), values.shape[1] + 1))
    np.add.at(by_term, key_rows, np.column_stack([values, np.ones(len(values))]))

    row_of = {key: row for row, key in enumerate(zip(*matches[:, :2].T.tolist(), strict=True))}
    rows, sources = [], []
    for source, key in enumerate(keys.tolist()):
        post, term = divmod(key, term_count)
        for brand in matcher.brands_by_term[term]:
            if (row := row_of.get((post, brand))) is not None:
                rows.append(row)
                sources.append(source)
    totals = np.zeros((len(matches), by_term.shape[1]))
    np.add.at(totals, rows, by_term[sources])
    return totals[:, :-1], totals[:, -1:]
