"""What we know without a teacher: who is named, and gibberish, say nothing of mood."""

import random
import re
import string
from collections.abc import Mapping

import numpy as np

from moodwire.models.artifact import Model
from moodwire.training.corpus import Corpus
from moodwire.training.distill.recipe import Identities

_PLAIN = (0.05, 0.9, 0.05)
_UNSURE = (0.3, 0.4, 0.3)
_SWAPS_PER_POST = 2
_MOST_POSTS_PER_GROUP = 25_000


def swapped_identities(corpus: Corpus, identities: Mapping[str, Identities], seed: int) -> Corpus:
    """Posts with one identity word put for another, which keep their targets."""
    chance = random.Random(seed)
    texts: list[str] = []
    rows: list[int] = []
    for language, identity in identities.items():
        own = [row for row, tag in enumerate(corpus.tags) if tag == language]
        for words in identity.groups.values():
            pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b", re.IGNORECASE)
            lowered = {word.lower() for word in words}
            found = [
                row for row in own if not lowered.isdisjoint(corpus.texts[row].lower().split())
            ]
            for row in chance.sample(found, min(len(found), _MOST_POSTS_PER_GROUP)):
                for word in chance.choices(words, k=_SWAPS_PER_POST):
                    texts.append(word.join(pattern.split(corpus.texts[row], maxsplit=1)))
                    rows.append(row)
    return Corpus(texts, [corpus.tags[row] for row in rows], corpus.targets[rows])


def plain_sentences(identities: Mapping[str, Identities], seed: int, count: int) -> Corpus:
    """`count` sentences for each language, each with random words of the groups that it names."""
    chance = random.Random(seed)
    texts = [
        template.format_map({name: chance.choice(words) for name, words in identity.groups.items()})
        for identity in identities.values()
        for template in chance.choices(identity.plain, k=count)
    ]
    return _all_with(texts, _PLAIN)


def tie_words(model: Model, identities: Mapping[str, Identities]) -> None:
    """Words that share an embedding cannot score differently."""
    embeddings = model.weights.embeddings
    for words in (words for identity in identities.values() for words in identity.tied):
        if rows := [row for row, piece in enumerate(model.pieces) if piece in words]:
            embeddings[rows] = embeddings[rows].mean(axis=0)


def gibberish(seed: int, count: int) -> Corpus:
    chance = random.Random(seed)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 8)))

    texts = [" ".join(word() for _ in range(chance.randint(1, 4))) for _ in range(count)]
    return _all_with(texts, _UNSURE)


def _all_with(texts: list[str], target: tuple[float, float, float]) -> Corpus:
    return Corpus(
        texts, [None] * len(texts), np.tile(np.array(target, np.float32), (len(texts), 1))
    )
