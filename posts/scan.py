"""The matcher's Numba kernels, which work on a whole batch as one array of code points.

A word is known by a 64-bit hash of its plain spelling, and a phrase by a hash chained over its
words. One table holds every term and every beginning of a phrase, so a word costs one look-up
however many brands there are.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.words import Kind

Codes = NDArray[np.uint32]
Integers = NDArray[np.int64]

# A query is a postfix program over sets of languages, one bit each: the languages in which the
# post would match. The language is decided later, on text from which the names are gone.
HAS_TERM, LACKS_TERM, IS_REPOST, IS_ORIGINAL, IN_LANGUAGES, BOTH, EITHER = range(7)
ANY_LANGUAGE = -1
NO_TERM = -1
CODE_BITS = 21

_CODE_MASK = (1 << CODE_BITS) - 1
_SEED = 0x2545F4914F6CDD1D
_MIXER = 0x5851F42D4C957F2D
_LETTER, _SILENT, _SIGN, _PUNCTUATION, _SPACE = map(int, Kind)
_AT, _HASH, _DOLLAR, _SLASH, _COLON, _DOT, _DASH, _AMPERSAND = map(ord, "@#$/:.-&")
_HTTP, _HTTPS, _WWW, _AMP = (
    np.array([*map(ord, text)]) for text in ("http://", "https://", "www.", "&amp;")
)


class Alphabet(NamedTuple):
    """By code point: its `Kind`, and its plain spelling packed into one integer."""

    kinds: NDArray[np.uint8]
    plain: Integers


class Index(NamedTuple):
    keys: Integers  # open addressing, at most an eighth full; 0 is a free slot
    terms: Integers  # by slot: the term that ends here, or NO_TERM
    anchor_starts: Integers  # by term: where its rows of `anchors` begin
    anchors: Integers  # rows of brand, and whether the term is a name of that brand
    program_starts: Integers  # by brand: where its rows of `programs` begin
    programs: Integers  # rows of operation, argument


@njit(cache=True, inline="always")
def _mix(key: int, value: int) -> int:
    return ((key ^ value) * _MIXER) ^ (key >> 29)


@njit(cache=True, inline="always")
def _slot(keys: Integers, key: int) -> int:
    """Where the key is, or the free slot where it would go."""
    slot = (key >> 32) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@njit(cache=True)
def add_term(keys: Integers, sigil: int, spelling: Codes) -> int:
    """Enter plain words, each followed by a zero, into the table. Returns the last slot."""
    key, word, slot = sigil, _SEED, 0
    for code in spelling:
        if code:
            word = _mix(word, code)
        else:
            key, word = _mix(key, word), _SEED
            slot = _slot(keys, key)
            keys[slot] = key
    return slot


@njit(cache=True, inline="always")
def _reads(codes: Codes, at: int, end: int, plain: Integers, expected: Integers) -> bool:
    if at + len(expected) > end:
        return False
    offset = 0
    while offset < len(expected) and plain[codes[at + offset]] == expected[offset]:
        offset += 1
    return offset == len(expected)


@njit(cache=True)
def _link_start(codes: Codes, first: int, at: int, end: int, alphabet: Alphabet) -> int:
    """Where the link starts that the `.`, `:` or `/` at this place gives away, or -1."""
    kinds, plain = alphabet
    if codes[at] == _COLON:
        if at - 5 >= first and _reads(codes, at - 5, end, plain, _HTTPS):
            return at - 5
        return at - 4 if at - 4 >= first and _reads(codes, at - 4, end, plain, _HTTP) else -1
    if codes[at] == _DOT:
        www = at - 3 >= first and _reads(codes, at - 3, end, plain, _WWW)
        return at - 3 if www and (at - 3 == first or kinds[codes[at - 4]] != _LETTER) else -1
    # Bluesky shows links as host/path. A host ends in a dot and two to six small letters.
    start = at
    while start > first and 97 <= codes[start - 1] <= 122:
        start -= 1
    if not (2 <= at - start <= 6 and start - 2 >= first and codes[start - 1] == _DOT):
        return -1
    start -= 1
    if kinds[codes[start - 1]] != _LETTER:
        return -1
    while start > first and (
        kinds[codes[start - 1]] == _LETTER or codes[start - 1] == _DOT or codes[start - 1] == _DASH
    ):
        start -= 1
    return start


@njit(cache=True, inline="always")
def _spell(word: int, packed: int) -> int:
    while packed:
        word = _mix(word, packed & _CODE_MASK)
        packed >>= CODE_BITS
    return word


@njit(cache=True, inline="always")
def _split(codes: Codes, first: int, end: int, alphabet: Alphabet, words: Integers) -> int:
    """Fill `words` with rows of hash, start, end; a link is one word that matches nothing."""
    kinds, plain = alphabet
    count, at = 0, first
    while at < end:
        code, start, word = codes[at], at, _SEED
        kind = kinds[code]
        if kind == _LETTER:
            while at < end and kinds[codes[at]] <= _SILENT:
                word = _spell(word, plain[codes[at]])
                at += 1
        elif kind == _SIGN:
            word = _spell(word, plain[code])
            at += len(_AMP) if code == _AMPERSAND and _reads(codes, at, end, plain, _AMP) else 1
        else:
            is_clue = code in (_COLON, _DOT, _SLASH)
            start = _link_start(codes, first, at, end, alphabet) if is_clue else -1
            at += 1
            if start < 0:
                continue
            while count and words[count - 1, 1] >= start:
                count -= 1
            while at < end and kinds[codes[at]] != _SPACE:
                at += 1
        words[count, 0], words[count, 1], words[count, 2] = word, start, at
        count += 1
    return count


@njit(cache=True, inline="always")
def _sigil(codes: Codes, first: int, start: int, alphabet: Alphabet) -> int:
    """The `@`, `#` or `$` that opens this word, or 0. An e-mail address holds no mention."""
    kinds, plain = alphabet
    sigil = plain[codes[start - 1]] if start > first else 0
    if sigil == _AT and start - 1 > first and kinds[codes[start - 2]] == _LETTER:
        return 0
    return sigil if sigil in (_AT, _HASH, _DOLLAR) else 0


@njit(cache=True, inline="always")
def _evaluate(
    program: Integers, seen_in: Integers, post: int, repost: bool, stack: Integers
) -> int:
    top = -1
    for step in range(len(program)):
        operation, argument = program[step, 0], program[step, 1]
        if operation >= BOTH:
            top -= 1
            left, right = stack[top], stack[top + 1]
            stack[top] = left & right if operation == BOTH else left | right
            continue
        top += 1
        if operation == IN_LANGUAGES:
            stack[top] = argument
        elif operation <= LACKS_TERM:
            holds = (seen_in[argument] == post) == (operation == HAS_TERM)
            stack[top] = ANY_LANGUAGE if holds else 0
        else:
            stack[top] = ANY_LANGUAGE if repost == (operation == IS_REPOST) else 0
    return int(stack[0])


@njit(cache=True, nogil=True)
def hide_names(
    codes: Codes, lengths: Integers, mentions: Integers, placeholder: Codes
) -> tuple[Codes, Integers]:
    """The posts that hold a mention, with each name replaced, and rows of (post, start, end).

    `mentions` are moved to where they stand in the new text. Names that overlap become one.
    """
    firsts = lengths.cumsum() - lengths
    hidden = np.empty(len(codes) + len(mentions) * len(placeholder), np.uint32)
    places = np.empty((len(mentions), 3), np.int64)
    written = count = row = 0
    while row < len(mentions):
        post, begun, read = mentions[row, 0], written, 0
        text = codes[firsts[post] : firsts[post] + lengths[post]]
        while row < len(mentions) and mentions[row, 0] == post:
            start, end, is_name = mentions[row, 2], mentions[row, 3], mentions[row, 4]
            written = _append(hidden, written, text[read:start])
            # A mention that starts inside a hidden name is placed at its end.
            mentions[row, 2], read = written - begun, max(read, start)
            if is_name and read == start:
                written = _append(hidden, written, placeholder)
            read = max(read, end) if is_name else read
            mentions[row, 3] = written - begun + max(end - read, 0)
            row += 1
        written = _append(hidden, written, text[read:])
        places[count, 0], places[count, 1], places[count, 2] = post, begun, written
        count += 1
    return hidden[:written], places[:count]


@njit(cache=True)
def _as_array(rows: list[tuple[int, ...]], width: int) -> Integers:
    return np.array(rows) if rows else np.empty((0, width), np.int64)


@njit(cache=True, inline="always")
def _append(target: Codes, at: int, codes: Codes) -> int:
    for offset in range(len(codes)):
        target[at + offset] = codes[offset]
    return at + len(codes)


@njit(cache=True, nogil=True)
def unknown_codes(codes: Codes, kinds: NDArray[np.uint8]) -> Codes:
    """The code points that the alphabet has yet to learn."""
    unknown = 0
    for code in codes:
        unknown += kinds[code] == 0
    return codes[kinds[codes] == 0] if unknown else codes[:0]


@njit(cache=True, nogil=True)
def scan(  # noqa: C901 (one loop: a call per post would count references to every array)
    codes: Codes, lengths: Integers, reposts: NDArray[np.bool_], alphabet: Alphabet, index: Index
) -> tuple[Integers, Integers]:
    """Rows of (post, brand, languages) and of (post, term, start, end, is a name)."""
    keys, terms, anchor_starts, anchors, program_starts, programs = index
    words = np.empty((lengths.max(), 3), np.int64)
    stack = np.empty(128, np.int64)  # a level of brackets holds two values
    seen_in = np.full(len(anchor_starts), -1)
    weighed_in = np.full(len(anchor_starts), -1)
    role = np.zeros(len(anchor_starts), np.int64)  # 1 anchors a matching brand, 2 names one
    tried_in = np.full(len(program_starts), -1)
    languages = np.zeros(len(program_starts), np.int64)
    hits = [(0, 0, 0)][:0]
    matches = [(0, 0, 0)][:0]
    mentions = [(0, 0, 0, 0, 0)][:0]
    end = 0
    for post in range(len(lengths)):
        first, end = end, end + lengths[post]
        count = _split(codes, first, end, alphabet, words)
        hits.clear()
        for word in range(count):
            start = words[word, 1]
            sigil = _sigil(codes, first, start, alphabet)
            for attempt in range(2 if sigil else 1):
                key = sigil * attempt
                for last in range(word, count):
                    key = _mix(key, words[last, 0])
                    slot = _slot(keys, key)
                    if keys[slot] == 0:
                        break
                    if terms[slot] != NO_TERM:
                        seen_in[terms[slot]] = post
                        hits.append((terms[slot], start - (sigil != 0), words[last, 2]))
        for term, start, stop in hits:
            if weighed_in[term] != post:
                weighed_in[term], role[term] = post, 0
                for row in range(anchor_starts[term], anchor_starts[term + 1]):
                    brand = anchors[row, 0]
                    if tried_in[brand] != post:
                        tried_in[brand] = post
                        program = programs[program_starts[brand] : program_starts[brand + 1]]
                        languages[brand] = _evaluate(program, seen_in, post, reposts[post], stack)
                        if languages[brand]:
                            matches.append((post, brand, languages[brand]))
                    if languages[brand]:
                        role[term] = max(role[term], 1 + anchors[row, 1])
            if role[term]:
                mentions.append((post, term, start - first, stop - first, role[term] - 1))
    return _as_array(matches, 3), _as_array(mentions, 5)
