"""The matcher's Numba kernels, which work on a whole batch as one array of code points.

A phrase is known by a hash chained over the hashes of its words. One table holds every term and
every beginning of a phrase, so a word costs one look-up however many brands there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.lookup import ABSENT, Table, extend, find, insert
from moodwire.posts.memory import copy_bytes
from moodwire.posts.record import MAX_TEXT_CHARACTERS
from moodwire.posts.splitting import Alphabet, Integers, split
from moodwire.posts.texts import SPACE, Codes

# A query is a postfix program over sets of languages, one bit each: the languages in which the
# post would match. The language is decided later, on text from which the names are gone.
HAS_TERM, LACKS_TERM, IS_REPOST, IS_ORIGINAL, IN_LANGUAGES, BOTH, EITHER = range(7)
ANY_LANGUAGE = -1
_PHRASE_BEGINNING = 1 << 32


class Index(NamedTuple):
    terms: Table
    anchor_starts: Integers  # by term: where its rows of `anchors` begin
    anchors: Integers  # rows of brand, and whether the term is a name of that brand
    program_starts: Integers  # by brand: where its rows of `programs` begin
    programs: Integers  # rows of operation, argument


@njit(cache=True)
def add_term(terms: Table, number: int, sigil: int, spelling: Codes) -> None:
    """Enter plain words, each followed by a space."""
    key, word = np.uint64(sigil), terms.seed
    for code in spelling:
        if code != SPACE:
            word = extend(word, code)
            continue
        key, word = extend(key, int(np.int64(word))), terms.seed
        if find(terms.slots, key) == ABSENT:
            insert(terms.slots, key, _PHRASE_BEGINNING)
    insert(terms.slots, key, number)


@njit(cache=True, nogil=True)
def scan(
    codes: Codes, offsets: Integers, reposts: NDArray[np.bool_], alphabet: Alphabet, index: Index
) -> tuple[Integers, Integers]:
    """Rows of (post, brand, languages) and of (post, term, start, end, is a name)."""
    terms, anchor_starts, anchors, program_starts, programs = index
    words = np.empty((np.diff(offsets).max(), 4), np.int64)
    stack = np.empty(128, np.int64)  # a level of brackets holds two values
    # Marks hold the number of the last post that set them, so they need no clearing.
    seen_in = np.full(len(anchor_starts), -1)
    weighed_in = np.full(len(anchor_starts), -1)
    tried_in = np.full(len(program_starts), -1)
    role = np.empty(len(anchor_starts), np.int64)  # 1 anchors a matching brand, 2 names one
    languages = np.empty(len(program_starts), np.int64)
    hits = [(0, 0, 0)][:0]
    matches = [(0, 0, 0)][:0]
    mentions = [(0, 0, 0, 0, 0)][:0]
    for post in range(len(offsets) - 1):
        count = split(codes[offsets[post] : offsets[post + 1]], alphabet, terms.seed, words)
        _find_terms(words[:count], terms.slots, hits)
        for term, _, _ in hits:
            seen_in[term] = post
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
                mentions.append((post, term, start, stop, role[term] - 1))
        hits.clear()
    return _as_array(matches, 3), _as_array(mentions, 5)


@njit(cache=True)
def _find_terms(
    words: Integers, slots: NDArray[np.uint64], hits: list[tuple[int, int, int]]
) -> None:
    """Add (term, start, end) for each term in `words`. The sigil is part of the span."""
    for first in range(len(words)):
        sigil = words[first, 1]
        for attempt in range(2 if sigil else 1):
            key = np.uint64(sigil * attempt)
            for last in range(first, len(words)):
                key = extend(key, words[last, 0])
                term = find(slots, key)
                if term == ABSENT:
                    break
                if term != _PHRASE_BEGINNING:
                    hits.append((term, words[first, 2] - (sigil != 0), words[last, 3]))


@njit(cache=True)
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
    codes: Codes, offsets: Integers, mentions: Integers, placeholder: Codes
) -> tuple[Codes, Integers]:
    """The codes and offsets of the same posts, with each name replaced.

    `mentions` are moved to where they stand in the new text. Names that overlap become one.
    """
    hidden = np.empty(len(codes) + len(mentions) * len(placeholder), np.uint32)
    new_offsets = np.zeros_like(offsets)
    written = row = 0
    for post in range(len(offsets) - 1):
        begun, read = written, 0
        text = codes[offsets[post] : offsets[post + 1]]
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
        # The placeholder is longer than some names, and the model has the same limit as posts.
        written = min(written, begun + max(len(text), MAX_TEXT_CHARACTERS + 1))
        hidden[written - 1], new_offsets[post + 1] = SPACE, written
    return hidden[:written], new_offsets


@njit(cache=True)
def _as_array(rows: Sequence[tuple[int, ...]], width: int) -> Integers:
    return np.array(rows) if rows else np.empty((0, width), np.int64)


@njit(cache=True)
def _append(target: Codes, at: int, codes: Codes) -> int:
    copy_bytes(target.ctypes.data + at * codes.itemsize, codes.ctypes.data, codes.nbytes)
    return at + len(codes)
