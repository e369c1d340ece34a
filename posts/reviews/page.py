"""One page: its reviews, and its link to the next page."""

import hashlib
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from bs4.element import PageElement
from msgspec import Struct
from w3lib.encoding import html_body_declared_encoding, html_to_unicode

from moodwire.posts.files.cells import language_code
from moodwire.posts.files.dates import Dates
from moodwire.posts.record import MAX_TEXT_CHARACTERS, Label
from moodwire.posts.reviews.markup import Item, as_list, first, items_of, plain_text

MAX_PAGE_BYTES = 10 * 2**20
TOO_LARGE = f"the page is larger than {MAX_PAGE_BYTES // 2**20} MB"

_DEPTH_OF_A_LABEL = 4
_NOWHERE = ("#", "javascript:")
_NUMBER = r"\d{1,4}(?:[.,]\d{1,20})?"
_RATING = re.compile(rf"({_NUMBER})\s?(?:(%)|(?:/|out of|of|van|von|sur|de)\s?({_NUMBER}))?")
_NEXT = re.compile(
    r"\W{0,3}(?:next|volgende|suivante?|page suivante|weiter|nächste|siguiente|sonraki)"
    r"(?: page| pagina| seite| página| sayfa| reviews)?\W{0,3}",
    re.IGNORECASE,
)


class Review(Struct, omit_defaults=True):
    id: str
    text: str
    stars: float
    source: str
    label: Label | None = None
    lang: str | None = None
    created_at: datetime | None = None


class Page:
    def __init__(self, name: str, content: bytes, content_type: str | None = None) -> None:
        # The library comments on input that looks like XML or like a file's name.
        with warnings.catch_warnings(action="ignore"):
            self._soup = BeautifulSoup(_text(content, content_type), "lxml")
        self.name = name
        self.reviews: list[Review] = []
        self.left_out: Counter[str] = Counter()
        items = list(items_of(self._soup, name))
        by_id = {str(item["@id"]): item for item in items if "@id" in item and len(item) > 1}
        for item in items:
            kinds = as_list(item.get("@type"))
            is_reference = item.keys() <= {"@id", "@type"}
            if not is_reference and any(map(_is_review, kinds)):
                self._add(item, by_id)

    @property
    def next_link(self) -> str | None:
        links = self._soup.select('link[rel~="next" i][href], a[rel~="next" i][href]')
        links += filter(_says_next, self._soup.select("a[href]"))
        targets = (str(link["href"]).strip() for link in links)
        return next((one for one in targets if one and not one.startswith(_NOWHERE)), None)

    @property
    def base_link(self) -> str:
        base = self._soup.select_one("base[href]")
        return str(base["href"]) if base else ""

    def _add(self, item: Item, by_id: Mapping[str, Item]) -> None:
        bodies = ("reviewBody", "description", "text", "headline", "name")
        text = next(filter(None, (plain_text(first(item, key)) for key in bodies)), "")
        rating = first(item, "reviewRating") or item
        stars = _stars(by_id.get(str(first(rating, "@id")), rating))
        if not text:
            self.left_out["without text"] += 1
        elif len(text) > MAX_TEXT_CHARACTERS:
            self.left_out[f"longer than {MAX_TEXT_CHARACTERS:,} characters"] += 1
        elif stars is None:
            self.left_out["without a rating that can be read"] += 1
        else:
            self.reviews.append(_review(item, text, stars))


def _text(content: bytes, content_type: str | None) -> str:
    if "charset" in (content_type or "").lower() or html_body_declared_encoding(content):
        return html_to_unicode(content_type, content)[1]
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _review(item: Item, text: str, stars: float) -> Review:
    dated = plain_text(first(item, "datePublished") or first(item, "dateCreated"))
    (created_at,) = Dates("auto").read([dated], lambda *_: None)
    lang = language_code(plain_text(first(item, "inLanguage"))[:35])
    author = first(item, "author")
    name = plain_text(first(author, "name") or author)
    # By content, so that a review on two pages, or in both kinds of markup, stands once.
    identity = hashlib.sha256(f"{name} {stars} {text}".encode()).hexdigest()[:16]
    return Review(identity, text, stars, "review", lang=lang, created_at=created_at)


def _is_review(kind: Any) -> bool:
    # ClaimReview rates a claim's truth, and is left out.
    name = re.split("[/:]", str(kind).rstrip("/"))[-1]
    return name in ("Review", "UserReview", "CriticReview", "EmployerReview")


def _stars(rating: Any) -> float | None:
    """The rating on a scale from 1 to 5."""
    given = first(rating, "ratingValue") if isinstance(rating, dict) else rating
    if not (found := _RATING.search(str(given))) or str(given).startswith("-"):
        return None
    value = _number(found[1], 0)
    best = _number(found[3] or first(rating, "bestRating"), 100 if found[2] else 5)
    worst = _number(first(rating, "worstRating"), 0 if found[2] else 1)
    # Many sites that allow half a star do not say so; but a 0 there means no rating at all.
    if value > best or worst >= best or value == 0 < worst:
        return None
    stars = value if best == 5 else 1 + 4 * (value - worst) / (best - worst)
    return round(max(stars, 1.0), 2)


def _number(value: Any, default: float) -> float:
    found = re.search(_NUMBER, str(value))
    return float(found[0].replace(",", ".")) if found else default


def _says_next(link: Tag) -> bool:
    labels = (_near_text(link, _DEPTH_OF_A_LABEL), link.get("aria-label"), link.get("title"))
    return any(_NEXT.fullmatch(" ".join(str(label).split())) for label in labels)


def _near_text(node: PageElement, depth: int) -> str:
    """Not `get_text`: links that were never closed would each yield the rest of the page."""
    if not isinstance(node, Tag):
        return node.get_text()
    return "".join(_near_text(child, depth - 1) for child in node.contents) if depth else ""
