"""Dates as files spell them. A time without a zone is UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from moodwire.posts.files.cells import BLANKS
from moodwire.posts.files.settings import DateOrder
from moodwire.posts.wire.fields import iso_time

_NUMERIC = re.compile(r"\s*(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?!\d)[\s,T]*(.*)")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d+)?")
_COMPACT = re.compile(r"20\d{6}(?:\d{4}|\d{6})?")
_YEAR = re.compile(r"\d{4}|\d\d?[- ][a-zA-Z]{3}[- ]\d\d")
_WORD = re.compile(r"[^\W\d]+")
_MONTH_NAMES = {
    "Jan": "januari januar janvier enero",
    "Feb": "februari februar février febrero",
    "Mar": "maart mrt märz mars marzo",
    "Apr": "avril abril",
    "May": "mei mai mayo",
    "Jun": "juni juin junio",
    "Jul": "juli juillet julio",
    "Aug": "augustus août agosto",
    "Sep": "septembre septiembre",
    "Oct": "oktober okt octobre octubre",
    "Nov": "novembre noviembre",
    "Dec": "dezember décembre diciembre",
    "": "de om um à",
}
_MONTHS = {name: month for month, names in _MONTH_NAMES.items() for name in names.split()}
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_ZONE_HOURS = {"CET": 1, "CEST": 2, "BST": 1, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "UTC": 0, "GMT": 0, "Z": 0}


class Dates:
    """Reads a column of dates, and learns from it whether the day or the month comes first."""

    def __init__(self, order: DateOrder) -> None:
        self._order = order

    def read(
        self, values: list[Any], complain: Callable[[int, str], None]
    ) -> list[datetime | None]:
        """An unreadable date is None, and `complain` gets its index and the reason."""
        try:
            times = msgspec.convert(values, list[datetime | None])
            if set(map(attrgetter("tzinfo"), filter(None, times))) <= {UTC}:
                return times
        except (msgspec.ValidationError, UnicodeError):
            pass
        if self._order == "auto":
            self._order = next(filter(None, map(_evident_order, values)), "auto")
        times = []
        for index, value in enumerate(values):
            try:
                times.append(self._one(value))
            except _AmbiguousError:
                times.append(None)
                complain(index, "could start with the day or the month; set --date-order")
            except (ArithmeticError, OSError, ValueError):
                times.append(None)
                complain(index, "is not a date that can be read; write it as 2027-01-31T09:00Z")
        return times

    def _one(self, value: Any) -> datetime | None:
        text = value.isoformat() if isinstance(value, date) else str(value).strip()
        if len(text) > 80:
            raise ValueError(text)
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        if text.lower() in BLANKS:
            return None
        return (None if text.isdecimal() else iso_time(text)) or _spelled(text, self._order)


class _AmbiguousError(ValueError):
    pass


def _evident_order(value: Any) -> DateOrder | None:
    found = _NUMERIC.match(value) if isinstance(value, str) else None
    if not found:
        return None
    # Nobody who writes the month first uses dots.
    if int(found[1]) > 12 or (found[2] == "." and int(found[3]) <= 12):
        return "dmy"
    return "mdy" if int(found[3]) > 12 else None


def _from_number(number: float) -> datetime:
    """An Excel day number, or Unix time in anything from seconds to nanoseconds."""
    if 20_000 < number < 80_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


@lru_cache(maxsize=4096)
def _spelled(text: str, order: DateOrder) -> datetime:
    if found := _NUMERIC.match(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if order == "auto" and first != second:
            raise _AmbiguousError(text)
        day, month = (first, second) if order == "dmy" else (second, first)
        year += 2000 if year < 100 else 0
        if clock := _CLOCK.fullmatch(found[5] or "0:00"):
            hour, minute, seconds = map(int, clock.groups("0"))
            return datetime(year, month, day, hour, minute, seconds, tzinfo=UTC)
        text = f"{date(year, month, day)} {found[5]}"
    elif not _YEAR.search(text):
        raise ValueError(text)
    from dateutil import parser

    text = _WORD.sub(lambda word: _MONTHS.get(word[0].lower(), word[0]), text)
    time = parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), tzinfos=_zone)
    # dateutil fills in a missing day from its default, which a second default shows up.
    if time.day == 1 and parser.parse(text, default=time.replace(day=2), tzinfos=_zone) != time:
        raise ValueError(text)
    return time.astimezone(UTC)


def _zone(name: str | None, offset: int | None) -> int:
    if offset is None and name and name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name or "UTC"] * 3600 if offset is None else offset
