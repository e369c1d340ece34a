"""Ids, language tags and yes-or-no values as tables hold them."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zlib import crc32

from moodwire.posts.files.spreadsheet import unguard
from moodwire.posts.record import MAX_FIELD_CHARACTERS
from moodwire.posts.wire.fields import language

BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null"})
SPREADSHEET_DIGITS = 15
ROUNDED = "was rounded by a spreadsheet; import the column as text to keep it"

_ZEROED = re.compile(r"\d{15}0{3,4}")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d{1,3}")
_MADE_UP = re.compile(r"f[0-9a-f]{12}-\d+-\d+")
# ="17" and '17 keep an id whole in a spreadsheet; 17.0 is an id that has been a float.
_WRAPPED = re.compile(r"""="(\d+)"|'(\d+)|(\d+)\.0+""")
_LANGUAGE_NAMES = {
    "en": "english eng engels englisch anglais inglés",
    "nl": "dutch nld dut nederlands flemish vlaams",
    "de": "german deu ger deutsch duits",
    "fr": "french fra fre français francais frans",
    "es": "spanish spa español espanol spaans",
    "tr": "turkish tur türkçe turks",
    "it": "italian ita italiano",
    "pt": "portuguese por português",
    "ar": "arabic ara",
}
_CODES = {name: code for code, names in _LANGUAGE_NAMES.items() for name in names.split()}


def identifier(value: Any) -> str | None:
    """None if blank. Raises `ValueError` for what cannot serve as an id."""
    text = "" if value is None else str(value).strip()
    if text.lower() in BLANKS:
        return None
    if _EXPONENT.fullmatch(text) or (isinstance(value, float) and abs(value) >= 1e15):
        raise ValueError(ROUNDED)
    if isinstance(value, dict | list) or len(text) > MAX_FIELD_CHARACTERS or not text.isprintable():
        raise ValueError(f"is not printable text of at most {MAX_FIELD_CHARACTERS:,} characters")
    wrapped = _WRAPPED.fullmatch(text)
    return wrapped[wrapped.lastindex or 0] if wrapped else unguard(text)


def made_up_id(fingerprint: str, number: int, text: str) -> str:
    return f"f{fingerprint}-{number}-{crc32(text.encode())}"


def is_made_up(id_: str) -> bool:
    """Whether the reader gave this id to a row that had none, or a rounded one."""
    return bool(_MADE_UP.fullmatch(id_))


def is_rounded(cell: str) -> bool:
    return bool(_EXPONENT.fullmatch(cell) or _ZEROED.fullmatch(cell))


def could_round_to(id_: str, cell: str) -> bool:
    """Whether a spreadsheet, which keeps 15 digits and may show fewer, could write the id so."""
    if not (id_.isascii() and id_.isdigit()):
        return False
    rounded = Decimal(cell.replace(",", "."))
    kept = min(SPREADSHEET_DIGITS, len(rounded.as_tuple().digits))
    return abs(rounded - Decimal(id_)) < Decimal(1).scaleb(rounded.adjusted() + 1 - kept)


def are_zeroed(values: list[Any]) -> bool:
    """Whether these are long ids of which a spreadsheet has kept only the first 15 digits."""
    return len(values) > 2 and all(_ZEROED.fullmatch(str(value)) for value in values)


def are_clean_identifiers(values: list[Any]) -> bool:
    """Whether `identifier` would leave them all as they are, checked in bulk."""
    try:
        joined = "".join(values)
    except TypeError:
        return False
    lengths = set(map(len, values))
    if min(lengths) == 0 or max(lengths) > MAX_FIELD_CHARACTERS:
        return False
    if joined.isascii() and joined.encode().isdigit():
        return True
    plain = joined.isprintable() and not any(mark in joined for mark in " '=+")
    short_blank = min(lengths) <= 4 and not BLANKS.isdisjoint(map(str.lower, values))
    return plain and not short_blank and ".0" not in joined


@lru_cache(maxsize=1024)
def language_code(value: str) -> str | None:
    """From a tag or a name, such as `nl-BE`, `Dutch` or `English (US)`."""
    name = unicodedata.normalize("NFKC", value).partition("(")[0].strip(" .").lower()
    return None if name in BLANKS or name == "unk" else _CODES.get(name) or language(name)


def short_text(value: str) -> str | None:
    text = unguard(value.strip())
    return text if 0 < len(text) <= MAX_FIELD_CHARACTERS and text.isprintable() else None


def is_yes(value: str) -> bool:
    return value.strip().lower() in ("true", "1", "1.0", "yes", "y", "waar", "ja", "wahr", "vrai")
