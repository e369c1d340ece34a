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
        csv.writer(stream).writerow(_column(header))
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
    distinct = set(values)
    texts = [value for value in distinct if isinstance(value, str)]
    changed: dict[object, str] = {text: "'" + text for text in filter(_needs_guard, texts)}
    if len(texts) < len(distinct):
        times = [value for value in distinct if isinstance(value, datetime)]
        changed |= {time: time.isoformat().replace("+00:00", "Z") for time in times}
    return map(changed.get, values, values) if changed else values
