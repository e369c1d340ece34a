"""Brand queries in X's rule syntax: the parser, and the rule text that X is sent."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from moodwire.posts.errors import MoodwireError
from moodwire.posts.wire.fields import language
from moodwire.posts.words import SIGILS, split_words, without_accents

# X's longest rule, on its Enterprise plan.
MAX_QUERY_CHARACTERS = 2_048
MAX_NESTING = 20
MAX_PHRASE_WORDS = 32


@dataclass(frozen=True)
class Term:
    """A word or phrase; with a sigil, only as a mention, hashtag or cashtag."""

    text: str
    sigil: str
    words: tuple[str, ...]
    negated: bool


@dataclass(frozen=True)
class Filter:
    """`lang:nl`, `is:retweet` or `sample:10`."""

    operator: str
    value: str
    negated: bool


@dataclass(frozen=True)
class Group:
    """Parts of which all, or any, must match. Negation is pushed down to terms and filters."""

    needs_all: bool
    parts: tuple["Query", ...]


Query = Term | Filter | Group


class QueryError(MoodwireError):
    """The text is not a query. The message points at the spot."""


_QUOTES = '"“”„‟«»'
_TOKEN = re.compile(
    rf"""[-–—−](?=\S) | [()] | [{_QUOTES}] (?:\\.|[^\\{_QUOTES}])* [{_QUOTES}]?
    | [^\s(){_QUOTES}]+""",
    re.VERBOSE | re.DOTALL,
)
_PHRASE = re.compile(rf"[{_QUOTES}]((?:\\.|[^\\{_QUOTES}])*)[{_QUOTES}]", re.DOTALL)
_FILTER_VALUES = {
    # The longer codes are X's own. Any other, such as eng, would match nothing.
    "lang": (
        r"([a-z]{2}|und|zxx|art|ckb|q[a-z]{2})(-[a-z]{2,4})?",
        "lang: takes a language code of two letters, such as lang:nl",
    ),
    "is": (r"retweet", "only is:retweet can be told from a post's record; remove this one"),
    "sample": (r"100|[1-9][0-9]?", "sample: takes a percentage from 1 to 100"),
}
# What people bring from other search boxes. Each would otherwise quietly match something else.
_HABITS = {
    r"^(or|Or|\|+)$|[,;|]": "write OR, in capitals, between alternatives, or put this in quotes",
    r"^(and|And|&+)$": 'a space means AND; put a name in quotes, as in "Ben & Jerry"',
    r"^(NOT$|!\w)": "write -word to leave a word out",
    r"\*": "there are no wildcards; list the words with OR",
    r"^['‘`]": 'put a phrase in double quotes, as in "air france"',
    r"^\+": "a space means AND; remove the +",
    r"^~\d": "nearness cannot be matched here; remove it",
    r"^(?i:https?://|www\.)": "nothing matches inside a link; use the name, as in booking.com",
}


def parse(text: str) -> Query:
    """Read a query, or raise `QueryError`."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise QueryError(
            f"the query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARACTERS:,}; "
            "shorten it"
        )
    return _Parser(unicodedata.normalize("NFC", text)).whole()


def leaves(query: Query) -> Iterator[Term | Filter]:
    if isinstance(query, Group):
        for part in query.parts:
            yield from leaves(part)
    else:
        yield query


def languages(query: Query) -> set[str]:
    """The languages that the query's filters name."""
    filters = (leaf for leaf in leaves(query) if isinstance(leaf, Filter))
    return {language_code(each.value) for each in filters if each.operator == "lang"}


def language_code(tag: str) -> str:
    """`nl-BE` is `nl`, and every placeholder is `und`, as on a scored post."""
    return language(tag) or "und"


def needs_a_term(query: Query) -> bool:
    """Whether only a post that holds one of the query's terms can match."""
    if isinstance(query, Group):
        return (any if query.needs_all else all)(map(needs_a_term, query.parts))
    return isinstance(query, Term) and not query.negated


def rule_text(query: Query, *, inside_all: bool = False) -> str:
    """The query as X takes it."""
    if isinstance(query, Filter):
        return f"{'-' * query.negated}{query.operator}:{query.value}"
    if isinstance(query, Term):
        # X's stream matches an accented keyword only with its accent.
        spellings = dict.fromkeys([query.text, without_accents(query.text)])
        parts = ["-" * query.negated + _keyword(query.sigil, text) for text in spellings]
        needs_all = query.negated
    else:
        parts = [rule_text(part, inside_all=query.needs_all) for part in query.parts]
        needs_all = query.needs_all
    if needs_all or len(parts) == 1:
        return " ".join(parts)
    return f"({' OR '.join(parts)})" if inside_all else " OR ".join(parts)


