"""Turns saved pages and addresses into one labelled corpus of reviews."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import msgspec

from moodwire.posts.atomic import write_in_one_step
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.labels import parse_label_map
from moodwire.posts.record import LABELS, Label
from moodwire.posts.reviews.page import MAX_PAGE_BYTES, TOO_LARGE, Page, Review
from moodwire.posts.reviews.settings import ReviewSettings
from moodwire.posts.reviews.site import Crawler

log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_PAGE_ENDINGS = (".html", ".htm", ".xhtml")


def holds_reviews(source: str) -> bool:
    """Is it an address, a folder or a web page, and so no list of ids?"""
    path = Path(source)
    if _ADDRESS.match(source) or path.is_dir() or path.suffix.lower() in _PAGE_ENDINGS:
        return True
    if not path.exists():
        raise MoodwireError(f"{source} is neither a file nor an address that starts with https://")
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


class ReviewImport:
    """Adds to `out`. A review that is there already is replaced, with its new label."""

    def __init__(self, settings: ReviewSettings, out: Path) -> None:
        self._labels = _labels_by_stars(settings.star_labels)
        self._crawler = Crawler(settings)
        self._out = out
        self._lines = _earlier_lines(out)
        self._found: dict[str, Review] = {}
        self._left_out: Counter[str] = Counter()
        self.problems: list[str] = []

    async def run(self, sources: Sequence[str]) -> None:
        """A source that fails is noted in `problems`, and costs no other source its reviews."""
        for source in (one for given in sources for one in _unfolded(given)):
            try:
                async for page in self._pages(source):
                    log.info("%s: %d reviews", page.name, len({one.id for one in page.reviews}))
                    self._left_out += page.left_out
                    self._found |= {review.id: review for review in page.reviews}
            except (MoodwireError, OSError) as error:
                self.problems.append(str(error))
        if not self._found and not self.problems:
            self.problems.append(
                f"no page has a schema.org Review with text and a rating{self._losses()}; "
                "if scripts load the reviews, save the page from a browser"
            )

    def save(self) -> str | None:
        """Write what was found, if anything, and say what that was."""
        labels = Counter[str]()
        for review in self._found.values():
            # Half stars go to the even side, as in files: 2.5 is 2, and 3.5 is 4.
            review.label = self._labels.get(str(round(review.stars)))
            if review.label:
                labels[review.label] += 1
                self._lines[review.id] = msgspec.json.encode(review)
            else:
                self._left_out["with stars that --star-labels does not name"] += 1
                self._lines.pop(review.id, None)
        if not self._found:
            return None
        write_in_one_step(self._out, b"".join(line + b"\n" for line in self._lines.values()))
        counts = ", ".join(f"{labels[label]:,} {label}" for label in LABELS)
        mapping = ",".join(f"{stars}={label}" for stars, label in sorted(self._labels.items()))
        return (
            f"{labels.total():,} reviews: {counts}, by stars {mapping}{self._losses()}. "
            f"{self._out} now holds {len(self._lines):,}."
        )

    def _losses(self) -> str:
        return "".join(f"; left out {n:,} {reason}" for reason, n in self._left_out.items())

    async def _pages(self, source: str) -> AsyncIterator[Page]:
        if _ADDRESS.match(source):
            async for page in self._crawler.pages(source):
                yield page
        else:
            yield await asyncio.to_thread(_saved_page, Path(source))


def _unfolded(source: str) -> list[str]:
    if _ADDRESS.match(source) or not Path(source).is_dir():
        return [source]
    files = (path for path in Path(source).rglob("*") if path.suffix.lower() in _PAGE_ENDINGS)
    return sorted(map(str, files))


def _saved_page(path: Path) -> Page:
    with path.open("rb") as file:
        content = file.read(MAX_PAGE_BYTES + 1)
    if len(content) > MAX_PAGE_BYTES:
        raise MoodwireError(f"{path}: {TOO_LARGE}")
    return Page(str(path), content)


def _labels_by_stars(text: str) -> dict[str, Label]:
    try:
        labels = parse_label_map(text)
    except MoodwireError:
        labels = {}
    if not labels or not labels.keys() <= set("12345"):
        example = ReviewSettings().star_labels
        raise MoodwireError(f"cannot read --star-labels {text!r}; write it as {example}")
    return labels


def _earlier_lines(out: Path) -> dict[str, bytes]:
    lines = out.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() if out.exists() else []
    try:
        return {msgspec.json.decode(line, type=Review).id: line for line in lines if line.strip()}
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise MoodwireError(
            f"{out} is not from an import of reviews; choose another --out"
        ) from None
