"""Turns parsed queries into the kernels' tables, and runs the kernels on a batch."""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from moodwire.posts import naming, scan
from moodwire.posts.errors import MoodwireError
from moodwire.posts.query import Filter, Group, Query, Term, leaves
from moodwire.posts.words import classify

# One bit each, and bit 0 for all the others.
MAX_LANGUAGES = 62
_OTHER_LANGUAGES = 1
_ENCODING = "utf-32-le", "surrogatepass"
# X still spells these two as ISO 639 did before 1989.
_RENAMED_LANGUAGES = {"iw": "he", "in": "id"}

# Filled as characters turn up: all of Unicode would take seconds.
_alphabet = scan.Alphabet(
    np.zeros(sys.maxunicode + 1, np.uint8), np.zeros(sys.maxunicode + 1, np.int64)
)


class Found(NamedTuple):
    """What a batch holds, in the order of its posts and then of their text."""

    matches: scan.Integers  # rows of post, brand, languages (see `Matcher.allows`)
    mentions: scan.Integers  # rows of post, term, start, end, whether it is a name
    texts: Sequence[str]  # what start and end refer to


class Matcher:
    def __init__(self, queries: Mapping[str, Query]) -> None:
        every_leaf = [leaf for query in queries.values() for leaf in leaves(query)]
        self._language_bits = _language_bits(every_leaf)
        self.filters_language = bool(self._language_bits)
        spellings = dict.fromkeys(_key(leaf) for leaf in every_leaf if isinstance(leaf, Term))
        self._terms = {spelling: number for number, spelling in enumerate(spellings)}

        anchors: list[dict[int, bool]] = [{} for _ in self._terms]
        for brand, (name, query) in enumerate(queries.items()):
            for terms, is_name in (naming.anchors, False), (naming.names, True):
                for term in terms(name, query):
                    anchors[self._terms[_key(term)]][brand] = is_name
        self.brands_by_term = [tuple(brands) for brands in anchors]
        self._index = scan.Index(
            *self._table(),
            *_ragged([list(brands.items()) for brands in anchors]),
            *_ragged([self._program(query) for query in queries.values()]),
        )

    def find(self, texts: Sequence[str], reposts: Sequence[bool], hide_as: str = "") -> Found:
        """With `hide_as`, that stands in the found texts for the names of the matching brands."""
        codes = _code_points("".join(texts))
        for code in set(scan.unknown_codes(codes, _alphabet.kinds).tolist()):
            kind, plain = classify(chr(code))
            # The kind goes last: it tells other threads that the entry is whole.
            _alphabet.plain[code] = sum(ord(c) << scan.CODE_BITS * n for n, c in enumerate(plain))
            _alphabet.kinds[code] = kind
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        is_repost = np.frombuffer(bytes(reposts), bool)
        matches, mentions = scan.scan(codes, lengths, is_repost, _alphabet, self._index)
        if hide_as:
            hidden, places = scan.hide_names(codes, lengths, mentions, _code_points(hide_as))
            joined, texts = str(hidden.data, *_ENCODING), list(texts)
            for post, start, end in zip(*places.T.tolist(), strict=True):
                texts[post] = joined[start:end]
        return Found(matches, mentions, texts)

    def allows(self, languages: int, language: str | None) -> bool:
        """Whether a match stands for a post in this language. An unknown one rules out nothing."""
        if languages == scan.ANY_LANGUAGE or not language:
            return True
        return bool(languages & self._language_bits.get(_language(language), _OTHER_LANGUAGES))

    def _table(self) -> tuple[scan.Integers, scan.Integers]:
        entries = sum(len(words) for _, words in self._terms)
        keys = np.zeros(1 << max(8 * entries, 4096).bit_length(), np.int64)
        terms = np.full(len(keys), scan.NO_TERM, np.int64)
        for (sigil, words), number in self._terms.items():
            spelling = _code_points("\0".join(words) + "\0")
            terms[scan.add_term(keys, ord(sigil or "\0"), spelling)] = number
        return keys, terms

    def _program(self, query: Query) -> list[tuple[int, int]]:
        if isinstance(query, Group):
            steps = self._program(query.parts[0])
            for part in query.parts[1:]:
                steps += [*self._program(part), (scan.BOTH if query.needs_all else scan.EITHER, 0)]
            return steps
        if isinstance(query, Term):
            return [(scan.LACKS_TERM if query.negated else scan.HAS_TERM, self._terms[_key(query)])]
        if query.operator == "is":
            return [(scan.IS_ORIGINAL if query.negated else scan.IS_REPOST, 0)]
        if query.operator == "sample":  # X has drawn the sample already
            return [(scan.IN_LANGUAGES, scan.ANY_LANGUAGE)]
        bit = self._language_bits[_language(query.value)]
        return [(scan.IN_LANGUAGES, ~bit if query.negated else bit)]


def _language_bits(every_leaf: list[Term | Filter]) -> dict[str, int]:
    filters = (leaf for leaf in every_leaf if isinstance(leaf, Filter))
    languages = {_language(each.value) for each in filters if each.operator == "lang"}
    if len(languages) > MAX_LANGUAGES:
        raise MoodwireError(
            f"the brands name {len(languages)} languages, and the limit is {MAX_LANGUAGES}; "
            "drop some lang: filters"
        )
    return {language: 2 << number for number, language in enumerate(sorted(languages))}


def _language(tag: str) -> str:
    code = tag.lower().replace("_", "-").partition("-")[0]
    return _RENAMED_LANGUAGES.get(code, code)


def _key(term: Term) -> tuple[str, tuple[str, ...]]:
    return term.sigil, term.words


def _code_points(text: str) -> scan.Codes:
    return np.frombuffer(text.encode(*_ENCODING), np.uint32)


def _ragged(lists: Sequence[Sequence[tuple[int, int]]]) -> tuple[scan.Integers, scan.Integers]:
    """Lists of pairs as one array, and where each list begins in it."""
    rows = np.array([row for rows in lists for row in rows], np.int64)
    return np.cumsum([0, *map(len, lists)], dtype=np.int64), rows.reshape(-1, 2)
