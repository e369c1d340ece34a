"""Builds the language detector's table from langdetect's profiles and from tweets.

Each language is an interpolated trigram model of letters, mixed with counts of whole words where
we have tweets. Every term is the log of its ratio to the term before it, and an n-gram's row sums
those of its endings, so that detection only has to add a row for each letter.
"""

import importlib.resources
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from langdetect.utils.ngram import NGram
from numpy.typing import NDArray

from moodwire.models.cleaning import Cleaning, clean
from moodwire.models.language import (
    COLUMNS,
    GRAM_STEPS_PER_NAT,
    LONGEST_GRAM,
    STEPS_PER_UNKNOWN_LETTER,
    UNDETERMINED,
)

# The shares of the unigram, bigram and trigram estimates.
_MIX = (0.05, 0.25, 0.7)
_RAREST_LETTER = 1e-6
# langdetect pruned its profiles at about this frequency; keeping more would favour our languages.
_RAREST_GRAM = 2e-5
_WORDS_PER_LANGUAGE = 25_000
# Head starts in nats. Most posts are in a language that we have tweets for, and most in English.
_PRIOR_WITH_TWEETS, _PRIOR_OF_ENGLISH = 6.0, 8.0
# Languages without tweets share short words with ours, and get some credit for each.
_SHARE_OF_WORD_TERM, _NATS_PER_WORD = 0.2, 0.5
_WORD = re.compile(r"[^\W\d_]+")


def build_language_table(texts: Mapping[str, Sequence[str]], path: Path) -> None:
    """`texts` holds example posts for some languages."""
    profiles = _langdetect_profiles()
    words = {
        language: Counter(_WORD.findall(clean("\n".join(posts), Cleaning())))
        for language, posts in texts.items()
    }
    for language, counts in words.items():
        profiles[language].update(_frequencies(_gram_counts(counts)))
    languages = [UNDETERMINED, *sorted(profiles)]
    rows: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(COLUMNS))
    best_word_terms: dict[str, float] = defaultdict(float)
    for column, language in enumerate(languages[1:], start=1):
        terms = _letter_terms(profiles[language])
        for gram, nats in terms.items():
            rows[gram][column] += nats
        for word, nats in _word_terms(words.get(language, Counter()), terms):
            rows[word][column] += nats
            best_word_terms[word] = max(best_word_terms[word], nats)
    without_tweets = [column for column, name in enumerate(languages) if name not in words]
    rows[" "][without_tweets] += _NATS_PER_WORD / 2
    for word, nats in best_word_terms.items():
        rows[word][without_tweets] += _SHARE_OF_WORD_TERM * nats
    # The profiles know whole scripts, such as Hangul, by one stand-in letter.
    stand_ins = {c: NGram.normalize(c) for c in map(chr, range(0x10000)) if c.isalpha()}
    rows |= {c: rows[s] for c, s in stand_ins.items() if c not in rows and s != " " and s in rows}

    prior = [_PRIOR_WITH_TWEETS * (language in words) for language in languages]
    prior[languages.index("en")] = _PRIOR_OF_ENGLISH
    grams = sorted(rows)
    steps = np.rint(np.array([rows[gram] for gram in grams]) * GRAM_STEPS_PER_NAT)
    np.savez_compressed(
        path,
        languages=np.array(languages),
        prior=np.array(prior, np.float32),
        grams=np.frombuffer("".join(f"{gram}\n" for gram in grams).encode(), np.uint8),
        rows=_with_endings(grams, steps.clip(-127, 127)).clip(-127, 127).astype(np.int8),
    )


def _with_endings(grams: Sequence[str], terms: NDArray[np.float64]) -> NDArray[np.float64]:
    rows, own = terms.copy(), dict(zip(grams, terms, strict=True))
    for row, gram in zip(rows, grams, strict=True):
        if len(gram) <= LONGEST_GRAM:
            row += sum(own.get(gram[start:], 0) for start in range(1, len(gram)))
            row[0] += STEPS_PER_UNKNOWN_LETTER * (gram[-1] not in own)
    return rows


def _langdetect_profiles() -> dict[str, Counter[str]]:
    profiles: dict[str, Counter[str]] = defaultdict(Counter)
    for file in (importlib.resources.files("langdetect") / "profiles").iterdir():
        counts: Counter[str] = Counter()
        for gram, count in json.loads(file.read_bytes())["freq"].items():
            counts[gram.replace("İ", "i").lower()] += count
        # The two Chinese scripts are one language to us.
        profiles[file.name.partition("-")[0]].update(_frequencies(counts))
    return profiles


def _grams(word: str) -> Iterator[str]:
    padded = f" {word} "
    for length in range(1, LONGEST_GRAM + 1):
        yield from (padded[at : at + length] for at in range(len(padded) - length + 1))


def _gram_counts(words: Counter[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for gram in _grams(word):
            counts[gram] += count
    del counts[" "]
    fewest = max(2, _RAREST_GRAM * _letters(counts))
    return Counter({gram: count for gram, count in counts.items() if count >= fewest})


def _letters(counts: Mapping[str, float]) -> float:
    return sum(count for gram, count in counts.items() if len(gram) == 1)


def _frequencies(counts: Counter[str]) -> dict[str, float]:
    letters = _letters(counts)
    return {gram: count / letters for gram, count in counts.items()}


def _letter_terms(profile: Mapping[str, float]) -> dict[str, float]:
    spaces = sum(count for gram, count in profile.items() if len(gram) == 2 and gram[1] == " ")
    counts = {**profile, " ": spaces}
    counts[""] = _letters(counts)

    def probability(gram: str) -> float:
        """Of the gram's last letter, given those before it."""
        if not gram:
            return _MIX[0] * _RAREST_LETTER
        seen = counts.get(gram, 0)
        estimate = seen / max(counts.get(gram[:-1], 0), seen) if seen else 0
        return probability(gram[1:]) + _MIX[len(gram) - 1] * estimate

    terms = {gram: np.log(probability(gram) / probability(gram[1:])) for gram in counts if gram}
    # A word has a space on either side, but only its end is predicted.
    terms[" "] /= 2
    return terms


def _word_terms(words: Counter[str], terms: Mapping[str, float]) -> Iterable[tuple[str, float]]:
    # A word seen once says little about how common it is.
    total = words.total()
    known = {word: (n - 0.75) / total for word, n in words.most_common(_WORDS_PER_LANGUAGE)}
    unknown = np.log1p(-sum(known.values()))
    yield " ", unknown / 2
    for word, share in known.items():
        by_letters = sum(terms.get(gram, 0) for gram in _grams(word))
        by_letters += (len(word) + 1) * np.log(_MIX[0] * _RAREST_LETTER)
        yield f" {word} ", np.logaddexp(0, np.log(share) - by_letters - unknown)
