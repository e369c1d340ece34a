"""JSON Lines: a whole block in one call, or a line at a time where that fails."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from moodwire.posts.files.objects import sort_values
from moodwire.posts.files.rows import BAD_BYTES, BadRow, Chunk
from moodwire.posts.files.settings import ReadSettings

_decode_lines = msgspec.json.Decoder().decode_lines
# Unlike msgspec, it takes what scripts also write: NaN, a raw tab, half an emoji.
_decode_loosely = json.JSONDecoder(strict=False, parse_constant=lambda _: None).decode


def read(blocks: Iterable[tuple[int, str] | BadRow], options: ReadSettings) -> Iterator[Chunk]:
    for block in blocks:
        yield Chunk(bad=[block]) if isinstance(block, BadRow) else _chunk(*block, options)


def _chunk(first_line: int, text: str, options: ReadSettings) -> Chunk:
    try:
        values: list[Any] = _decode_lines(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        values = []
    if len(values) == text.count("\n"):
        return sort_values(range(first_line, first_line + len(values)), values, options)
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
