"""A post's words, and the checksums that stand for them in the search index.

The index holds no words because SQLite leaves a deleted row's terms in it until its next merge.
Stored indexes depend on these functions: a change to them is a change of the store's format.
"""

import re
import struct
import unicodedata
from hashlib import blake2b
from zlib import crc32

_LINK = re.compile(r"https?://\S*")
_MENTION = re.compile(rb"@\S*")
# Accents, and what only says how an emoji is drawn.
_DROPPED = re.compile(r"[\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff]")
# Many people write the same short post without having copied it.
_FEWEST_COPIED_WORDS = 5


class _Folding(dict[int, str]):
    """For `str.translate`: no case, no accents, and a space wherever a word ends."""

    def __missing__(self, code: int) -> str:
        if unicodedata.category(chr(code)) == "So" and not _DROPPED.match(chr(code)):
            folded = f" {chr(code)} "
        else:
            plain = _DROPPED.sub("", unicodedata.normalize("NFKD", chr(code)).casefold())
            folded = "".join(
                part if part in "@_" or unicodedata.category(part)[0] in "LMN" else " "
                for part in plain
            )
        self[code] = folded
        return folded


_FOLDING = _Folding()
# Most of most posts is ASCII, which a table of bytes folds faster.
_ASCII_FOLDING = bytes(range(128)).decode().translate(_FOLDING).encode() + bytes(range(128, 256))
_OTHER = re.compile(r"[^\x00-\x7f]+")


def without_links(text: str) -> str:
    return _LINK.sub(" ", text)


def fold(text: str) -> bytes:
    """Words and emoji with white space between them. A mention keeps its `@`."""
    text = without_links(text)
    if not text.isascii():
        text = _OTHER.sub(lambda run: run[0].translate(_FOLDING), text)
    return text.encode().translate(_ASCII_FOLDING)


def words(folded: bytes) -> list[bytes]:
    return folded.replace(b"@", b" ").split()


def checksums(folded: bytes) -> str:
    """A term for each word. Two words may share one, so whoever searches checks the text."""
    found = words(folded)
    return struct.pack(f">{len(found)}I", *map(crc32, found)).hex(" ", 4)


def wording(folded: bytes, brands: list[str]) -> bytes | None:
    """Five bytes that copies of a post share, or None if the post is too short to tell."""
    own = _MENTION.sub(b"", folded).split()
    if len(own) < _FEWEST_COPIED_WORDS:
        return None
    return blake2b(b" ".join(own) + "\n".join(sorted(brands)).encode(), digest_size=5).digest()
