"""Text steps: from a post's text to its words, on top of the model's own cleaning."""

import functools
import re
import tomllib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Literal, get_args

import simplemma
import snowballstemmer
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES
from symspellpy import SymSpell, Verbosity

from moodwire.models.cleaning import MENTION, Cleaning, clean
from moodwire.training.compare.documents import Classes, Document, Stage

Step = Literal[
    "smileys",
    "links",
    "punctuation",
    "hashtags",
    "spelling",
    "but",
    "fillers",
    "lemmatise",
    "stem",
    "pairs",
]
# In the order in which they run.
STEPS: tuple[Step, ...] = get_args(Step)

_LANGUAGES = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
_BUT, _FILLERS = (
    {language: frozenset(lists[name].split()) for language, lists in _LANGUAGES.items()}
    for name in ("but", "fillers")
)
_HASHTAG = re.compile(r"(?<![\w/&])(#\w+)")
_MEANINGFUL_MARKS = ("!", "?", MENTION)
_CACHED_WORDS = 2**19
_LONGEST_WORD = 40
# A shorter word has too many neighbours to be corrected; a rarer one may itself be a slip.
_SHORTEST_MISSPELLING, _USES_OF_A_REAL_WORD = 4, 3
_lemmatiser = simplemma.Lemmatizer(cache_max_size=0)


class TextSteps(Stage):
    """Documents in, documents with words out. Only `spelling` learns from the training posts."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps

    def fit_transform(
        self, documents: Sequence[Document], classes: Classes | None = None
    ) -> list[Document]:
        words: dict[str, Counter[str]] = defaultdict(Counter)
        if "spelling" in self.steps:
            for document in documents:
                words[document.language].update(self._split(document))
        self.spellers_ = {
            language: _speller(counts, language) for language, counts in words.items()
        }
        return self.transform(documents)

    def transform(self, documents: Sequence[Document]) -> list[Document]:
        return [self._process(document) for document in documents]

    def _split(self, document: Document) -> list[str]:
        steps, text = self.steps, document.text
        split = _splitter(
            "smileys" in steps, "links" in steps, "punctuation" in steps, "hashtags" in steps
        )
        if document.language == "tr":
            text = text.replace("I", "ı")
        return list(chain.from_iterable(map(split, text.split())))

    def _process(self, document: Document) -> Document:
        steps, language, words = self.steps, document.language, self._split(document)
        if language in self.spellers_:
            words = list(map(self.spellers_[language], words))
        if "but" in steps and language in _BUT:
            turns = (at for at, word in enumerate(words[:-1], 1) if word in _BUT[language])
            words = words[max(turns, default=0) :]
        if "fillers" in steps and language in _FILLERS:
            words = [word for word in words if word not in _FILLERS[language]]
        if "lemmatise" in steps and language in SUPPORTED_LANGUAGES:
            words = list(map(_lemma, words, repeat(language)))
        if "stem" in steps and language in _LANGUAGES:
            words = list(map(_stem, words, repeat(language)))
        pairs = list(map("_".join, pairwise(words))) if "pairs" in steps else []
        return Document(document.text, language, words, pairs)


def forget_words() -> None:
    """Empty the word caches, so that one recipe's speed owes nothing to an earlier one."""
    for cached in (_splitter, _lemma, _stem):
        cached.cache_clear()


@functools.cache
def _splitter(
    smileys: bool, links: bool, punctuation: bool, hashtags: bool
) -> Callable[[str], Iterable[str]]:
    cleaning = Cleaning(emoticons=smileys, links=links)

    @functools.lru_cache(_CACHED_WORDS)
    def split(written: str) -> tuple[str, ...]:
        tokens = []
        for place, part in enumerate(_HASHTAG.split(written)):
            is_hashtag = place % 2 == 1
            if part and (hashtags or not is_hashtag):
                tokens += clean(part, cleaning).split()
            if is_hashtag:
                tokens.append(part.lower())
        return tuple(token for token in tokens if not (punctuation and _is_punctuation(token)))

    return split


def _is_punctuation(token: str) -> bool:
    is_mark = len(token) == 1 and unicodedata.category(token).startswith("P")
    return is_mark and token not in _MEANINGFUL_MARKS


def _is_word(token: str) -> bool:
    return token.isalpha() and len(token) <= _LONGEST_WORD


@functools.lru_cache(_CACHED_WORDS)
def _lemma(word: str, language: str) -> str:
    return _lemmatiser.lemmatize(word, language).lower() if _is_word(word) else word


@functools.lru_cache(_CACHED_WORDS)
def _stem(word: str, language: str) -> str:
    return (_stemmer(language)(word) or word) if _is_word(word) else word


@functools.cache
def _stemmer(language: str) -> Callable[[str], str]:
    stem: Callable[[str], str] = snowballstemmer.stemmer(_LANGUAGES[language]["stemmer"]).stemWord
    return stem


def _speller(counts: Counter[str], language: str) -> Callable[[str], str]:
    """Changes a word that is in no dictionary into the commonest training word one edit away."""
    common = SymSpell(max_dictionary_edit_distance=1)
    for word, count in counts.items():
        if count >= _USES_OF_A_REAL_WORD and _is_word(word):
            common.create_dictionary_entry(word, count)

    @functools.lru_cache(_CACHED_WORDS)
    def correct(word: str) -> str:
        if len(word) < _SHORTEST_MISSPELLING or not _is_word(word) or word in common.words:
            return word
        if language in SUPPORTED_LANGUAGES and simplemma.is_known(word, language):
            return word
        return str(common.lookup(word, Verbosity.TOP, include_unknown=True)[0].term)

    return correct
