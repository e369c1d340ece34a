"""The labels that retraining may use, parted into those to learn from and those to judge by."""

import logging
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from moodwire.models.hiding import hide_names
from moodwire.models.near_duplicates import first_alike
from moodwire.models.predictor import Predictor
from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.cells import is_yes
from moodwire.posts.files.reader import read_labelled
from moodwire.posts.files.rows import Row
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS, Label, Post
from moodwire.posts.wire import x
from moodwire.training.corpus import Corpus

log = logging.getLogger(__name__)
FEWEST_TO_LEARN = FEWEST_TO_JUDGE = 15
_HELD_SHARE = 0.2
_MOST_UNLABELLED = 5000
# Comparing thousands of long posts in full would take minutes.
_CHARACTERS_COMPARED = 300


class Lesson(NamedTuple):
    text: str
    lang: str | None
    source: str | None
    label: Label
    # Never trained on.
    set_aside: bool = False
    repost: bool = False


def read_lessons(paths: Iterable[Path], options: ReadSettings, *, set_aside: bool) -> list[Lesson]:
    rows = [row for path in paths for row in read_labelled(path, options)]
    standing = list(filter(_stands, rows))
    if dropped := len(rows) - len(standing):
        log.warning("labels: %s left out as tied, outvoted or about one brand", f"{dropped:,}")
    lessons = []
    for row in standing:
        # `moodwire labels export` writes this column.
        aside = set_aside or is_yes(row.get("set_aside") or "")
        post, label = row.post, cast(Label, row.label)
        lessons.append(Lesson(post.text, post.lang, post.source, label, aside, post.repost))
    return lessons


def _stands(row: Row) -> bool:
    """`moodwire labels export` has every vote, and only a consensus on a whole post may teach."""
    is_vote = {"labeller", "consensus"} <= row.columns.keys()
    return not row.get("towards") and (not is_vote or row.get("consensus") == row.label)


def part_lessons(
    lessons: Sequence[Lesson],
    serving: Predictor,
    brands: Brands,
    *,
    use_x_posts: bool,
    top_up: bool,
) -> tuple[Corpus, Corpus]:
    """To learn from, and to be judged on. With `top_up`, the second is made a fifth of all."""
    usable, left_out = _usable(_as_the_worker_reads(lessons, brands), serving, use_x_posts)
    notes = [f"{count:,} left out as {reason}" for reason, count in left_out.items()]
    groups = first_alike([lesson.text for lesson in usable])
    # A post's near-copy in training would flatter the candidate.
    held = np.isin(groups, groups[[lesson.set_aside for lesson in usable]])
    if top_up:
        wanted = max(FEWEST_TO_JUDGE, math.ceil(_HELD_SHARE * len(usable))) - held.sum()
        sizes = Counter(groups[~held].tolist())
        # By a hash, so that the next retraining holds out the same posts and not ones it has seen.
        order = sorted(sizes, key=lambda first: zlib.crc32(ascii(usable[first].text).encode()))
        added = []
        for group in order:
            # One large template would leave too little else on either side.
            if wanted > 0 and sizes[group] <= len(usable) * _HELD_SHARE:
                added.append(group)
                wanted -= sizes[group]
        held |= np.isin(groups, added)

    if held.sum() < FEWEST_TO_JUDGE or (~held).sum() < FEWEST_TO_LEARN:
        found = ", ".join([f"{(~held).sum():,} and {held.sum():,}", *notes])
        raise MoodwireError(
            f"too few labels: retraining needs {FEWEST_TO_LEARN} to learn from and "
            f"{FEWEST_TO_JUDGE} unlike them for the gate, and has {found}; label more posts"
        )
    for note in notes:
        log.warning("labels: %s", note)
    classes = [LABELS.index(lesson.label) for lesson in usable]
    corpus = Corpus(
        [lesson.text for lesson in usable],
        [lesson.lang for lesson in usable],
        np.eye(len(LABELS), dtype=np.float32)[classes],
    )
    return corpus.take(np.flatnonzero(~held)), corpus.take(np.flatnonzero(held))


def usable_unlabelled(
    posts: Sequence[Post],
    learned: Corpus,
    held: Corpus,
    serving: Predictor,
    brands: Brands,
    *,
    use_x_posts: bool,
) -> list[str]:
    """The texts that the labels may be spread over: in their languages, and unlike any of them."""
    allowed = [post for post in posts if use_x_posts or not x.is_source(post.source)]
    if from_x := len(posts) - len(allowed):
        log.info("unlabelled posts: %s left out as from X (see --use-x-posts)", f"{from_x:,}")
    rows = np.random.default_rng(0).permutation(len(allowed))[:_MOST_UNLABELLED]
    if not (drawn := [allowed[row] for row in rows]):
        return []
    texts = hide_names(brands, [post.text for post in drawn], [post.repost for post in drawn])
    said = serving.predict(texts, [post.lang for post in drawn])
    labels_in = Counter(serving.predict(learned.texts, learned.tags).languages)
    known = len(learned) + len(held)
    starts = [text[:_CHARACTERS_COMPARED] for text in (*learned.texts, *held.texts, *texts)]
    first = first_alike(starts)[known:] - known
    return [
        text
        for row, text in enumerate(texts)
        if first[row] == row and not said.skipped[row]
        if labels_in[said.languages[row]] >= FEWEST_TO_LEARN
    ]


def _as_the_worker_reads(lessons: Sequence[Lesson], brands: Brands) -> Sequence[Lesson]:
    hidden = hide_names(brands, [one.text for one in lessons], [one.repost for one in lessons])
    return [lesson._replace(text=text) for lesson, text in zip(lessons, hidden, strict=True)]


def _usable(
    lessons: Sequence[Lesson], serving: Predictor, use_x_posts: bool
) -> tuple[list[Lesson], Counter[str]]:
    """Also counts the others, by the reason."""
    skipped = serving.predict([one.text for one in lessons], [one.lang for one in lessons]).skipped
    usable: dict[tuple[str, Label], Lesson] = {}
    left_out: Counter[str] = Counter()
    for lesson, skip in zip(lessons, skipped, strict=True):
        key = lesson.text, lesson.label
        if x.is_source(lesson.source) and not use_x_posts:
            left_out["posts from X (see --use-x-posts)"] += 1
        elif skip:
            left_out["posts that the model skips"] += 1
        elif lesson.label not in serving.labels:
            left_out["neutral, which the model never answers"] += 1
        else:
            if key in usable:
                left_out["repeats"] += 1
            if key not in usable or lesson.set_aside:
                usable[key] = lesson
    return list(usable.values()), left_out
