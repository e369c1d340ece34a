"""Which terms of a query name the brand, and which only narrow down the topic.

Names are hidden from the model. Hiding a topic word such as `awful` would turn a complaint
neutral, while a name left in place costs little, so a term is a name only on evidence.
"""

from moodwire.posts.query import Group, Query, Term, leaves, needs_a_term
from moodwire.posts.words import split_words

_SAME, _SAME_START, _ACCOUNT, _UNLIKE = 3, 2, 1, 0


def anchors(brand: str, query: Query) -> list[Term]:
    """Terms of which every matching post holds one: where the post speaks of the brand."""
    if not isinstance(query, Group):
        return _wanted(query)
    parts = [_likeliest_part(brand, query)] if query.needs_all else query.parts
    return [term for part in parts for term in anchors(brand, part)]


def names(brand: str, query: Query) -> list[Term]:
    """The anchors that are names."""
    wanted = _wanted(query)
    found = wanted if len(wanted) == 1 else _names(brand, query)
    return [term for term in found if any(map(str.isalnum, term.text))]


def _names(brand: str, query: Query) -> list[Term]:
    if not isinstance(query, Group):
        return [term for term in _wanted(query) if _likeness(brand, term)]
    if query.needs_all:
        return _names(brand, _likeliest_part(brand, query))
    found = [term for part in query.parts for term in _names(brand, part)]
    if not found:
        return []
    # What stands beside a name is another name, but a hashtag is often a verdict: #klmfail.
    found += [part for part in query.parts if isinstance(part, Term) and part.sigil != "#"]
    # In `klm OR "klm sucks"`, the name is the part that both share.
    bare = {term.words for term in found if not term.sigil}
    return [term for term in found if not _extends(term.words, bare)]


def _extends(words: tuple[str, ...], others: set[tuple[str, ...]]) -> bool:
    return any(words[:cut] in others or words[cut:] in others for cut in range(1, len(words)))


def _likeliest_part(brand: str, query: Group) -> Query:
    return max(
        filter(needs_a_term, query.parts),
        key=lambda part: max(_likeness(brand, term) for term in _wanted(part)),
    )


def _likeness(brand: str, term: Term) -> int:
    words = split_words(brand.replace("_", " "))
    if _letters(words) == _letters(term.words):
        return _SAME
    if words[:1] == term.words[:1]:
        return _SAME_START
    return _ACCOUNT if term.sigil in ("@", "$") else _UNLIKE


def _letters(words: tuple[str, ...]) -> str:
    return "".join(filter(str.isalnum, "".join(words)))


def _wanted(query: Query) -> list[Term]:
    return [leaf for leaf in leaves(query) if isinstance(leaf, Term) and not leaf.negated]
