"""CSV that a spreadsheet opens without running a post as a formula or rounding its id.

Such a cell gets an apostrophe in front, which the reader takes off again.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import TextIO

# A formula (also in full-width signs, or after white space), or more digits than Excel displays.
_AT_RISK = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r]|(?:\d{12,}|0\d+)\Z)"
_needs_guard = re.compile(_AT_RISK).match
_is_guarded = re.compile("'" + _AT_RISK).match
_ROWS_AT_ONCE = 1_000


class CsvWriter:
    """Writes to a UTF-8 stream opened with `newline=""`.

    Cells are text, numbers, booleans, times or None.
    """

    def __init__(self, stream: TextIO, header: Sequence[str]) -> None:
        # Excel needs the byte order mark to read UTF-8; a program at the end of a pipe does not.
        if stream.seekable():
            stream.write("\ufeff")
        csv.writer(stream).writerow(map(_cell, header))
        # With all text quoted, a spreadsheet that splits on semicolons finds no cell in a post.
        self._writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)

    def write(self, rows: Iterable[Iterable[object]]) -> None:
        rows = iter(rows)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            columns = map(_column, zip(*some, strict=True))
            self._writer.writerows(zip(*columns, strict=True))


def unguard(cell: str) -> str:
    """A cell as it was before `CsvWriter` wrote it."""
    return cell[1:] if _is_guarded(cell) else cell


def _column(values: Sequence[object]) -> Iterable[object]:
    """Most columns hold numbers, or a few words over and over, and need no work for each cell."""
    changed: dict[object, object] = {
        value: cell
        for value in set(values)
        if isinstance(value, (str, datetime)) and (cell := _cell(value)) is not value
    }
    return map(changed.get, values, values) if changed else values


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if _needs_guard(value) else value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value
