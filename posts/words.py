"""What a word is when brands are matched. Queries and posts both go by these rules."""

import functools
import unicodedata
from enum import IntEnum


class Kind(IntEnum):
    """How a character takes part in words. Zero is left free for "not looked up yet"."""

    LETTER = 1
    SILENT = 2  # an accent or an invisible character: neither counts nor ends a word
    SIGN = 3  # a word by itself: an emoji, `&`, `+`, or a letter of a script without spaces
    PUNCTUATION = 4
    SPACE = 5


SIGILS = "@#$"
# Few characters expand to more, and those (`㎯`, `ﷺ`) are no part of a name.
MAX_FOLDED_LENGTH = 3

# Letters that Unicode does not decompose, as people type them on a plain keyboard.
_PLAIN = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH", "HANGUL", "THAI", "LAO", "KHMER")
_SKIN_TONES = range(0x1F3FB, 0x1F400)
# Marks of other scripts are vowels and the like: dropping them would merge different words.
_ACCENTS = (
    *(range(0x300, 0x370), range(0x591, 0x5C8), range(0x64B, 0x660), range(0x1AB0, 0x1B00)),
    *(range(0x1DC0, 0x1E00), range(0x20D0, 0x2100), range(0xFE00, 0xFE30)),
)


@functools.lru_cache(maxsize=4096)
def classify(character: str) -> tuple[Kind, str]:
    """A character's kind, and its spelling without case or accents."""
    category = unicodedata.category(character)
    if character.isspace() or character == "\N{ZERO WIDTH SPACE}":
        return Kind.SPACE, " "
    if category == "Cf" or ord(character) in _SKIN_TONES or _is_accent(character):
        return Kind.SILENT, ""
    if category == "So":
        return Kind.SIGN, character
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    plain = "".join(part for part in plain.translate(_PLAIN) if not _is_accent(part))
    plain = plain[:MAX_FOLDED_LENGTH]
    if plain in ("&", "+"):
        return Kind.SIGN, plain
    # U+02BC is a letter to Unicode and an apostrophe to everyone else.
    if (category[0] in "LM" or category == "Nd" or character == "_") and character != "ʼ":
        unspaced = unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
        return (Kind.SIGN if unspaced else Kind.LETTER), plain or character
    return Kind.PUNCTUATION, plain[:1] or character


def split_words(text: str) -> tuple[str, ...]:
    """The words of a term, without case or accents: `Ben & Jerry's` is ben, &, jerry, s."""
    spaced = {Kind.LETTER: "{}", Kind.SILENT: "", Kind.SIGN: " {} "}
    return tuple(
        "".join(spaced.get(kind, " ").format(plain) for kind, plain in map(classify, text)).split()
    )


def without_accents(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", "".join(c for c in parts if ord(c) not in _ACCENTS[0]))


def _is_accent(character: str) -> bool:
    is_mark = unicodedata.category(character) in ("Mn", "Me")
    return is_mark and any(ord(character) in block for block in _ACCENTS)
