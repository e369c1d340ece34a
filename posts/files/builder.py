"""Makes posts of a table's rows. It works a column at a time, which is what makes it fast."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import filterfalse, repeat
from typing import Any, TypeVar

from moodwire.posts.files import cells
from moodwire.posts.files.columns import find_columns, flagged_columns, listed
from moodwire.posts.files.dates import Dates
from moodwire.posts.files.rows import BAD_BYTES, BadRow, Cells, Table
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import Source
from moodwire.posts.files.spreadsheet import unguard
from moodwire.posts.record import MAX_TEXT_CHARACTERS, RECORD_FORMAT, BadPostError, Post
from moodwire.posts.wire.fields import checked_text

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_FINGERPRINT_ROWS = 16
# This many objects without a text, at the start, are a wrong file and not a few bad rows.
_HOPELESS_ROWS = 50


class PostBuilder:
    """One for each file. Only a row's text can make it bad: an odd id or date gets a warning."""

    def __init__(self, source: Source, options: ReadSettings) -> None:
        self._source = source
        self._options = options
        self._dates = Dates(options.date_order)
        self._fingerprint = ""
        self._count = 0
        self._warned: set[tuple[str, str]] = set()

    def build(self, table: Table) -> tuple[list[Post], dict[int, BadRow]]:
        """A post for each row that is not among the bad ones, which are given by index."""
        roles = find_columns(table.names, self._options)
        columns = {role: _column(table, names) for role, names in roles.items() if role != "label"}
        self._check_flags(table, roles)
        texts, reasons = self._texts(table, columns.get("text") or [None] * len(table.rows))
        reasons |= _newer_records(columns.get("format", []))
        times = self._times(table, "date", _with_clock(table, roles, columns.get("date")))
        built = map(
            Post,
            self._post_ids(self._ids(table, "id", columns.get("id")), texts, times),
            texts,
            times,
            _each(columns.get("source"), lambda value: cells.short_text(value) or "file", "file"),
            _each(columns.get("lang"), cells.language_code, None),
            self._ids(table, "author", columns.get("author")),
            _each(columns.get("repost"), cells.is_yes, False),
            self._times(table, "edit time", columns.get("edited")),
        )
        if not reasons:
            return list(built), {}
        bad = {
            index: BadRow(table.lines[index], reason, _shown(table, index))
            for index, reason in reasons.items()
        }
        return [post for index, post in enumerate(built) if index not in bad], bad

    def _check_flags(self, table: Table, roles: dict[str, list[str]]) -> None:
        if self._count:
            return
        if "text" not in roles and len(table.rows) >= _HOPELESS_ROWS:
            raise self._source.error(_no_text(table.names))
        for role, name in flagged_columns(self._options).items():
            if role not in roles:
                log.warning("%s: no %r for --%s-column", self._source.name, name, role)

    def _texts(self, table: Table, values: list[Any]) -> tuple[list[str], dict[int, str]]:
        in_cells = isinstance(table, Cells)
        with suppress(TypeError, UnicodeError):
            # Fails on anything but text, and on a lone surrogate.
            "".join(filterfalse(str.isascii, values)).encode("utf-16-le")
            if max(map(len, values)) <= MAX_TEXT_CHARACTERS:
                if in_cells:
                    return [unguard(text) if text[:1] == "'" else text for text in values], {}
                return values, {}
        texts, reasons = [""] * len(values), {}
        for index, value in enumerate(values):
            if value is None:
                record = table.record(index)
                has_key = "text" in find_columns(record, self._options)
                reasons[index] = "the text is empty (null)" if has_key else _no_text(record)
            elif isinstance(value, dict | list):
                reasons[index] = "the text is a JSON object or array"
            else:
                try:
                    text = checked_text(str(value))
                except BadPostError as error:
                    reasons[index] = str(error)
                    continue
                if in_cells and text != str(value):
                    reasons[index] = BAD_BYTES
                texts[index] = unguard(text) if in_cells else text
        return texts, reasons

    def _ids(self, table: Table, role: str, values: list[Any] | None) -> list[str | None]:
        if values is None or values.count(None) == len(values):
            return [None] * len(table.rows)
        if cells.are_zeroed(values):
            self._warn(table, role, values, 0, cells.ROUNDED)
            return [None] * len(values)
        if type(values[0]) is int and set(map(type, values)) == {int}:
            values = list(map(str, values))
        if cells.are_clean_identifiers(values):
            return values
        ids: list[str | None] = [None] * len(values)
        for index, value in enumerate(values):
            try:
                ids[index] = value if value is None else cells.identifier(value)
            except ValueError as error:
                self._warn(table, role, values, index, str(error))
        return ids

    def _post_ids(
        self, ids: list[Any], texts: list[str], times: list[datetime | None]
    ) -> list[str]:
        """Where the id is missing: how the file starts, the row's place, and its text.

        The name and the format of the file play no part, and rows added later change no id.
        """
        if not self._count:
            start = [*texts[:_FINGERPRINT_ROWS], *map(str, times[:_FINGERPRINT_ROWS])]
            self._fingerprint = hashlib.blake2b(
                "\0".join(start).encode(), digest_size=6
            ).hexdigest()
        first, fingerprint = self._count + 1, self._fingerprint
        self._count += len(ids)
        if all(ids):
            return ids
        return [
            given or cells.made_up_id(fingerprint, number, text)
            for number, (given, text) in enumerate(zip(ids, texts, strict=True), first)
        ]

    def _times(self, table: Table, role: str, values: list[Any] | None) -> list[datetime | None]:
        if values is None or not any(values):
            return [None] * len(table.rows)
        return self._dates.read(values, partial(self._warn, table, role, values))

    def _warn(self, table: Table, role: str, values: list[Any], index: int, reason: str) -> None:
        if (role, reason) not in self._warned:
            self._warned.add((role, reason))
            outcome = "get an id of ours" if role == "id" else "are read without it"
            where = f"{self._source.name}, line {table.lines[index]}"
            value = listed([values[index]])
            log.warning("%s: the %s %s %s. Such posts %s", where, role, value, reason, outcome)


