"""Finds posts that say the same thing: reposts, templates, and copies with another link."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from moodwire.models.cleaning import LINK, MENTION, Cleaning, clean

# Of all the different tokens in two posts, the share that both must have.
_OVERLAP = 0.75
_NOISE = {LINK, MENTION, "rt", *".,:;!?'\"-…"}
# Keeps the time linear when all the posts are made of the same few words.
_MOST_RIVALS = 50


def first_alike(texts: Sequence[str]) -> NDArray[np.intp]:
    """For each text, the index of an earlier one that it nearly repeats, or else its own."""
    lines = clean("".join(text.replace("\n", " ") + "\n" for text in texts), Cleaning())
    posts = [frozenset(line.split()) - _NOISE or frozenset([""]) for line in lines.split("\n")[:-1]]
    uses = Counter(token for tokens in posts for token in tokens)
    rank = {token: place for place, token in enumerate(sorted(uses, key=lambda t: (uses[t], t)))}
    exact: dict[frozenset[str], int] = {}
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for post, tokens in enumerate(posts):
        if tokens in exact:
            continue
        # Two posts that overlap enough must share one of their few rarest tokens.
        spare = len(tokens) - math.ceil(_OVERLAP * len(tokens))
        rarest = sorted(tokens, key=rank.__getitem__)[: spare + 1]
        rivals = sorted({rival for token in rarest for rival in holders[token][-_MOST_RIVALS:]})
        exact[tokens] = next((rival for rival in rivals if _alike(tokens, posts[rival])), post)
        if exact[tokens] == post:
            for token in rarest:
                holders[token].append(post)
    return np.array([exact[tokens] for tokens in posts], np.intp)


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared >= _OVERLAP * (len(one) + len(other) - shared)
