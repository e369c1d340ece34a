"""Splits posts into words, each spelled in the simplest way that cleans to the same tokens.

`Love`, `#love` and `(love!)` then share the cache entry of `love`, and a link or a mention is cut
to its first characters. Nothing here decides what a word means: any doubt leaves it as it stands
for `clean`. A new rule there may need a new doubt here, and a property test holds the two together.
"""

import functools
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.cleaning import Cleaning, clean
from moodwire.posts.lookup import extend
from moodwire.posts.texts import LINE_END, SPACE, Codes

_LATIN_CODES = 0x250
_LONGEST_WORD = 100
_AT, _HASH, _AMPERSAND, _UNDERSCORE, _ZERO, _NINE, _TILDE = map(ord, "@#&_09~")
_QUOTES = "\"'‘’“”"
# By code point; the last stands for all that follow.
_OPENS, _CLOSES = (
    np.isin(np.arange(ord("…") + 2), [*map(ord, _QUOTES + signs)])
    for signs in ("([$*-", ".,!?:;)]*-…")
)
_FIRST_EMOJI, _LAST_EMOJI = 0x1F400, 0x1FAFF
# The latest characters of a word are kept as the bytes of one number.
_TWO_LETTERS, _FOUR_LETTERS, _SIX_LETTERS = (256**count - 1 for count in (2, 4, 6))
_HTTP, _HTTP_LINK, _HTTPS_LINK, _CANNOT, _NT, _XD = map(
    int.from_bytes, (b"http", b"http:/", b"https:", b"cannot", b"nt", b"xd")
)


class Shortcuts(NamedTuple):
    letters: NDArray[np.uint16]  # by code point: the letter it cleans to, or 0; the last is 0
    links: bool
    mentions: bool
    hashtags: bool


class Words(NamedTuple):
    lines: Codes  # one word on each
    starts: NDArray[np.int32]  # where each line starts, and where the last one ends
    keys: NDArray[np.uint64]
    ends: NDArray[np.int64]  # by post: the number of words up to its end


@functools.cache
def shortcuts_for(cleaning: Cleaning) -> Shortcuts:
    letters = np.zeros(_LATIN_CODES + 1, np.uint16)
    written = [letter for letter in map(chr, range(_LATIN_CODES)) if letter.isalpha()]
    for letter, line in zip(written, clean("\n".join(written), cleaning).split("\n"), strict=True):
        if len(cleaned := line.strip()) == 1 and ord(cleaned) < _LATIN_CODES:
            letters[ord(letter)] = ord(cleaned)
    return Shortcuts(letters, cleaning.links, cleaning.mentions, cleaning.hashtags)


@njit(cache=True, nogil=True)
def split_words(
    codes: Codes, ends: NDArray[np.int64], shortcuts: Shortcuts, seed: np.uint64
) -> Words:
    """Each post in `codes` is followed by a space, and `ends` has the places after those."""
    letters = shortcuts.letters
    lines = np.empty(2 * len(codes), np.uint32)
    starts = np.empty(len(codes) + 1, np.int32)
    keys = np.empty(len(codes), np.uint64)
    word_ends = np.empty(len(ends), np.int64)
    # Not a literal, for which Numba would compile the helpers a second time.
    starts[0] = count = at = int(np.int64(0))
    for post in range(len(ends)):
        while at < ends[post]:
            if codes[np.uint64(at)] <= SPACE:
                at += 1
                continue
            # Most words are letters alone, so they are spelled and hashed on the way.
            is_tag = codes[np.uint64(at)] == _HASH and shortcuts.hashtags
            end, written, key, recent, doubt = at + is_tag, starts[count], seed, 0, False
            while True:
                letter = _letter(letters, codes[np.uint64(end)])
                if not letter:
                    break
                lines[np.uint64(written)], key = letter, extend(key, letter)
                recent = _remember(recent, letter)
                # Capitals matter to links, and inside a hashtag.
                doubt |= recent & _FOUR_LETTERS == _HTTP
                if is_tag and end > at + 1:
                    doubt |= letter != codes[end]
                end, written = end + 1, written + 1
            if doubt or written == starts[count] or not _closes(codes, at, end):
                kept, end = _other_word(codes, at, shortcuts)
                written, key = starts[count], seed
                for place in range(at, kept):
                    code = codes[np.uint64(place)]
                    lines[np.uint64(written)], key = code, extend(key, code)
                    written += 1
            lines[np.uint64(written)] = LINE_END
            keys[count], starts[count + 1] = key, written + 1
            count, at = count + 1, end
        word_ends[post] = count
    return Words(lines, starts[: count + 1], keys[:count], word_ends)


