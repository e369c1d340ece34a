"""Labels as people write them: words, stars, or numbers on one of the usual scales."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.columns import listed
from moodwire.posts.record import Label

_SPELLINGS: dict[Label, str] = {
    "negative": "negative neg negatief negativ négatif negatif negativo olumsuz bad 👎",
    "neutral": "neutral neu neut neutraal neutre neutro nötr notr objective obj "
    "objective-or-neutral neutral-or-objective",
    "positive": "positive pos positief positiv positif positivo pozitif olumlu good 👍",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_TRIMMINGS = re.compile(r"^(?:__label__|very |extremely |somewhat |slightly )| emotion$")
_STARS = re.compile(
    r"([1-5](?:[.,]\d)?) ?(?:(?:/|out of|of) ?5(?: stars)?|stars?|ster(?:ren)?|[★⭐*])"
)
_NUMBER = re.compile(r"[-+]?\d{1,9}(?:[.,]\d+)?")
_SCALES: list[dict[str, Label]] = [
    {"0": "negative", "1": "positive"},
    {"-1": "negative", "0": "neutral", "1": "positive"},
    {"-2": "negative", "-1": "negative", "0": "neutral", "1": "positive", "2": "positive"},
    {"0": "negative", "2": "neutral", "4": "positive"},
    {"1": "negative", "2": "negative", "3": "neutral", "4": "positive", "5": "positive"},
]


def parse_label(value: object, stars: bool = False) -> Label | None:
    """The label that a word or a rating stands for. A bare number counts only as `stars`."""
    return None if value is None else _parse(spelling(value), stars)


def spelling(value: object) -> str:
    """A label without its case, quotes and spacing; numbers in one form."""
    text = unicodedata.normalize("NFKC", str(value)[:100]).lower().replace("−", "-")
    text = text.strip(" \t\n\"'").rstrip(".!")
    return f"{float(text.replace(',', '.')):g}" if _NUMBER.fullmatch(text) else text


def is_past_five(value: object) -> bool:
    text = spelling(value)
    return bool(_NUMBER.fullmatch(text)) and float(text) > 5


def parse_label_map(text: str | None) -> dict[str, Label]:
    meanings = {}
    for pair in text.split(",") if text else []:
        value, equals, name = pair.rpartition("=")
        label = parse_label(name)
        if not equals or label is None:
            raise MoodwireError(
                f"cannot read {pair!r} in --label-map; write it as 0=negative,1=neutral,2=positive"
            )
        meanings[spelling(value)] = label
    return meanings


def number_scale(values: Iterable[object]) -> dict[str, Label]:
    """What the numbers among a whole file's labels mean, if just one usual scale fits them."""
    numbers = {text for text in map(spelling, values) if _NUMBER.fullmatch(text)}
    if not numbers:
        return {}
    for scale in _SCALES:
        # Without both of its ends, the numbers could as well be part of another scale.
        if {min(scale, key=int), max(scale, key=int)} <= numbers <= scale.keys():
            return scale
    raise MoodwireError(
        f"the labels {listed(sorted(numbers, key=float))} could mean several things; "
        "say what, as in --label-map 0=negative,1=neutral,2=positive"
    )


@lru_cache(maxsize=1024)
def _parse(text: str, stars: bool) -> Label | None:
    if rating := _STARS.fullmatch(text):
        count = float(rating[1].replace(",", "."))
    elif stars and _NUMBER.fullmatch(text):
        count = float(text)
    elif not text.strip("★☆⭐\ufe0f"):
        count = text.count("★") + text.count("⭐")
    else:
        return _WORDS.get(_TRIMMINGS.sub("", text))
    if not 1 <= count <= 5:
        return None
    return "negative" if count <= 2.5 else "positive" if count >= 3.5 else "neutral"
