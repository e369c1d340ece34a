"""Posts as the worker's model reads them, for all that measures or teaches it away from there."""

from collections.abc import Sequence

from moodwire.posts.brands import Brands

# Matching takes several bytes a character, and a post may be long.
_POSTS_AT_ONCE = 50


def hide_names(brands: Brands, texts: Sequence[str], reposts: Sequence[bool]) -> list[str]:
    if not brands:
        return list(texts)
    # Imported here, so that a process with nothing to hide never loads Numba.
    from moodwire.models.brand_sentiment import PLACEHOLDER

    hidden: list[str] = []
    for start in range(0, len(texts), _POSTS_AT_ONCE):
        some = slice(start, start + _POSTS_AT_ONCE)
        hidden += brands.matcher.find(texts[some], reposts[some], PLACEHOLDER).texts
    return hidden