@njit(cache=True)
def is_clean(word: Codes, letters: NDArray[np.uint16]) -> bool:
    """Is this a word of small letters that no rule of `clean` touches?"""
    recent = 0
    for code in word:
        recent = _remember(recent, code)
        if (
            _letter(letters, code) != code
            or recent & _TWO_LETTERS == recent >> 8 & _TWO_LETTERS
            or recent & _FOUR_LETTERS == _HTTP
            or recent in (_XD, _CANNOT)
        ):
            return False
    return recent & _TWO_LETTERS != _NT


@njit(cache=True)
def _other_word(codes: Codes, start: int, shortcuts: Shortcuts) -> tuple[int, int]:
    """Where the part ends that stands for the word at `start`, and where the word ends."""
    end, is_ascii = start, True
    while codes[np.uint64(end)] > SPACE:
        # An entity, or a character outside ASCII, could stand for a space.
        code = codes[np.uint64(end)]
        is_ascii &= code <= _TILDE and code != _AMPERSAND
        end += 1
    if end - start <= _LONGEST_WORD and _opens(codes, start, shortcuts.letters):
        return start + 1, start + 1
    if shortcuts.links and is_ascii and end - start > len("https:"):
        recent = 0
        for at in range(start, start + len("https:")):
            recent = _remember(recent, codes[at])
        if recent in (_HTTP_LINK, _HTTPS_LINK):
            return start + len("https:"), end
    if shortcuts.mentions and codes[start] == _AT:
        at, recent = start + 1, 0
        while recent & _FOUR_LETTERS != _HTTP:
            code, letter = codes[at], _letter(shortcuts.letters, codes[at])
            if not (letter or _ZERO <= code <= _NINE or code == _UNDERSCORE):
                if at > start + 1 and _closes(codes, start, at):
                    return start + 2, at
                break
            at, recent = at + 1, _remember(recent, letter)
    return end, end


@njit(cache=True)
def _opens(codes: Codes, at: int, letters: NDArray[np.uint16]) -> bool:
    """Is this a sign that makes the same token as a word of its own, and changes none after it?"""
    following = codes[at + 1]
    leads_word = _letter(letters, following) > 0 or following in (_AT, _HASH)
    return leads_word and _OPENS[min(codes[at], len(_OPENS) - 1)]


@njit(cache=True)
def _closes(codes: Codes, start: int, at: int) -> bool:
    """Does the word end here, but for signs that make the same tokens as a word of their own?"""
    while codes[np.uint64(at)] > SPACE:
        code = codes[np.uint64(at)]
        if not (_CLOSES[min(code, len(_CLOSES) - 1)] or _FIRST_EMOJI <= code <= _LAST_EMOJI):
            return False
        at += 1
    return at - start <= _LONGEST_WORD


@njit(cache=True)
def _letter(letters: NDArray[np.uint16], code: int) -> int:
    return int(letters[min(np.uint64(code), np.uint64(_LATIN_CODES))])


@njit(cache=True)
def _remember(recent: int, letter: int) -> int:
    return (recent << 8 | min(letter, 0xFF)) & _SIX_LETTERS