def _column(table: Table, names: list[str]) -> list[Any]:
    """JSON rows need not all use the same name, so the next best fills the gaps."""
    values = table.column(names[0])
    for name in names[1:]:
        if None in values:
            pairs = zip(values, table.column(name), strict=True)
            values = [other if value is None else value for value, other in pairs]
    return values


def _with_clock(
    table: Table, roles: dict[str, list[str]], dates: list[Any] | None
) -> list[Any] | None:
    """Dates joined with the times of day, where those have a column of their own."""
    if dates is None or "clock" not in roles or roles["clock"][0] == roles["date"][0]:
        return dates
    return [
        f"{day} {clock}" if day and ":" in str(clock)[:3] and ":" not in str(day) else day
        for day, clock in zip(dates, table.column(roles["clock"][0]), strict=True)
    ]


def _each(
    values: list[Any] | None, convert: Callable[[str], Value], absent: Value
) -> Iterable[Value]:
    """Convert a column that has few distinct values."""
    if values is None:
        return repeat(absent)
    try:
        distinct = set(values)
    except TypeError:
        values = [None if isinstance(value, dict | list) else value for value in values]
        distinct = set(values)
    known = {value: absent if value is None else convert(str(value)[:2000]) for value in distinct}
    return repeat(*known.values()) if len(known) == 1 else map(known.__getitem__, values)


def _newer_records(formats: list[Any]) -> dict[int, str]:
    if len(formats) in (formats.count(None), formats.count(RECORD_FORMAT)):
        return {}
    return {
        index: f"record format {value} is newer than {RECORD_FORMAT}; upgrade Moodwire"
        for index, value in enumerate(formats)
        if type(value) is int and value > RECORD_FORMAT
    }


def _no_text(keys: Iterable[str]) -> str:
    return f"no text under {listed(keys) or 'any key'}; name its key with --text-column"


def _shown(table: Table, index: int) -> str:
    try:
        return json.dumps(table.record(index), ensure_ascii=False, default=str)
    except RecursionError:
        return ""
