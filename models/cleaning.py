"""Text to tokens, the same way for training and serving.

No rule looks across a space, so cleaning each word alone gives the same tokens as cleaning the
whole post. The encoder's word cache depends on that, and `shortcuts` on which words no rule
touches.
"""

import html
import re
import unicodedata

import numpy as np
from msgspec import Struct

from moodwire.posts.texts import LINE_END, SPACE, from_codes, to_codes

LINK = "↗"
MENTION = "@"


class Cleaning(Struct, frozen=True, forbid_unknown_fields=True):
    """Which steps run. A model's manifest stores these, so it is served as it was trained."""

    links: bool = True
    mentions: bool = True
    hashtags: bool = True
    emoticons: bool = True
    contractions: bool = True
    stretched_words: bool = True


# Not every entity: `html.unescape` alone would read "this&nothing" as "this¬hing".
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#39);")
_APOSTROPHE = re.compile("[’‘´`ʼ]")
# Joiners, direction marks, emoji styles and skin tones; and ™, which NFKC would glue on as "TM".
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060-\u2069\ufe0e\ufe0f\ufeff™\U0001f3fb-\U0001f3ff]")
# Normalising takes quadratic time over a run of combining marks, so long runs are broken up.
_LONGEST_RUN = 200
_LONG_RUN = re.compile(r"[^\x00-\x7f][^\x00-\x7f]{24,}")
# Each pattern starts with a literal or a set, which lets `re` skip ahead many times faster.
_LINK = re.compile(
    r"https?(?::\S*|\b)|Https?:\S*|HTTPS?:\S*|www\.(?<!\wwww\.)\w\S*|pic\.twitter\.com/\S*"
)
_PATH_OF_BARE_LINK = re.compile(r"\.(?:com|org|net|ly|co|me|be|nl)/\S+")
_MENTION = re.compile(r"@(?<!\w@)\w+(?:@[\w-]+(?:\.[\w-]+)+|\.bsky\.social)?")
_HASHTAG = re.compile(r"#(\w+)")
_CAMEL_HUMP = re.compile(r"([A-Z0-9])(?:(?<=[a-zà-ÿ]{2}.)|(?<=[A-Z0-9][A-Z])(?=[a-z]))")
_EMOJI_BY_EMOTICON = {
    r":'-?\(+": "😢",
    r"[:=]['o^-]?[)\]]+|(?<!\d):-?3(?!\w)|\^[_.-]?\^|\(-?:(?![\w)])": "🙂",
    r";-?\)+": "😉",
    r"[:=;]-?d+(?!\w)|(?<!\w)xd+(?!\w)": "😃",
    r"[:=;]-?p+(?!\w)": "😛",
    r"[:=;]-?[(\[]++(?!\w)": "🙁",
    r"[:=]-?[/\\|s](?![\w/])": "😕",
    r":-?o(?!\w)": "😮",
    r":-?\*": "😘",
    r"-_+-|-\.-|>[_.]<": "😑",
    r"<3+(?!\d)": "❤",
    r"</3": "💔",
}
_EMOJI = list(_EMOJI_BY_EMOTICON.values())
# Takes a character that can start an emoticon, and steps back to try them all from there.
_EMOTICON = re.compile("[-:;=^(<>x](?<=(?=(" + ")|(".join(_EMOJI_BY_EMOTICON) + ")).)")
_IRREGULAR_NEGATIONS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "ain't": "is not",
}
_NEGATION = re.compile(
    r"n(?:'t\b|t\b(?:(?<=\b(?:do|is)nt)|(?<=\b(?:did|are|was|has|had)nt)"
    r"|(?<=\b(?:does|were|have)nt)|(?<=ouldnt)))"
)
_LONG_NUMBER = re.compile(r"[0-9][0-9][0-9]+")
_GAP = re.compile("[_\x00-\x09\x0b-\x1f\x85\u1680\u2028\u2029]")
_SIGN = re.compile(r"([^a-z\n '\w])")
_QUOTE = re.compile(r"'(?:(?<!\w')|(?!\w))")
_FRENCH_ELISION = re.compile(r"'(?:(?<=\b[cdjlmnst]')|(?<=\bqu'))")


def clean(text: str, settings: Cleaning) -> str:
    """The lower-case tokens of `text`, parted by spaces. Line ends stay, and no more are made."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = _INVISIBLE.sub("", _APOSTROPHE.sub("'", text))
    text = unicodedata.normalize("NFKC", _LONG_RUN.sub(_break_up, text))
    if settings.links:
        text = _PATH_OF_BARE_LINK.sub(f" {LINK} ", _LINK.sub(f" {LINK} ", text))
    if settings.mentions:
        text = _MENTION.sub(f"{MENTION} ", text)
    if settings.hashtags:
        text = _split_hashtags(text)
    # Python lowers the Turkish İ to an i with a second dot.
    text = text.replace("İ", "i").lower()
    if settings.emoticons:
        text = _emoticons_to_emoji(text)
    if settings.contractions:
        for short, spelled_out in _IRREGULAR_NEGATIONS.items():
            text = text.replace(short, spelled_out)
        text = _NEGATION.sub(" not", text)
    if settings.stretched_words:
        text = _shorten_runs(_LONG_NUMBER.sub("00", text))
    text = " ".join(_SIGN.split(_GAP.sub(" ", text)))
    return _FRENCH_ELISION.sub("' ", _QUOTE.sub(" ' ", text))


def _break_up(run: re.Match[str]) -> str:
    text = run[0]
    return " ".join(text[at : at + _LONGEST_RUN] for at in range(0, len(text), _LONGEST_RUN))


def _shorten_runs(text: str) -> str:
    """`sooo` becomes `soo`. A pattern would take ten times as long."""
    codes = to_codes(text)
    repeats = (codes[1:] == codes[:-1]) & (codes[1:] != SPACE) & (codes[1:] != LINE_END)
    return from_codes(np.delete(codes, 2 + np.flatnonzero(repeats[1:] & repeats[:-1])))


def _split_hashtags(text: str) -> str:
    """`#NotHappy` becomes `Not Happy`, for all the hashtags in one pass."""
    parts = _HASHTAG.split(text)
    if len(parts) > 1:
        tags = _CAMEL_HUMP.sub(lambda hump: f" {hump[1]}", "#".join(parts[1::2]))
        parts[1::2] = tags.split("#")
    return " ".join(parts)


def _emoticons_to_emoji(text: str) -> str:
    parts, done = [], 0
    for face in _EMOTICON.finditer(text):
        if face.start() >= done and (kind := face.lastindex):
            parts += [text[done : face.start()], _EMOJI[kind - 1]]
            done = face.end(kind)
    return " ".join([*parts, text[done:]])
