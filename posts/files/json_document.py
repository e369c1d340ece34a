"""JSON that is not a record on each line: an array, an object around one, or `tweets.js`."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import ijson

from moodwire.posts.files.objects import LIST_KEYS, sort_values
from moodwire.posts.files.rows import Chunk
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import MAX_RECORD_CHARACTERS, Source, in_pieces

MAX_DEPTH = 200
_NOT_A_NUMBER = re.compile(r'(?<=[^\\]": )NaN(?=[,}\n])')


def read(source: Source, pieces: Iterable[str], options: ReadSettings) -> Iterator[Chunk]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    records = _Records(options.text_column or "text")
    line = 1
    try:
        for piece in chain.from_iterable(map(in_pieces, pieces)):
            # The parser keeps no line numbers, so it is fed a line at a time.
            for part in io.StringIO(piece):
                try:
                    parser.send(_strict(part).encode(errors="surrogateescape"))
                finally:
                    records.take(events, line, len(part))
                    events.clear()
                line += part.endswith("\n")
            yield sort_values(*records.finished(), options)
        parser.close()
    except (ArithmeticError, ijson.JSONError, ValueError) as error:
        yield sort_values(*records.finished(), options)
        cause = str(error).partition("\n")[0].partition("\\n")[0].removeprefix("b'")
        raise source.error(
            f"line {line}: cannot read the JSON from here on ({cause}); repair the file"
        ) from None


def _strict(text: str) -> str:
    """Without the semicolon that ends a script, and with null for Python's NaN."""
    return _NOT_A_NUMBER.sub("null", text) if "NaN" in text else text.removesuffix(";\n")


class _Records:
    """Builds one record at a time from the parser's events."""

    def __init__(self, text_name: str) -> None:
        self._text_name = text_name
        self._lines: list[int] = []
        self._values: list[Any] = []
        self._builder = ijson.ObjectBuilder()
        self._depth = 0
        # How many arrays and objects surround each record.
        self._record_depth = 0
        self._key = ""
        self._wrapper = False
        self._first_line = 1
        self._size = 0

    def take(self, events: list[tuple[str, Any]], line: int, size: int) -> None:
        self._size += size
        for event, value in events:
            if self._opens_list(event):
                self._depth = self._record_depth = self._depth + 1
                self._wrapper = self._depth == 2
            elif self._depth == self._record_depth > 0 and event == "end_array":
                self._depth, self._record_depth = self._depth - 1, 0
                self._builder = ijson.ObjectBuilder()
                if self._wrapper:
                    self._builder.event("start_map", None)
            else:
                self._build(event, value, line)
        if self._size > MAX_RECORD_CHARACTERS:
            raise ValueError(f"a record is longer than {MAX_RECORD_CHARACTERS:,} characters")

    def finished(self) -> tuple[list[int], list[Any]]:
        done = self._lines, self._values
        self._lines, self._values = [], []
        return done

    def _opens_list(self, event: str) -> bool:
        if event != "start_array" or self._record_depth:
            return False
        if self._depth == 1 and self._key in LIST_KEYS:
            return self._wrapper or self._text_name not in self._builder.value
        return self._depth == 0

    def _build(self, event: str, value: Any, line: int) -> None:
        if self._depth == self._record_depth:
            self._builder, self._first_line = ijson.ObjectBuilder(), line
        self._builder.event(event, value)
        if event == "map_key":
            self._key = value
        elif event in ("start_map", "start_array"):
            self._depth += 1
            if self._depth > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        elif event in ("end_map", "end_array"):
            self._depth -= 1
        if self._depth == self._record_depth:
            self._finish(self._builder.value)

    def _finish(self, value: Any) -> None:
        self._size = 0
        if self._wrapper and self._depth == 0:
            self._wrapper = False
            return
        self._lines.append(self._first_line)
        self._values.append({self._text_name: value} if isinstance(value, str) else value)
