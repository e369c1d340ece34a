"""JSON Lines: a whole block in one call, or a line at a time where that fails."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import msgspec

from moodwire.posts.files.columns import flagged_columns
from moodwire.posts.files.objects import sort_values
from moodwire.posts.files.rows import BAD_BYTES, BadRow, Chunk, Structs
from moodwire.posts.files.settings import ReadSettings


class _UsualRow(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Rows with only our own names, which decode faster into this than into dictionaries."""

    text: str
    id: str | int | None = None
    created_at: datetime | None = None
    lang: str | None = None
    source: str | None = None
    author_id: str | int | None = None
    repost: bool | None = None
    edited_at: datetime | None = None
    format: int | None = None
    label: str | None = None


_decode_usual = msgspec.json.Decoder(_UsualRow).decode_lines
_decode_lines = msgspec.json.Decoder().decode_lines
# Unlike msgspec, it takes what scripts also write: NaN, a raw tab, half an emoji.
_decode_loosely = json.JSONDecoder(strict=False, parse_constant=lambda _: None).decode


def read(blocks: Iterable[tuple[int, str] | BadRow], options: ReadSettings) -> Iterator[Chunk]:
    for block in blocks:
        yield Chunk(bad=[block]) if isinstance(block, BadRow) else _chunk(*block, options)


def _chunk(first_line: int, text: str, options: ReadSettings) -> Chunk:
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        data = text.encode()
        numbers = range(first_line, first_line + data.count(b"\n"))
        with suppress(msgspec.ValidationError):
            if not flagged_columns(options) and len(rows := _decode_usual(data)) == len(numbers):
                return Chunk(Structs(_UsualRow.__struct_fields__, numbers, rows))
        if len(values := _decode_lines(data)) == len(numbers):
            return sort_values(numbers, values, options)
    return _line_by_line(first_line, text, options)


def _line_by_line(first_line: int, text: str, options: ReadSettings) -> Chunk:
    lines, values, bad = [], [], []
    for number, line in enumerate(text.split("\n"), first_line):
        if not line.strip():
            continue
        try:
            line.encode()
            values.append(_decode_loosely(line.strip().removesuffix(",")))
            lines.append(number)
        except UnicodeError:
            bad.append(BadRow(number, BAD_BYTES, line))
        except RecursionError:
            bad.append(BadRow(number, "the JSON is nested too deeply", line))
        except ValueError as error:
            cause = (
                f"{error.msg.removesuffix(' at')} at column {error.colno}"
                if isinstance(error, json.JSONDecodeError)
                else error
            )
            bad.append(BadRow(number, f"not valid JSON: {cause}", line))
    chunk = sort_values(lines, values, options)
    chunk.bad += bad
    return chunk
