"""Text to tokens, the same way for training and serving.

No rule looks across a space, so cleaning each word alone gives the same tokens as cleaning the
whole post. The encoder's word cache depends on that.
"""

import html
import re
import unicodedata

from msgspec import Struct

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
_LINK = re.compile(r"[Hh](?i:ttps?)(?::\S*|\b)|www\.\w\S*")
_BARE_LINK = re.compile(r"(?<![\w.])[\w.]{1,30}\.(?:com|ly|co|me|be)/\S+")
_MENTION = re.compile(r"@(?<!\w@)\w+(?:@[\w-]+(?:\.[\w-]+)+|\.bsky\.social)?")
_HASHTAG = re.compile(r"#(\w+)")
_CAMEL_HUMP = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z0-9])|(?<=[A-Z0-9])(?=[A-Z][a-z])")
_EMOJI_BY_EMOTICON = {
    r":'-?\(+|t_t(?!\w)": "😢",
    r"[:=]['o^-]?[)\]]+|:-?3(?!\w)|\^[_.-]?\^|\(-?:(?![\w)])": "🙂",
    r";-?\)+": "😉",
    r"[:=;]-?d+(?!\w)|(?<!\w)xd+(?!\w)": "😃",
    r"[:=;]-?p+(?!\w)": "😛",
    r"[:=;]-?[(\[]+(?!\w)": "🙁",
    r"[:=]-?[/\\|s](?![\w/])": "😕",
    r":-?o(?!\w)": "😮",
    r":-?\*": "😘",
    r"-_+-|-\.-|>[_.]<": "😑",
    r"<3+(?!\d)": "❤",
    r"</3": "💔",
}
_EMOJI = list(_EMOJI_BY_EMOTICON.values())
# The look-ahead spares most characters a try at every emoticon.
_EMOTICON = re.compile(r"(?=[-:;=^(<>x]|t_)(?:(" + ")|(".join(_EMOJI_BY_EMOTICON) + "))")
_IRREGULAR_NEGATION = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_NEGATION = re.compile(
    r"\b(?:([a-z]{2,6})n't|(ca|wo|ai|do|does|did|is|are|was|were|has|have|had|[cw]ould|should)nt"
    r"|(can)not)\b"
)
_LONG_NUMBER = re.compile(r"\d\d\d+")
_STRETCH = re.compile(r"(\S)\1\1+")
# A French elision, a word, or any other sign. Line ends survive, to part the encoder's words.
_TOKEN = re.compile(r"(?:[cdjlmnst]|qu)'(?=\w)|[^\W_]+(?:'[^\W_]+)*|[^\s\x00-\x1f_]|\n")


def clean(text: str, settings: Cleaning) -> str:
    """The lower-case tokens of `text`, parted by spaces."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _APOSTROPHE.sub("'", text)))
    if settings.links:
        text = _BARE_LINK.sub(f" {LINK} ", _LINK.sub(f" {LINK} ", text))
    if settings.mentions:
        text = _MENTION.sub(f"{MENTION} ", text)
    if settings.hashtags:
        text = _HASHTAG.sub(lambda tag: " " + _CAMEL_HUMP.sub(" ", tag[1]), text)
    # Python lowers the Turkish İ to an i with a second dot.
    text = text.replace("İ", "i").lower()
    if settings.emoticons:
        text = _EMOTICON.sub(lambda face: f" {_EMOJI[(face.lastindex or 1) - 1]} ", text)
    if settings.contractions:
        text = _NEGATION.sub(_spell_out_negation, text)
    if settings.stretched_words:
        text = _STRETCH.sub(lambda run: run[1] * 2, _LONG_NUMBER.sub("00", text))
    return " ".join(_TOKEN.findall(text))


def _spell_out_negation(match: re.Match[str]) -> str:
    verb = match[1] or match[2] or match[3]
    return f"{_IRREGULAR_NEGATION.get(verb, verb)} not"
