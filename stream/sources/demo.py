"""Made-up posts about made-up brands: a day of history, then live, with one incident."""

import math
import random
import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files

from moodwire.posts.record import Post
from moodwire.stream.sources.base import Clock
from moodwire.stream.sources.outlet import Outlet

# Each brand's posts an hour, and the shares of them that are negative and positive.
_BRANDS = {
    "Zorbix": (900, 0.18, 0.47),
    "Quellon": (700, 0.32, 0.30),
    "Plimvo": (500, 0.12, 0.55),
    "Nuvrano": (300, 0.24, 0.33),
}
DEMO_BRANDS = {name: name.lower() for name in _BRANDS}
_LANGUAGES = {"en": 73, "nl": 25, "pl": 1, "ja": 1}
_AUTHORS = 20_000
_REPOST_SHARE = 0.04
_SWITCH_SHARE = 0.03
_HISTORY_MINUTES = 24 * 60
_BUSIEST_HOUR = 15

_INCIDENT_BRAND = "Zorbix"
# It is under way at the start, so that a whole minute of it is there to alert on.
_INCIDENT_LEAD_SECONDS = 90
_INCIDENT_POSTS_A_MINUTE = (120, 120, 120, 110, 90, 70, 50, 30, 20, 10)

_SLOT = re.compile(r"\{(\w+)\}")


class DemoSource:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        phrases = files(__package__).joinpath("demo_phrases.toml").read_text(encoding="utf-8")
        self._phrases: dict[str, dict[str, list[str]]] = tomllib.loads(phrases)

    async def run(self, outlet: Outlet) -> None:
        outlet.connected()
        start = self._clock.now()
        minute = int(start // 60) - _HISTORY_MINUTES
        while True:
            timed = [*self._everyday(minute), *self._incident(minute, start)]
            due: list[Post] = []
            for time, post in sorted(timed, key=lambda pair: pair[0]):
                if time > self._clock.now():
                    await outlet.put(due)
                    await self._clock.sleep(time - self._clock.now())
                    due = []
                due.append(post)
            await outlet.put(due)
            await self._clock.sleep(0)
            minute += 1

    def _everyday(self, minute: int) -> Iterator[tuple[float, Post]]:
        """A minute always has the same posts, so a restart adds no second history."""
        dice = random.Random(minute)
        local = datetime.fromtimestamp(minute * 60, UTC).astimezone()
        rhythm = 1 + 0.55 * math.cos(
            (local.hour + local.minute / 60 - _BUSIEST_HOUR) * math.pi / 12
        )
        for brand, (hourly, negative, positive) in _BRANDS.items():
            kinds = {"negative": negative, "positive": positive - _SWITCH_SHARE}
            kinds |= {"switch": _SWITCH_SHARE, "neutral": 1 - negative - positive}
            second, number = 0.0, 0
            while (second := second + dice.expovariate(hourly * rhythm / 3_600)) < 60:
                (kind,) = dice.choices(list(kinds), list(kinds.values()))
                time, number = minute * 60 + second, number + 1
                yield time, self._post(dice, f"{brand}-{minute}-{number}", time, brand, kind)

    def _incident(self, minute: int, start: float) -> Iterator[tuple[float, Post]]:
        began = start - _INCIDENT_LEAD_SECONDS
        age = minute - int(began // 60)
        if 0 <= age < len(_INCIDENT_POSTS_A_MINUTE):
            dice = random.Random(f"incident {minute}")
            for number in range(_INCIDENT_POSTS_A_MINUTE[age]):
                time, name = (minute + dice.random()) * 60, f"incident-{minute}-{number}"
                post = self._post(dice, name, time, _INCIDENT_BRAND, "incident")
                if time >= began:
                    yield time, post

    def _post(self, dice: random.Random, name: str, time: float, brand: str, kind: str) -> Post:
        (language,) = dice.choices(list(_LANGUAGES), list(_LANGUAGES.values()))
        phrases = self._phrases[language]

        def fill(slot: re.Match[str]) -> str:
            match slot[1]:
                case "brand":
                    return brand
                case "rival":
                    return dice.choice([other for other in _BRANDS if other != brand])
                case "small":
                    return str(dice.randint(2, 9))
                case "number":
                    return str(dice.randint(10_000, 99_999))
            return _SLOT.sub(fill, dice.choice(phrases[slot[1]]))

        text = _SLOT.sub(fill, dice.choice(phrases.get(kind) or phrases["neutral"]))
        text = text[0].upper() + text[1:]
        repost = dice.random() < _REPOST_SHARE
        return Post(
            id=f"demo-{name.lower()}",
            text=text,
            created_at=datetime.fromtimestamp(int(time), UTC),
            source="demo",
            lang=language,
            author_id=str(dice.randrange(_AUTHORS)),
            repost=repost,
        )
