"""A post's words, and the digests that stand for them in the search index.

The index holds digests because SQLite leaves a deleted row's terms in it until the next merge.
Stored indexes depend on these functions: a change to them is a change of the store's format.
"""

import re
import unicodedata
from hashlib import blake2b

_LINK = re.compile(r"https?://\S*", re.IGNORECASE)
_WORD = re.compile(r"@?\w+|[\u2600-\u27bf\U0001f300-\U0001faff]")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_MENTION = re.compile(r"@\w+")
# Many people write the same short post without having copied it.
_FEWEST_COPIED_WORDS = 5
_LONGEST_CACHED = 40
_MOST_CACHED = 200_000


def words(text: str) -> list[str]:
    """In lower case, without links. A mention keeps its `@`."""
    return _WORD.findall(_LINK.sub(" ", text).lower())


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=6).hexdigest()


class _Digests(dict[str, str]):
    def __missing__(self, piece: str) -> str:
        plain = piece
        if not piece.isascii():
            plain = _ACCENT.sub("", unicodedata.normalize("NFKD", piece).casefold())
        found = " ".join(
            [f"@{digest(word[1:])}" if word[0] == "@" else digest(word) for word in words(plain)]
        )
        if len(self) >= _MOST_CACHED:
            self.clear()
        if len(piece) <= _LONGEST_CACHED:
            self[piece] = found
        return found


_digests_of_piece = _Digests().__getitem__


def digests(text: str) -> str:
    """One digest a word, blind to case and accents. To the index, a mention's `@` is a space."""
    return " ".join(map(_digests_of_piece, text.split()))


def wording(text_digests: str, brands: list[str]) -> str | None:
    """What copies of a post have in common, or None if the post is too short to tell."""
    own = _MENTION.sub("", text_digests).split()
    return digest(" ".join(own + sorted(brands))) if len(own) >= _FEWEST_COPIED_WORDS else None
