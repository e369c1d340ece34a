"""False alerts and detection delay of the monitor's detector, on simulated weeks.

Run from the checkout: .venv/bin/python -m benchmarks.alerts

Posts arrive at random, in a daily rhythm of both volume and mood. The detector learns from the two
weeks before, as it does in the monitor, and looks every five seconds.
"""

import argparse

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from moodwire.stream.monitor import detector
from moodwire.stream.monitor.alerts import QUIET_SECONDS
from moodwire.stream.monitor.database import DAY, HOUR, MINUTE, QUARTER
from moodwire.stream.monitor.detector import HISTORY_DAYS, RECENT_MINUTES, Array, Baseline

TICK = 5
TICKS_A_MINUTE = MINUTE // TICK
WEEK = 7 * DAY
USUAL_SHARE = 0.2
DEADLINE = 5 * MINUTE
INCIDENTS_A_WEEK = 100


class Brand:
    """Counts for every tick. The busiest hour has four times the posts of the quietest."""

    def __init__(self, posts_an_hour: float, weeks: int, random: np.random.Generator) -> None:
        self.random = random
        self.first = HISTORY_DAYS * DAY + 2 * QUARTER
        self.last = self.first + weeks * WEEK
        phase = 2 * np.pi * np.arange(0, self.last + QUARTER, TICK) / DAY
        self.pace = posts_an_hour * TICK / HOUR * (1 + 0.6 * np.sin(phase))
        self.ticks = self.draw(self.pace, USUAL_SHARE + 0.02 * np.sin(phase + 1))
        self.quarters = self.ticks.reshape(-1, QUARTER // TICK, 3).sum(axis=1)
        self._baselines: dict[int, Baseline | None] = {}

    def draw(self, pace: Array, share: Array | float) -> Array:
        posts = self.random.poisson(pace)
        return np.column_stack([self.random.binomial(posts, share), posts, posts]).astype(float)

    def alarms(self, start: int, ticks: Array) -> np.ndarray:
        """Whether each tick trips the detector. `ticks` begins RECENT_MINUTES before `start`."""
        so_far = ticks.reshape(-1, TICKS_A_MINUTE, 3).cumsum(axis=1)
        whole = sliding_window_view(so_far[:, -1], RECENT_MINUTES, axis=0).swapaxes(1, 2)[1:]
        recent = np.repeat(whole[:, None], TICKS_A_MINUTE, axis=1)
        recent[:, :, -1] = so_far[RECENT_MINUTES:]
        quarter_of = (start + MINUTE * np.arange(len(recent))) // QUARTER
        tripped = np.zeros(recent.shape[:2], bool)
        for quarter in np.unique(quarter_of):
            if usual := self.baseline(quarter):
                part = recent[quarter_of == quarter]
                share = detector.weigh_share(part, usual).strength
                volume = detector.weigh_volume(part, usual).strength
                tripped[quarter_of == quarter] = np.maximum(share, volume) >= 1
        return tripped.ravel()

    def baseline(self, quarter: int) -> Baseline | None:
        if quarter not in self._baselines:
            start, end = detector.history_period(quarter * QUARTER)
            history = self.quarters[start // QUARTER : end // QUARTER]
            self._baselines[quarter] = detector.learn(history)
        return self._baselines[quarter]

    def ticks_about(self, start: int, seconds: int) -> Array:
        return self.ticks[(start - RECENT_MINUTES * MINUTE) // TICK : (start + seconds) // TICK]

    def false_alerts(self) -> int:
        days = range(self.first, self.last, DAY)
        tripped = np.concatenate([self.alarms(day, self.ticks_about(day, DAY)) for day in days])
        times = np.flatnonzero(tripped) * TICK
        return int((np.diff(times, prepend=-np.inf) > QUIET_SECONDS).sum())

    def delay(self, onset: int, added: bool) -> float:
        """Seconds to the alert, when the negative share triples by more posts or by sourer ones."""
        start = onset - onset % MINUTE
        ticks = self.ticks_about(start, DEADLINE + MINUTE).copy()
        skipped = onset % MINUTE // TICK
        incident = ticks[RECENT_MINUTES * TICKS_A_MINUTE + skipped :]
        pace = self.pace[onset // TICK :][: len(incident)]
        if added:
            incident += self.draw(pace, 1.0)
        else:
            incident[:] = self.draw(pace, 3 * USUAL_SHARE)
        tripped = np.flatnonzero(self.alarms(start, ticks)[skipped:])
        return (tripped[0] + 1) * TICK if len(tripped) else np.inf


def caught(delays: np.ndarray) -> str:
    return f"{np.mean(delays <= DEADLINE):.1%} of {len(delays):,}" if len(delays) else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=40)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument(
        "--rates", type=int, nargs="+", default=[10, 100, 300, 450, 600, 1500, 10_000]
    )
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    print("posts/h | false alerts a week | added | sourer | at 600/h or more | at 600-700/h")
    for rate in options.rates:
        brand = Brand(rate, options.weeks, random)
        count = INCIDENTS_A_WEEK * options.weeks
        onsets = random.integers(brand.first // TICK, brand.last // TICK, count)
        added, sourer = (
            np.array([brand.delay(onset * TICK, kind) for onset in onsets])
            for kind in (True, False)
        )
        hourly = brand.pace[onsets] * HOUR / TICK
        busy, edge = hourly >= 600, (hourly >= 600) & (hourly < 700)
        figures = map(caught, (added, sourer, sourer[busy], sourer[edge]))
        print(rate, f"{brand.false_alerts() / options.weeks:.2f}", *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
