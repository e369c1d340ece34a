"""Finds schema.org items in a page, written as JSON-LD or as microdata."""

import html
import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag

log = logging.getLogger(__name__)

# An item in JSON-LD's shape, which microdata is given too.
Item = dict[str, Any]

_PARTING_TAGS = frozenset(["br", "p", "div", "li", "tr", "td", "h1", "h2", "h3", "h4", "h5", "h6"])
_VALUE_ATTRIBUTES = ("content", "datetime", "value")
_MARKUP = re.compile(r"</?(?:p|br|b|i|em|strong|div|span|ul|li|a)\b[^<>]{0,300}>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")
_WRAPPING = re.compile(r"(?://|/\*)?\s?(?:<!\[CDATA\[|\]\]>)\s?(?:\*/)?")


def items_of(page: BeautifulSoup, name: str) -> Iterator[Item]:
    """Every item of the page, those within others included."""
    waiting: list[Any] = [_microdata(page), *reversed([*_json_ld(page, name)])]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            # Within these two, a review need not name its type.
            for review in (*as_list(value.get("review")), *as_list(value.get("reviews"))):
                if isinstance(review, dict) and not review.get("@type"):
                    review["@type"] = "Review"
            waiting += reversed(value.values())
        elif isinstance(value, list):
            waiting += reversed(value)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def first(item: Any, key: str) -> Any:
    values = as_list(item.get(key)) if isinstance(item, dict) else []
    value = values[0] if values else None
    return value.get("@value", value) if isinstance(value, dict) else value


def plain_text(value: Any) -> str:
    """Sites often leave a review's HTML in its JSON."""
    if not isinstance(value, str):
        return ""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub(" ", value))
    # A site that cuts a text short can leave half of an emoji.
    return " ".join(text.encode(errors="ignore").decode().split())


def _json_ld(page: BeautifulSoup, name: str) -> Iterator[Any]:
    for script in page.select('script[type^="application/ld+json" i]'):
        try:
            # Not strict, since reviews are often pasted in with their line breaks.
            yield json.loads(_WRAPPING.sub("", script.get_text()).strip().rstrip(";"), strict=False)
        except (ValueError, RecursionError) as error:
            log.warning("%s: a block of JSON-LD is left out: %s", name, error)


def _microdata(page: BeautifulSoup) -> list[Item]:
    """One walk, in which each piece of text goes to the nearest property around it."""
    # Properties that stand in no item go to this one.
    outermost: Item = {}
    roots = [outermost]
    texts: list[tuple[list[Any], int]] = []
    waiting: list[tuple[Any, Item, list[str] | None]] = [(page, outermost, None)]
    while waiting:
        node, item, text = waiting.pop()
        if not isinstance(node, Tag):
            if text is not None:
                # A comment or a script has no text.
                text.append(node if type(node) is str else node.get_text())
            continue
        if text is not None and node.name in _PARTING_TAGS:
            text.append(" ")
            waiting.append((" ", item, text))
        names = str(node.get("itemprop", "")).split()[:1]
        values: list[Any] = item.setdefault(names[0], []) if names else roots
        stated = [str(node[key]) for key in _VALUE_ATTRIBUTES if node.has_attr(key)]
        if node.has_attr("itemscope") or node.has_attr("itemtype"):
            item, text = {"@type": str(node.get("itemtype", "")).split()}, None
            values.append(item)
        elif names and stated:
            values.append(stated[0])
        elif names:
            text = []
            texts.append((values, len(values)))
            values.append(text)
        waiting += [(child, item, text) for child in reversed(node.contents)]
    for values, place in texts:
        values[place] = "".join(values[place])
    return roots
