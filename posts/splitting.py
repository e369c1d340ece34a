"""Splits a post into hashed words in compiled code, by the rules of `words`, and skips links."""

import sys
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.lookup import extend
from moodwire.posts.texts import Codes
from moodwire.posts.words import Kind, classify

Integers = NDArray[np.int64]

_CODE_BITS = 21
_CODE_MASK = (1 << _CODE_BITS) - 1
_LETTER, _SILENT, _SIGN, _PUNCTUATION, _SPACE = map(int, Kind)
_AT, _HASH, _DOLLAR, _SLASH, _COLON, _DOT, _DASH, _AMPERSAND, _A, _Z = map(ord, "@#$/:.-&az")
_HTTP, _HTTPS, _WWW, _AMP = (
    np.array([*map(ord, text)]) for text in ("http://", "https://", "www.", "&amp;")
)


class Alphabet(NamedTuple):
    """By code point: its `Kind`, and its plain spelling packed into one integer."""

    kinds: NDArray[np.uint8]
    plain: Integers


# Filled as characters turn up: all of Unicode would take seconds.
_alphabet = Alphabet(np.zeros(sys.maxunicode + 1, np.uint8), np.zeros(sys.maxunicode + 1, np.int64))


def alphabet_for(codes: Codes) -> Alphabet:
    for code in set(_unknown(codes, _alphabet.kinds).tolist()):
        kind, plain = classify(chr(code))
        # The kind goes last: it tells other threads that the entry is whole.
        _alphabet.plain[code] = sum(ord(c) << _CODE_BITS * n for n, c in enumerate(plain))
        _alphabet.kinds[code] = kind
    return _alphabet


@njit(cache=True, nogil=True)
def _unknown(codes: Codes, kinds: NDArray[np.uint8]) -> Codes:
    unknown = np.empty_like(codes)
    count = 0
    for code in codes:
        if kinds[code] == 0:
            unknown[count] = code
            count += 1
    return unknown[:count]


@njit(cache=True)
def split(text: Codes, alphabet: Alphabet, seed: np.uint64, words: Integers) -> int:
    """Fill `words` with rows of hash, sigil, start, end, and return how many there are."""
    kinds, plain = alphabet
    # Not a literal, for which Numba would compile the helpers a second time.
    count = at = sigil = int(np.int64(0))
    while at < len(text):
        start = at
        key = seed
        # An unsigned index spares the test for a negative one.
        code = text[np.uint64(at)]
        at += 1
        if kinds[code] == _LETTER:
            key = _spell(key, plain[code])
            while at < len(text) and kinds[text[np.uint64(at)]] <= _SILENT:
                key = _spell(key, plain[text[np.uint64(at)]])
                at += 1
        elif kinds[code] == _SIGN:
            key = _spell(key, plain[code])
            if code == _AMPERSAND and _reads(text, start, plain, _AMP):
                at = start + len(_AMP)
        else:
            if kinds[code] != _PUNCTUATION:
                sigil = 0
                continue
            sigil = _sigil(plain[code], start > 0 and kinds[text[start - 1]] == _LETTER)
            start = _link_start(text, start, alphabet) if code in (_COLON, _DOT, _SLASH) else -1
            if start < 0:
                continue
            # A link is one word, which matches nothing and interrupts a phrase.
            while count and words[count - 1, 3] > start:
                count -= 1
            while at < len(text) and kinds[text[at]] != _SPACE:
                at += 1
        row = np.uint64(count)
        words[row, 0], words[row, 1], words[row, 2], words[row, 3] = key, sigil, start, at
        count += 1
        sigil = 0
    return count


@njit(cache=True)
def _sigil(code: int, after_word: bool) -> int:
    """An e-mail address holds no mention, but hashtags are often run together."""
    return code if code in (_HASH, _DOLLAR) or (code == _AT and not after_word) else 0


@njit(cache=True)
def _spell(key: np.uint64, packed: int) -> np.uint64:
    while packed > _CODE_MASK:
        key = extend(key, packed & _CODE_MASK)
        packed >>= _CODE_BITS
    return extend(key, packed) if packed else key


@njit(cache=True)
def _reads(text: Codes, at: int, plain: Integers, expected: Integers) -> bool:
    if at < 0 or at + len(expected) > len(text):
        return False
    offset = 0
    while offset < len(expected) and plain[text[at + offset]] == expected[offset]:
        offset += 1
    return offset == len(expected)


@njit(cache=True)
def _link_start(text: Codes, at: int, alphabet: Alphabet) -> int:
    """Where the link starts that the `:`, `.` or `/` at this place gives away, or -1."""
    kinds, plain = alphabet
    if text[at] == _COLON:
        if _reads(text, at - 5, plain, _HTTPS):
            return at - 5
        return at - 4 if _reads(text, at - 4, plain, _HTTP) else -1
    if text[at] == _DOT:
        is_www = _reads(text, at - 3, plain, _WWW)
        return at - 3 if is_www and (at == 3 or kinds[text[at - 4]] != _LETTER) else -1
    # Bluesky shows links as host/path. A host ends in a dot and two to six small letters.
    start = at
    while start > 0 and _A <= text[start - 1] <= _Z:
        start -= 1
    if not (2 <= at - start <= 6 and start >= 2 and text[start - 1] == _DOT):
        return -1
    start -= 1
    if kinds[text[start - 1]] != _LETTER:
        return -1
    # Two dots in a row end the host: "awful...klm.com/help".
    while start > 0 and (
        kinds[text[start - 1]] == _LETTER
        or (text[start - 1] in (_DOT, _DASH) and kinds[text[start]] == _LETTER)
    ):
        start -= 1
    return start
