"""Learns a vocabulary of word pieces. Unlike the usual trainers, it never varies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from moodwire.models.cleaning import Cleaning, clean
from moodwire.models.encoder import Encoder, Pieces
from moodwire.models.language import shipped_detector
from moodwire.models.vocabulary import CONTINUATION, LONGEST_PIECE, RESERVED, Vocabulary
from moodwire.posts.texts import to_codes

_SHARE_OF_WHOLE_WORDS = 0.8
_LONGEST_FRAGMENT = 7
_MOST_RARE_WORDS = 200_000


def learn_vocabulary(texts: Iterable[str], cleaning: Cleaning, size: int) -> Vocabulary:
    """Common words whole, and the fragments that best spell the others; commonest first."""
    written = Counter(word for text in texts for word in text.split())
    tokens: Counter[str] = Counter()
    lines = clean("".join(f"{word}\n" for word in written), cleaning).split("\n")[:-1]
    for line, count in zip(lines, written.values(), strict=True):
        for token in line.split():
            tokens[token] += count
    ranked = [token for token, _ in tokens.most_common() if len(token) <= LONGEST_PIECE]
    whole = [token for token in ranked[: int(size * _SHARE_OF_WHOLE_WORDS)] if tokens[token] > 1]
    rare = dict.fromkeys(ranked[len(whole) : len(whole) + _MOST_RARE_WORDS], 1)

    room = size - len(RESERVED) - len(whole)
    candidates = Counter(fragment for word in rare for fragment in _fragments(word))
    for token in whole:
        del candidates[token]
    fragments = [fragment for fragment, count in candidates.most_common(room * 8) if count > 1]
    for kept in (room * 3, room * 3 // 2, room):
        uses = _uses([*whole, *fragments], rare)
        # Single letters come first: they spell whatever else is missing.
        fragments.sort(key=lambda piece: (len(piece.removeprefix(CONTINUATION)) > 1, -uses[piece]))
        del fragments[kept:]
    uses = _uses([*whole, *fragments], tokens)
    return Vocabulary([*RESERVED, *sorted(whole + fragments, key=lambda piece: -uses[piece])])


def encode(texts: Sequence[str], cleaning: Cleaning, vocabulary: Vocabulary) -> Pieces:
    encoder = Encoder(cleaning, vocabulary, shipped_detector())
    return Pieces.join([pieces for pieces, _ in encoder.chunks(texts)])


def _fragments(word: str) -> Iterator[str]:
    for start in range(len(word)):
        mark = CONTINUATION if start else ""
        for end in range(start + 1, min(start + _LONGEST_FRAGMENT, len(word)) + 1):
            yield mark + word[start:end]


def _uses(pieces: list[str], words: Mapping[str, int]) -> dict[str, float]:
    vocabulary = Vocabulary([*RESERVED, *pieces])
    ids, ends = vocabulary.split(to_codes("".join(f"{word}\n" for word in words)))
    counts = np.repeat(list(words.values()), np.diff(ends, prepend=0))
    return dict(zip(vocabulary.pieces, np.bincount(ids, counts, len(vocabulary)), strict=True))
