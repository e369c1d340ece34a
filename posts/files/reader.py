"""The one reader for files of posts. A path of `-` is standard input.

A file that cannot be read at all, or from some point on, raises `MoodwireError`.
"""

import logging
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files import delimited
from moodwire.posts.files.builder import PostBuilder
from moodwire.posts.files.cells import BLANKS
from moodwire.posts.files.columns import STAR_NAMES, find_columns, listed, plain_name
from moodwire.posts.files.formats import LABEL_SUFFIXES, read_chunks, read_head
from moodwire.posts.files.labels import (
    is_past_five,
    number_scale,
    parse_label,
    parse_label_map,
    spelling,
)
from moodwire.posts.files.rows import BadRow, Batch, Chunk, Row
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import Source, open_source, whole_lines

__all__ = [
    "BadRow",
    "Batch",
    "NoLabelsError",
    "Row",
    "read_batches",
    "read_cells",
    "read_labelled",
    "read_rows",
]

log = logging.getLogger(__name__)

_DEFAULTS = ReadSettings()
_by_line = attrgetter("line")


class NoLabelsError(MoodwireError):
    """No row of the file has a label."""


def read_batches(path: Path | str, options: ReadSettings = _DEFAULTS) -> Iterator[Batch]:
    """The fast way: posts in the file's order, as they arrive. Bad rows are logged here."""
    with open_source(path) as source:
        builder, any_good, any_bad = PostBuilder(source, options), False, False
        for chunk in read_chunks(source, options):
            if chunk.table and chunk.table.rows and not chunk.rows:
                posts, refused = builder.build(chunk.table)
                chunk.bad += refused.values()
            else:
                posts = [row.post for row in _rows(chunk, builder)]
            chunk.bad.sort(key=_by_line)
            for row in chunk.bad:
                _report(source.name, row)
            any_good, any_bad = any_good or bool(posts), any_bad or bool(chunk.bad)
            if posts or chunk.deletions or chunk.bad:
                yield Batch(posts, chunk.deletions, chunk.bad, source.progress)
        if any_bad and not any_good:
            raise source.error("no row could be read as a post; see the reasons above")


def read_rows(path: Path | str, options: ReadSettings = _DEFAULTS) -> Iterator[Row | BadRow]:
    """Every post with its label and columns, and every bad row. Deletions are left out.

    A number is a label only in a column of stars or through `label_map`: what else it means
    shows only in the whole file, which `read_labelled` sees.
    """
    with open_source(path) as source:
        yield from _labelled_rows(source, options)


def read_labelled(path: Path | str, options: ReadSettings = _DEFAULTS) -> list[Row]:
    """The rows that have a label. The others are logged."""
    rows = []
    with open_source(path) as source:
        for row in _labelled_rows(source, options):
            if isinstance(row, BadRow):
                _report(source.name, row)
            else:
                rows.append(row)
    if not rows:
        raise NoLabelsError(f"{source.name}: it holds no posts; name a file of labelled posts")
    _check_stars(source, rows, options)
    _settle_labels(source, [row for row in rows if row.label is None], options)
    labelled = [row for row in rows if row.label]
    if not labelled:
        raise NoLabelsError(
            f"{source.name}: no labels among {listed(rows[0].columns)}; "
            "name their column with --label-column, or say what they mean with --label-map"
        )
    return labelled


def read_cells(
    path: Path | str, options: ReadSettings = _DEFAULTS
) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row, header included, of a table that holds no posts."""
    with open_source(path) as source:
        if source.is_zip:
            from moodwire.posts.files import workbook

            sheets = workbook.open_sheets(source, options)
            if len(sheets) > 1:
                raise source.error(f"it has sheets {listed(sheets)}; choose one with --sheet")
            rows = chain.from_iterable(map(workbook.numbered_rows, sheets.values()))
        else:
            head, rest = read_head(source, options)
            rows = chain(delimited.read_cells(whole_lines(chain([head], rest))))
        for line, cells in rows:
            if any(texts := [str(cell).strip() for cell in cells]):
                yield line, texts


def _labelled_rows(source: Source, options: ReadSettings) -> Iterator[Row | BadRow]:
    builder, meanings = PostBuilder(source, options), parse_label_map(options.label_map)
    by_suffix = parse_label(source.suffix[1:]) if source.suffix in LABEL_SUFFIXES else None
    for chunk in read_chunks(source, options):
        rows = _rows(chunk, builder)
        for row in rows:
            value, stars = _label_cell(row, options)
            mapped = meanings.get(spelling(value)) if meanings else None
            row.label = by_suffix or mapped or parse_label(value, stars and not meanings)
        everything: list[Row | BadRow] = [*rows, *chunk.bad]
        yield from sorted(everything, key=_by_line)


def _rows(chunk: Chunk, builder: PostBuilder) -> list[Row]:
    """The chunk's posts in order. Those that are refused join its bad rows."""
    table = chunk.table
    if table is None or not table.rows:
        return chunk.rows
    posts, refused = builder.build(table)
    chunk.bad += refused.values()
    kept = (index for index in range(len(table.rows)) if index not in refused)
    rows = [
        Row(post, None, table.lines[index], table.record(index))
        for index, post in zip(kept, posts, strict=True)
    ]
    return sorted(rows + chunk.rows, key=_by_line)


def _label_cell(row: Row, options: ReadSettings) -> tuple[object, bool]:
    """The label as it is written, and whether its column counts stars."""
    name, stars = _label_column(tuple(row.columns), options)
    return None if name is None else row.columns[name], stars


@lru_cache(maxsize=64)
def _label_column(names: tuple[str, ...], options: ReadSettings) -> tuple[str | None, bool]:
    found = find_columns(names, options).get("label")
    return (found[0], plain_name(found[0]) in STAR_NAMES) if found else (None, False)


def _check_stars(source: Source, rows: list[Row], options: ReadSettings) -> None:
    for row in rows:
        value, stars = _label_cell(row, options) if row.label is None else (None, False)
        if stars and not options.label_map and is_past_five(value):
            raise source.error(
                f"line {row.line}: a rating of {listed([value])} is not one to five stars; "
                "say what the ratings mean with --label-map"
            )


def _settle_labels(source: Source, rows: list[Row], options: ReadSettings) -> None:
    """Give numbers their meaning, and report each row that is left without a label."""
    cells = [_label_cell(row, options) for row in rows]
    try:
        scale = (
            {} if options.label_map else number_scale(value for value, stars in cells if not stars)
        )
    except MoodwireError as error:
        raise source.error(str(error)) from None
    if scale:
        log.info("%s: reading labels as %s", source.name, ",".join(map("=".join, scale.items())))
    blank = []
    for row, (value, _) in zip(rows, cells, strict=True):
        row.label = scale.get(spelling(value))
        if spelling(value) in BLANKS:
            blank.append(row.line)
        elif row.label is None:
            reason = f"unknown label {listed([value])}; say what it means with --label-map"
            _report(source.name, BadRow(row.line, reason))
    if blank:
        log.warning(
            "%s: rows with no label: %d, the first on line %d", source.name, len(blank), blank[0]
        )


def _report(name: str, row: BadRow) -> None:
    log.warning("%s, line %d: %s", name, row.line, row.reason)
