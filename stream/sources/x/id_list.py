"""Lists of X's post ids, with or without labels, as people and data sets write them."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.cells import ROUNDED, are_zeroed, identifier
from moodwire.posts.files.columns import find_columns, listed
from moodwire.posts.files.labels import number_scale, parse_label, parse_label_map, spelling
from moodwire.posts.files.reader import Row, read_cells, read_rows
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import Label, Post
from moodwire.posts.wire.x import is_source

log = logging.getLogger(__name__)

_ID = re.compile(r"(?:https?://[\w.]+/[\w/]{1,30}/status/)?([0-9]{1,19})(?:\?\S*)?")
# "17": "positive", with any quotes or none. A JSON object may have many on one line.
_PAIR = re.compile(r"""[\s{,]{0,20}["'“”]?([0-9]{1,19})["'“”]?[\s:]{1,20}["'“”]?([^"'“”,}]+)""")
_JSON_POST = re.compile(r'\{\s*"?[A-Za-z_]')
_HEADER_ROWS = 10
# Of a post since November 2010.
_SHORTEST_MODERN_ID, _LONGEST_ID = 15, 19
# Such an id starts with the time of its post. A file's time may be in any zone, or a bare date.
_FIRST_MILLISECOND, _BITS_AFTER_TIME, _SECONDS_OF_DOUBT = 1_288_834_974_657, 22, 2 * 86_400
# Older exports give the app as the source: "Twitter for iPhone".
_NAMES_X = re.compile(r"^file$|twitter|tweet|\bx\b", re.IGNORECASE)


class _Entry(NamedTuple):
    line: int
    id: str
    label: str = ""


def read_ids(path: Path, options: ReadSettings) -> list[str]:
    """The distinct ids, in the file's order."""
    return list(dict.fromkeys(entry.id for entry in _valid_entries(path, options)))


def read_labels(path: Path, options: ReadSettings) -> dict[str, Label]:
    """Each id's label. An id with an unknown label, or with two, is reported and left out."""
    entries = _valid_entries(path, options)
    meanings = parse_label_map(options.label_map) or number_scale(one.label for one in entries)
    labels: dict[str, Label] = {}
    disputed = set()
    for line, post_id, written in entries:
        label = meanings.get(spelling(written)) or parse_label(written)
        if label is None:
            log.warning("%s, line %d: unknown label %s", path, line, listed([written]))
        elif labels.setdefault(post_id, label) != label:
            log.warning("%s, line %d: %s has two labels, so it is left out", path, line, post_id)
            disputed.add(post_id)
    if not labels:
        raise MoodwireError(
            f"{path} has no labels; name their column with --label-column, "
            "or say what they mean with --label-map"
        )
    return {post_id: label for post_id, label in labels.items() if post_id not in disputed}


def _valid_entries(path: Path, options: ReadSettings) -> list[_Entry]:
    entries = []
    for entry in _entries(path, options):
        try:
            # X refuses a whole request for one id that is not a number.
            if not (found := _ID.fullmatch(identifier(entry.id) or "")):
                raise ValueError("is not the id of a post on X")
            entries.append(entry._replace(id=str(int(found[1]))))
        except ValueError as error:
            log.warning("%s, line %d: %s %s", path, entry.line, listed([entry.id]), error)
    if not entries:
        raise MoodwireError(f"{path} has no ids of posts on X; give one a line, or --id-column")
    if are_zeroed([entry.id for entry in entries]):
        raise MoodwireError(f"{path}: every id {ROUNDED}")
    return entries


def _entries(path: Path, options: ReadSettings) -> Iterator[_Entry]:
    head = list(islice(read_cells(path, options), _HEADER_ROWS))
    roles: dict[str, int] = {}
    header_line = 0
    for line, cells in head:
        if "id" in (found := find_columns(cells, options)):
            roles, header_line = (
                {role: cells.index(names[0]) for role, names in found.items()},
                line,
            )
            break
    if "text" in roles or (head and _JSON_POST.match(head[0][1][0])):
        yield from _entries_of_posts(path, options)
        return
    for role, flag in (("id", options.id_column), ("label", options.label_column)):
        if flag and flag.isdecimal() and role not in roles:
            roles[role] = int(flag) - 1
    for line, cells in read_cells(path, options):
        if line > header_line and "".join(cells).strip("{}[],"):
            yield from _entries_of_row(line, cells, roles)


def _entries_of_posts(path: Path, options: ReadSettings) -> Iterator[_Entry]:
    """A file of whole posts, such as an export, may also hold those of other platforms."""
    others = 0
    for row in read_rows(path, options):
        if not isinstance(row, Row):
            log.warning("%s, line %d: %s", path, row.line, row.reason)
        elif _is_from_x(row.post):
            yield _Entry(row.line, row.post.id, row.label or "")
        else:
            others += 1
    if others:
        log.warning(
            "%s: posts passed over, as not from X by their source, id and time: %d; "
            "if they are, set their source to x",
            *(path, others),
        )


def _is_from_x(post: Post) -> bool:
    """X would say that a ticket's or a row's number is gone, and the post would be deleted."""
    if is_source(post.source):
        return True
    if not (post.id.isdecimal() and _SHORTEST_MODERN_ID <= len(post.id) <= _LONGEST_ID):
        return False
    if post.created_at:
        made = _FIRST_MILLISECOND + (int(post.id) >> _BITS_AFTER_TIME)
        if abs(made / 1000 - post.created_at.timestamp()) < _SECONDS_OF_DOUBT:
            return True
    return bool(_NAMES_X.search(post.source or "file"))


def _entries_of_row(line: int, cells: list[str], roles: dict[str, int]) -> Iterator[_Entry]:
    if not roles and _PAIR.match(cells[0]):
        yield from (_Entry(line, *pair) for pair in _PAIR.findall(",".join(cells)))
        return
    by_index = dict(enumerate(cells))
    # With no header, a post's id is the first long number: a user's id follows, a row's is short.
    numbers = [index for index, cell in by_index.items() if _ID.fullmatch(cell)]
    guess = min(numbers, key=lambda index: len(cells[index]) < 10, default=0)
    post_id = by_index.pop(roles.get("id", guess), "")
    if "label" in roles:
        yield _Entry(line, post_id, by_index.get(roles["label"], ""))
    else:
        others = list(filter(None, reversed(by_index.values())))
        yield _Entry(line, post_id, next(filter(parse_label, others), "".join(others[:1])))
