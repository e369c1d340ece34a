"""Tells a file's format from its start and its name, and reads it in chunks."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from moodwire.posts.files import delimited, json_lines
from moodwire.posts.files.rows import BadRow, Cells, Chunk
from moodwire.posts.files.settings import InputFormat, ReadSettings
from moodwire.posts.files.source import MAX_RECORD_CHARACTERS, Source, whole_lines

LABEL_SUFFIXES = (".pos", ".neg")

_HEAD_CHARACTERS = 50_000
_BY_SUFFIX: dict[str, InputFormat] = {
    ".csv": "csv",
    ".tsv": "tsv",
    **dict.fromkeys(LABEL_SUFFIXES, "text"),
}
_ARCHIVE_START = re.compile(r"\A\s*window\.YTD\.[\w.]+\s*=")
_ARRAY_START = re.compile(r'\[\s*(?:\{\s*(?:"|\Z)|"|\]?\Z)')
_OBJECT_START = re.compile(r'\s*\{\s*"')


def read_chunks(source: Source, options: ReadSettings) -> Iterator[Chunk]:
    if source.is_zip or options.input_format == "xlsx":
        from moodwire.posts.files import workbook

        return workbook.read(source, options)
    head, rest = read_head(source, options)
    kind = _format(head, source.suffix, options)
    if kind == "json":
        from moodwire.posts.files import json_document

        return json_document.read(source, chain([_ARCHIVE_START.sub("", head)], rest), options)
    blocks = whole_lines(chain([head], rest))
    if kind == "jsonl":
        return json_lines.read(blocks, options)
    if kind == "text":
        return _plain_text(blocks, options)
    return delimited.read(source, blocks, options, tabs=kind == "tsv")


def read_head(source: Source, options: ReadSettings) -> tuple[str, Iterator[str]]:
    """The text up to at least the end of the first line that has any, and the pieces after it."""
    pieces = source.text(options.encoding)
    head = ""
    for piece in pieces:
        head = (head + piece).removeprefix("\ufeff")
        # A pipe may have no more to give for now.
        enough = source.progress is None or len(head) > _HEAD_CHARACTERS
        if (enough and "\n" in head.lstrip()) or len(head) > MAX_RECORD_CHARACTERS:
            break
    else:
        head += "" if head.endswith("\n") else "\n"
    start = head[:1000]
    if start.count("\0") > len(start) / 10:
        raise source.error("this is not text; if it is UTF-16, add --encoding utf-16-le")
    return head, pieces


def _format(head: str, suffix: str, options: ReadSettings) -> InputFormat:
    if options.input_format != "auto":
        return options.input_format
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if _is_document(head, suffix):
        return "json"
    if suffix in (".json", ".jsonl", ".ndjson") or _is_mostly_objects(head):
        return "jsonl"
    return "csv" if delimited.looks_like_table(head, options) else "text"


def _is_mostly_objects(head: str) -> bool:
    lines = [line for line in head.split("\n", 20)[:20] if line.strip()]
    return 2 * len(list(filter(_OBJECT_START.match, lines))) >= len(lines) > 0


def _is_document(head: str, suffix: str) -> bool:
    """Whether this is JSON that cannot be read a line at a time."""
    first, newline, rest = head.lstrip().partition("\n")
    first = first.rstrip()
    if first.startswith("{"):
        too_long = not newline and len(first) > MAX_RECORD_CHARACTERS and suffix == ".json"
        goes_on = first.endswith(",") and rest.lstrip().startswith('"')
        return too_long or goes_on or first == "{" or first.endswith((": [", ":[", ": {", ":{"))
    if first.startswith("[") and suffix in (".jsonl", ".ndjson"):
        return first == "[" or first.endswith(",") or not rest.strip()
    return bool(_ARCHIVE_START.match(first) or _ARRAY_START.match(first))


def _plain_text(
    blocks: Iterable[tuple[int, str] | BadRow], options: ReadSettings
) -> Iterator[Chunk]:
    for block in blocks:
        if isinstance(block, BadRow):
            yield Chunk(bad=[block])
            continue
        table = Cells([options.text_column or "text"])
        for number, line in enumerate(block[1].split("\n"), block[0]):
            if text := line.strip():
                table.lines.append(number)
                table.rows.append([text])
        yield Chunk(table)
