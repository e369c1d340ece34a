"""Turns parsed queries into the kernels' tables, and runs the kernels on a batch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.posts import naming, scan
from moodwire.posts.lookup import Table, empty_table
from moodwire.posts.query import Group, Query, Term, language_code, leaves
from moodwire.posts.splitting import Integers, alphabet_for
from moodwire.posts.texts import Texts, to_codes

_OTHER_LANGUAGES = 1


class Found(NamedTuple):
    """What a batch holds, in the order of its posts and then of their text."""

    matches: Integers  # rows of post, brand, languages (see `Matcher.allows`)
    mentions: Integers  # rows of post, term, start, end, whether it is a name
    texts: Texts  # what start and end refer to


class Matcher:
    def __init__(self, queries: Mapping[str, Query], languages: Sequence[str]) -> None:
        every_leaf = [leaf for query in queries.values() for leaf in leaves(query)]
        self._language_bits = {language: 2 << bit for bit, language in enumerate(languages)}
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
            self._table(),
            *_ragged([list(brands.items()) for brands in anchors]),
            *_ragged([self._program(query) for query in queries.values()]),
        )

    def find(self, texts: Sequence[str], reposts: ArrayLike, hide_as: str = "") -> Found:
        """With `hide_as`, that stands in the found texts for the names of the matching brands."""
        packed, is_repost = Texts.of(texts), np.asarray(reposts, bool)
        codes, offsets = packed.codes, packed.offsets
        matches, mentions = scan.scan(codes, offsets, is_repost, alphabet_for(codes), self._index)
        if hide_as and len(mentions):
            packed = Texts(*scan.hide_names(codes, offsets, mentions, to_codes(hide_as)))
            packed.codes.flags.writeable = False  # as all codes are, or kernels would compile twice
        return Found(matches, mentions, packed)

    def allows(self, languages: int, language: str | None) -> bool:
        """Whether a match stands for a post in this language. An unknown one rules out nothing."""
        if languages == scan.ANY_LANGUAGE or not language:
            return True
        return bool(languages & self._language_bits.get(language_code(language), _OTHER_LANGUAGES))

    def _table(self) -> Table:
        # Roomy, so that a word which is no term nearly always meets a free slot at once.
        table = empty_table(max(4 * sum(len(words) for _, words in self._terms), 1_000))
        for (sigil, words), number in self._terms.items():
            scan.add_term(table, number, ord(sigil or "\0"), to_codes(" ".join(words) + " "))
        return table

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
        bit = self._language_bits[language_code(query.value)]
        return [(scan.IN_LANGUAGES, ~bit if query.negated else bit)]


def _key(term: Term) -> tuple[str, tuple[str, ...]]:
    return term.sigil, term.words


def _ragged(lists: Sequence[Sequence[tuple[int, int]]]) -> tuple[Integers, Integers]:
    """Lists of pairs as one array, and where each list begins in it."""
    rows = np.array([row for rows in lists for row in rows], np.int64)
    return np.cumsum([0, *map(len, lists)], dtype=np.int64), rows.reshape(-1, 2)
