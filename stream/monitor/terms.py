"""Rising terms: the words that a period's posts hold more often than earlier ones did."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from moodwire.stream.monitor.entry import Entry
from moodwire.stream.monitor.queries import Selection, find
from moodwire.stream.monitor.records import Term
from moodwire.stream.monitor.words import without_links

# Three to forty characters, and no mention: a person is not a topic.
_TERM = re.compile(r"(?<![@\w])[^\W\d_]\w{2,39}\b")
_SLICES, _POSTS_PER_SLICE = 10, 80
_CHARACTERS_READ = 1000
_FEWEST_POSTS = 3
# Chi-squared with one degree of freedom, at one in a thousand.
_LEAST_EVIDENCE = 10.8
_FILLERS = frozenset(
    """about after again all and any are back been but can could did didn does doesn don even ever
    for from get got had has have her here him his how into isn its just more much not now off one
    only our out she since some still than that the their them then there they this too very was
    way were what when who why will with won would you your
    aan als bij dan dat deze die dit door een geen had heb hebben heeft het hier hij hoe kan maar
    meer met mijn naar niet nog ook over sinds uit van voor was wat weer wel wij zijn
    aber auch auf das dem den der ein eine für ich ist mit nicht sich und von
    avec dans des est les mais pas plus pour que qui sur une
    como con del las los más para pero por una
    ama bir çok için ile""".split()  # noqa: SIM905
)


def sample(db: sqlite3.Connection, selection: Selection) -> list[Entry]:
    """Up to 800 posts, spread over the whole period."""
    length = selection.end - selection.start
    edges = [selection.start + length * index // _SLICES for index in range(_SLICES + 1)]
    return [
        entry
        for start, end in pairwise(edges)
        for entry in find(db, replace(selection, start=start, end=end), limit=_POSTS_PER_SLICE)
    ]


def rising(now: Sequence[Entry], before: Sequence[Entry], brand: str, most: int) -> list[Term]:
    """Ranked by Dunning's log-likelihood ratio. Without earlier posts nothing can be rising."""
    if not before:
        return []
    earlier, own_name, ranked = _posts_with(before), _terms_in(brand), []
    for term, posts in _posts_with(now).items():
        expected = earlier[term] * len(now) / len(before)
        if posts >= _FEWEST_POSTS and posts > expected and term not in own_name:
            pooled = (posts + earlier[term]) / (len(now) + len(before))
            evidence = _surprise(posts, len(now), pooled)
            evidence += _surprise(earlier[term], len(before), pooled)
            if evidence >= _LEAST_EVIDENCE:
                ranked.append((-evidence, term, Term(term, posts, round(expected, 1))))
    return [term for *_, term in sorted(ranked)[:most]]


def terms_of(entry: Entry) -> set[str]:
    return _terms_in(entry.post.text[:_CHARACTERS_READ])


def _terms_in(text: str) -> set[str]:
    return set(_TERM.findall(without_links(text).lower())) - _FILLERS


def _posts_with(entries: Sequence[Entry]) -> Counter[str]:
    return Counter(term for entry in entries for term in terms_of(entry))


def _surprise(hits: int, posts: int, share: float) -> float:
    cells = (hits, posts * share), (posts - hits, posts * (1 - share))
    return 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)
