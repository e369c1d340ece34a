"""What posts looked like to a model when it was trained: the measure for drift."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from moodwire.models.artifact import PROFILE, VOCABULARY, read_manifest, read_part, readable_json
from moodwire.models.cleaning import Cleaning, clean
from moodwire.posts.record import LABELS

# Fewer posts of a language say more about chance than about the language.
FEWEST_POSTS = 100
_CHARACTERS_READ = 1000
# A word in a single post is a typing error as often as not, and may be private.
_FEWEST_LESSONS = 2
# Words with a capital, hashtags and mentions are mostly names. Those change with every topic
# and say little about mood.
_PLAIN_WORD = re.compile(r"(?<!\S)[(\"“¿¡]?([^\W\d_]{3,30})(?![\w'’/@-]|\.\w)")


class Norm(Struct, frozen=True):
    """One language's posts. `labels` holds the share of each of LABELS."""

    posts: int
    unfamiliar: float
    confidence: float
    labels: tuple[float, float, float]


class Profile(Struct, frozen=True):
    """`taught` are words outside the vocabulary that retraining has since met."""

    languages: dict[str, Norm]
    taught: tuple[str, ...] = ()


class Lexicon:
    """The words that a model knows whole. Any other it has to spell out of pieces."""

    def __init__(self, known: Iterable[str], cleaning: Cleaning) -> None:
        self._known, self._cleaning = frozenset(known), cleaning

    def words(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's plain words, as the model reads them."""
        found = (_PLAIN_WORD.findall(text[:_CHARACTERS_READ]) for text in texts)
        lines = "".join(" ".join(filter(str.islower, words)) + "\n" for words in found)
        return [line.split() for line in clean(lines, self._cleaning).split("\n")[:-1]]

    def unfamiliar(self, posts: Sequence[Sequence[str]]) -> tuple[float, Counter[str]]:
        """The share of these posts' words that is unfamiliar, and how many posts hold each."""
        strange = Counter(word for words in posts for word in set(words) - self._known)
        return strange.total() / max(1, sum(len(set(words)) for words in posts)), strange


def confidence_and_labels(probabilities: ArrayLike) -> tuple[float, tuple[float, float, float]]:
    rows = np.asarray(probabilities, np.float64)
    shares = np.bincount(rows.argmax(axis=1), minlength=len(LABELS)) / len(rows)
    return round(float(rows.max(axis=1).mean()), 4), tuple(shares.round(4).tolist())


def read_profile(folder: Path) -> tuple[Profile, Lexicon] | None:
    """None for a model that has no profile. The weights are not read."""
    manifest = read_manifest(folder)
    if PROFILE not in manifest.files:
        return None
    profile = read_part(folder, manifest, PROFILE, msgspec.json.Decoder(Profile).decode)
    pieces = read_part(folder, manifest, VOCABULARY, lambda content: content.decode().split("\n"))
    return profile, Lexicon([*pieces, *profile.taught], manifest.cleaning)


def measure_profile(folder: Path, texts: Sequence[str], tags: Sequence[str | None]) -> Profile:
    """Of the model in `folder`, on posts like those that it was trained on."""
    from moodwire.models.predictor import Predictor

    predicted = Predictor(folder, "cpu").predict(texts, tags)
    pieces = (folder / VOCABULARY).read_text(encoding="utf-8").split("\n")
    manifest = read_manifest(folder)
    lexicon, rows_of = Lexicon(pieces, manifest.cleaning), defaultdict(list)
    for row, language in enumerate(predicted.languages):
        if language in manifest.languages and not predicted.skipped[row]:
            rows_of[language].append(row)
    norms = {}
    for language, rows in sorted(rows_of.items()):
        if len(rows) >= FEWEST_POSTS:
            share, _ = lexicon.unfamiliar(lexicon.words(texts[row] for row in rows))
            outputs = confidence_and_labels(predicted.probabilities[rows])
            norms[language] = Norm(len(rows), round(share, 4), *outputs)
    return Profile(norms)


def write_profile(profile: Profile, folder: Path) -> None:
    """`write_model` seals it with the rest."""
    (folder / PROFILE).write_bytes(readable_json(profile))


def inherit_profile(parent: Path, folder: Path, taught: Sequence[str]) -> None:
    """For a fine-tuned model. Its posts were chosen for being hard, so they make no norm."""
    if inherited := read_profile(parent):
        profile, lexicon = inherited
        _, strange = lexicon.unfamiliar(lexicon.words(taught))
        learnt = [word for word, posts in strange.items() if posts >= _FEWEST_LESSONS]
        write_profile(Profile(profile.languages, tuple(sorted([*profile.taught, *learnt]))), folder)
