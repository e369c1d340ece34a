"""Results as JSON Lines, with no Python object for a post.

The posts are encoded before they are scored. All that a verdict can add to one is encoded in
advance, so a result is snippets put end to end. A test holds the bytes to those of `Scored`.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.language import LANGUAGES
from moodwire.models.predictor import SKIP_REASONS
from moodwire.models.verdicts import STEPS, Numbers, Verdicts
from moodwire.posts.memory import copy_bytes
from moodwire.posts.record import LABELS, RECORD_FORMAT, encode
from moodwire.posts.texts import LINE_END, Offsets

Bytes = NDArray[np.uint8]
Order = NDArray[np.int32]  # numbers of snippets

# In place of a snippet's number: the next stretch of the posts' own JSON.
_FROM_POST = -1
# Neither can occur inside a JSON string, where a quote has a backslash before it.
_LANG, _AFTER_LANG = (np.frombuffer(name, np.uint8) for name in (b',"lang":', b',"author_id":'))
_COMMA = ord(",")


class Lines(NamedTuple):
    """Line i is `text[offsets[i]:offsets[i + 1]]`, with its line end."""

    text: Bytes
    offsets: Offsets

    @staticmethod
    def join(parts: Sequence["Lines"]) -> "Lines":
        text = np.concatenate([np.empty(0, np.uint8), *(part.text for part in parts)])
        return Lines(text, np.concatenate([[0], *(np.diff(p.offsets) for p in parts)]).cumsum())

    def line(self, number: int) -> bytes:
        return self.text[self.offsets[number] : self.offsets[number + 1] - 1].tobytes()


def result_lines(posts: bytes, verdicts: Verdicts) -> Lines:
    """`posts` is what `encode_lines` gave for the posts that were judged."""
    snippets, encoded = _snippets(verdicts.model, verdicts.brand_names), np.frombuffer(posts, "B")
    ends = np.flatnonzero(encoded == LINE_END)
    if len(ends) != len(verdicts.skipped):
        raise ValueError("these are not the posts that were judged")
    stretches = _stretches(encoded, ends)
    order = snippets.order(verdicts)
    return Lines(*_join(order, snippets.text, snippets.offsets, encoded, stretches))


class _Snippets:
    """Each attribute that is a number is that of the first snippet of its kind."""

    def __init__(self, model: str, brand_names: tuple[str, ...]) -> None:
        snippets: list[bytes] = []

        def add(template: bytes, values: Iterable[object] | None = None) -> int:
            first = len(snippets)
            snippets.extend(
                [template] if values is None else [template % encode(v) for v in values]
            )
            return first

        figures = np.arange(-STEPS, STEPS + 1) / STEPS
        snippets += encode(figures.tolist())[1:-1].split(b",")
        self._zero, self._nothing, self._null = STEPS, add(b""), add(b"null")
        self._language = add(b"%b", LANGUAGES)
        self._label = add(b',"format":%d,"label":%%b,"score":' % RECORD_FORMAT, [*LABELS, None])
        self._negative = add(b',"probabilities":{"negative":')
        self._neutral, self._positive = add(b',"neutral":'), add(b',"positive":')
        self._brands = add(b'},"brands":[')
        self._no_probabilities = add(b',"probabilities":null,"brands":[')
        self._brand = add(b'{"name":%b', brand_names)
        self._brand_label = add(b',"label":%b,"score":', [*LABELS, None])
        self._last_brand, self._next_brand = add(b"}"), add(b"},")
        self._model = add(b'],"model":%b', [model])
        self._skipped = add(b',"skipped":%b}\n', SKIP_REASONS)
        self.text = np.frombuffer(b"".join(snippets), np.uint8)
        self.offsets = np.cumsum([0, *map(len, snippets)])

    def order(self, verdicts: Verdicts) -> Order:
        """The snippets that spell these results."""
        labels, scores, probabilities = verdicts.of_posts
        negative, neutral, positive = self._zero + probabilities.T
        post = _FROM_POST, self._language + verdicts.languages, _FROM_POST
        sentiment = (
            *(self._label + labels, self._zero + scores, self._negative, negative),
            *(self._neutral, neutral, self._positive, positive, self._brands),
        )
        ending = self._model, self._skipped + verdicts.skipped
        rows = _rows(len(labels), *post, *sentiment, *ending)
        unjudged = [self._label + len(LABELS), self._null, self._no_probabilities]
        unjudged += [self._nothing] * (len(sentiment) - len(unjudged))
        rows[verdicts.skipped > 0, len(post) : -len(ending)] = unjudged
        if not len(verdicts.matches):
            return rows.ravel()
        brands = self._brand_rows(verdicts)
        # For each post: so many snippets before its brands, so many of those, and so many after.
        runs = np.bincount(verdicts.matches[:, 0], minlength=len(rows)) * brands.shape[1]
        lengths = _rows(len(rows), rows.shape[1] - len(ending), runs, len(ending))
        of_brand = np.tile([False, True, False], len(rows)).repeat(lengths.ravel())
        order = np.empty(len(of_brand), np.int32)
        order[of_brand], order[~of_brand] = brands.ravel(), rows.ravel()
        return order

    def _brand_rows(self, verdicts: Verdicts) -> Order:
        posts, brands = verdicts.matches.T[:2]
        skipped = verdicts.skipped[posts] > 0
        return _rows(
            len(posts),
            self._brand + brands,
            self._brand_label + np.where(skipped, len(LABELS), verdicts.of_matches.labels),
            np.where(skipped, self._null, self._zero + verdicts.of_matches.scores),
            np.where(np.diff(posts, append=-1), self._last_brand, self._next_brand),
        )


_snippets = functools.lru_cache(maxsize=1)(_Snippets)


def _rows(count: int, *columns: int | Numbers) -> Order:
    rows = np.empty((count, len(columns)), np.int32)
    for place, column in enumerate(columns):
        rows[:, place] = column
    return rows


@njit(cache=True, nogil=True)
def _stretches(posts: Bytes, ends: Numbers) -> Numbers:
    """The start and end of two for each post: all but its `lang`, and its `format`, the last."""
    stretches = np.empty((2 * len(ends), 2), np.int64)
    for post, end in enumerate(ends):
        start = ends[post - 1] + 1 if post else 0
        while posts[end] != _COMMA:
            end -= 1
        after = _find_last(posts, _AFTER_LANG, end)
        before = _find_last(posts, _LANG, after) + len(_LANG)
        stretches[2 * post, 0], stretches[2 * post, 1] = start, before
        stretches[2 * post + 1, 0], stretches[2 * post + 1, 1] = after, end
    return stretches


@njit(cache=True)
def _find_last(text: Bytes, wanted: Bytes, before: int) -> int:
    for at in range(before - len(wanted), -1, -1):
        same = 0
        while same < len(wanted) and text[np.uint64(at + same)] == wanted[same]:
            same += 1
        if same == len(wanted):
            return at
    raise ValueError("this is not an encoded post")


@njit(cache=True, nogil=True)
def _join(
    order: Order, snippets: Bytes, offsets: Numbers, posts: Bytes, stretches: Numbers
) -> tuple[Bytes, Offsets]:
    size = (stretches[:, 1] - stretches[:, 0]).sum()
    for number in order:
        size += 0 if number == _FROM_POST else offsets[number + 1] - offsets[number]
    joined, written, stretch = np.empty(size, np.uint8), 0, 0
    line_offsets = np.zeros(len(stretches) // 2 + 1, np.int64)
    for number in order:
        if number == _FROM_POST:
            source, start, end = posts.ctypes.data, stretches[stretch, 0], stretches[stretch, 1]
            stretch += 1
        else:
            source, start, end = snippets.ctypes.data, offsets[number], offsets[number + 1]
        copy_bytes(joined.ctypes.data + written, source + start, end - start)
        written += end - start
        line_offsets[(stretch + 1) // 2] = written
    return joined, line_offsets
