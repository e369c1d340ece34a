"""A brand's posts by category, and every figure that follows from them."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Category = Literal["negative", "neutral", "positive", "skipped", "repost", "copy"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
ORIGINALS = CATEGORIES[:4]

Z_95 = 1.96


class Counts(NamedTuple):
    """In the order of `CATEGORIES`. A post is in exactly one for each brand that it names."""

    negative: int = 0
    neutral: int = 0
    positive: int = 0
    skipped: int = 0
    reposts: int = 0
    copies: int = 0

    @property
    def volume(self) -> int:
        return sum(self)

    @property
    def judged(self) -> int:
        return self.negative + self.neutral + self.positive

    @property
    def originals(self) -> int:
        return self.judged + self.skipped

    @property
    def negative_share(self) -> float | None:
        return self.negative / self.judged if self.judged else None

    @property
    def net_sentiment(self) -> float | None:
        return (self.positive - self.negative) / self.judged if self.judged else None

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """Bonett and Price's 95% interval, which stays wide when a few posts all agree."""
        if not self.judged:
            return None, None
        posts = self.judged + 2
        positive, negative = (self.positive + 1) / posts, (self.negative + 1) / posts
        centre = positive - negative
        reach = Z_95 * math.sqrt((positive + negative - centre**2) / posts)
        return max(-1.0, centre - reach), min(1.0, centre + reach)

    def share_of_voice(self, all_brands: "Counts") -> float | None:
        return self.originals / all_brands.originals if all_brands.originals else None


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))