def _keyword(sigil: str, text: str) -> str:
    is_word = re.fullmatch(r"\w+", text) and text.lower() not in ("and", "or", "not")
    is_emoji = not re.search(rf"[\w\x00-\x7f{_QUOTES}]", text)
    if is_word or is_emoji or (sigil and re.fullmatch(r"\w+", text)):
        return sigil + text
    escaped = re.sub(rf"[\\{_QUOTES}]", r"\\\g<0>", text)
    return f'"{sigil}{escaped}"'


class _Parser:
    """Recursive descent. Under a minus, AND and OR trade places (De Morgan)."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [(found.group(), found.start()) for found in _TOKEN.finditer(text)]
        self._tokens.append(("", len(text)))
        self._next = 0

    def whole(self) -> Query:
        if not self._token:
            raise QueryError("the query is empty; give a word to look for, such as klm")
        query = self._alternatives(negated=False, depth=0)
        if self._token:
            self._fail("this bracket closes nothing; remove it")
        return query

    @property
    def _token(self) -> str:
        return self._tokens[self._next][0]

    def _take(self, token: str) -> bool:
        found = self._token == token
        self._next += found
        return found

    def _alternatives(self, negated: bool, depth: int) -> Query:
        parts: list[Query] = []
        while not parts or self._take("OR"):
            start = self._next
            parts.append(self._conjunction(negated, depth))
            if depth == 0 and not needs_a_term(parts[-1]):
                self._fail("this would match posts that name nothing; add a word to find", start)
        return _group(parts, needs_all=negated)

    def _conjunction(self, negated: bool, depth: int) -> Query:
        parts = [self._operand(negated, depth)]
        while self._token not in ("", ")", "OR"):
            self._take("AND")
            parts.append(self._operand(negated, depth))
        return _group(parts, needs_all=not negated)

    def _operand(self, negated: bool, depth: int) -> Query:
        token, position = self._tokens[self._next]
        if token in tuple("-–—−"):
            if self._tokens[self._next + 1][1] > position + 1:
                self._fail("put the minus right before its word, as in -jobs")
            self._next += 1
            negated = not negated
        start = self._next
        if not self._take("("):
            leaf = self._leaf(negated)
            self._next += 1
            return leaf
        if depth == MAX_NESTING:
            self._fail(f"brackets nest more than {MAX_NESTING} deep; flatten the query", start)
        inner = self._alternatives(negated, depth + 1)
        if not self._take(")"):
            self._fail("this bracket is never closed; add )", start)
        return inner

    def _leaf(self, negated: bool) -> Term | Filter:
        token = self._token
        if token in ("", ")", "OR", "AND"):
            self._fail("a word is missing here; add one, or remove what comes before")
        if token[0] in _QUOTES:
            phrase = _PHRASE.fullmatch(token)
            if not phrase:
                self._fail('this quote is never closed; add "')
            return self._term(re.sub(r"\\(.)", r"\1", phrase[1], flags=re.DOTALL), negated)
        for habit, advice in _HABITS.items():
            if re.search(habit, token):
                self._fail(advice)
        if operator := re.fullmatch(r"([a-z_]+):(.*)", token.lower()):
            return self._filter(operator[1], operator[2], negated)
        return self._term(token, negated)

    def _filter(self, operator: str, value: str, negated: bool) -> Filter:
        if operator not in _FILTER_VALUES:
            self._fail(
                f"{operator}: cannot be matched against a post's record; "
                "use words, @, #, $, lang:, is:retweet or sample:, or put this in quotes"
            )
        pattern, advice = _FILTER_VALUES[operator]
        if not re.fullmatch(pattern, value):
            self._fail(advice)
        if operator == "sample" and negated:
            self._fail("sample: cannot be negated; remove the minus")
        return Filter(operator, value, negated)

    def _term(self, text: str, negated: bool) -> Term:
        text = " ".join(text.split())
        words = split_words(text)
        if not words:
            self._fail("this has no letter, digit or emoji to look for; remove it")
        if len(words) > MAX_PHRASE_WORDS:
            self._fail(f"a phrase can have {MAX_PHRASE_WORDS} words at most; shorten it")
        sigil = text[0] if text[0] in SIGILS else ""
        return Term(text.removeprefix(sigil), sigil, words, negated)

    def _fail(self, problem: str, token: int | None = None) -> NoReturn:
        position = self._tokens[self._next if token is None else token][1]
        start, end = max(position - 20, 0), position + 20
        excerpt = f"{self._text[start:position]}▶{self._text[position:end]}"
        shown = "".join(character if character.isprintable() else " " for character in excerpt)
        shown = "…" * (start > 0) + shown + "…" * (end < len(self._text))
        raise QueryError(f"at character {position + 1} of `{shown}`: {problem}")


def _group(parts: list[Query], needs_all: bool) -> Query:
    flat: list[Query] = []
    for part in parts:
        flat += part.parts if isinstance(part, Group) and part.needs_all == needs_all else [part]
    return flat[0] if len(flat) == 1 else Group(needs_all, tuple(flat))
