"""Tells an incident from chance, against a brand's own history. It is arithmetic only.

Both tests are CUSUMs: the log-likelihood ratio of "something is up" to "as usual", summed back from
the latest minute to whichever starting minute makes it largest.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodwire.stream.monitor.database import DAY, MINUTE, QUARTER

# Counts have these three on their last axis.
NEGATIVE, JUDGED, VOLUME = range(3)
Array = NDArray[np.float64]

RECENT_MINUTES = 30
HISTORY_DAYS = 14
QUARTERS_A_DAY = DAY // QUARTER
_MINUTES_A_QUARTER = QUARTER // MINUTE

# Six times the odds takes a share from 20% to 60%. The milder rise has to be plainer.
_ODDS_AND_HANDICAPS = (6, 0), (3, 4)
# The threshold by posts a minute. It is lowest at 600 to 700 an hour, where five minutes only just
# hold the evidence. A busier brand has evidence to spare, and more chances of a false alert.
_PACES, _SHARE_THRESHOLDS = (8, 10.5, 12.5, 20, 160), (9.1, 8.4, 8.4, 10.5, 16)
_VOLUME_FACTOR = 4
_VOLUME_THRESHOLD = 16
_FEWEST_QUARTERS = 3
# The whole history counts for this many posts in the share at one time of day.
_OVERALL_WEIGHT = 200
_MEDIAN_OF_CHI_SQUARED = 0.455


@dataclass(frozen=True)
class Baseline:
    """What is usual now. A dispersion says how much noisier than chance the brand is."""

    negative_share: float
    share_dispersion: float
    posts_a_minute: float
    judged_a_minute: float
    volume_dispersion: float


@dataclass(frozen=True)
class Evidence:
    """A strength of 1 or more is an incident, which began `minutes` ago."""

    strength: Array
    minutes: NDArray[np.intp]


def history_period(minute: int) -> tuple[int, int]:
    """The history that judges this minute. It ends early enough to leave a new incident out."""
    end = minute - minute % QUARTER - QUARTER
    return end - HISTORY_DAYS * DAY, end


def learn(history: Array) -> Baseline | None:
    """From the quarter hours of `history_period`. None if they are too few to judge by."""
    # Empty quarters are left out of every figure, because they may be outages.
    active = history[history[:, VOLUME] > 0]
    judged = active[active[:, JUDGED] > 0]
    if len(active) < _FEWEST_QUARTERS:
        return None
    # Each day's two hours about the present time, which is a quarter after the history's end.
    by_day = history.reshape(HISTORY_DAYS, QUARTERS_A_DAY, 3)
    same_time = np.concatenate([np.roll(by_day[:, -3:], 1, axis=0), by_day[:, :5]], axis=1)
    same_time[0, :3] = 0
    # Ten imagined posts, half of them negative, keep a brand that we hardly know from paging.
    posts = judged[:, JUDGED].sum() + 10
    overall = (judged[:, NEGATIVE].sum() + 5) / posts
    pace = _usual_volume(history, same_time, active) / _MINUTES_A_QUARTER
    shares, inverse = judged[:, NEGATIVE] / judged[:, JUDGED], 1 / judged[:, JUDGED]
    share_noise = overall * (1 - overall) * (inverse[1:] + inverse[:-1])
    return Baseline(
        negative_share=_usual_share(same_time.sum(axis=1), overall, posts),
        share_dispersion=_dispersion(np.diff(shares) ** 2 / share_noise),
        posts_a_minute=pace,
        judged_a_minute=pace * judged[:, JUDGED].sum() / active[:, VOLUME].sum(),
        volume_dispersion=_dispersion(2 * np.diff(np.sqrt(active[:, VOLUME])) ** 2),
    )


def weigh_share(recent: Array, usual: Baseline) -> Evidence:
    """`recent` is [..., RECENT_MINUTES, 3], the latest minute last."""
    threshold = np.interp(usual.judged_a_minute, _PACES, _SHARE_THRESHOLDS)
    return _strongest(
        *(
            (
                recent[..., NEGATIVE] * math.log(odds)
                - recent[..., JUDGED] * math.log1p(usual.negative_share * (odds - 1))
            )
            / (usual.share_dispersion * (threshold + handicap))
            for odds, handicap in _ODDS_AND_HANDICAPS
        )
    )


def weigh_volume(recent: Array, usual: Baseline) -> Evidence:
    gain = recent[..., VOLUME] * math.log(_VOLUME_FACTOR)
    gain -= usual.posts_a_minute * (_VOLUME_FACTOR - 1)
    return _strongest(gain / (usual.volume_dispersion * _VOLUME_THRESHOLD))


def _strongest(*gains: Array) -> Evidence:
    backwards = np.stack(gains)[..., ::-1]
    # An incident goes on only while its latest minute adds to it.
    sums = (backwards.cumsum(axis=-1) * (backwards[..., :1] > 0)).max(axis=0)
    return Evidence(sums.max(axis=-1), sums.argmax(axis=-1) + 1)


def _usual_volume(history: Array, same_time: Array, active: Array) -> float:
    """The busiest of: the last two hours, and each quarter about this time on a typical day."""
    samples = [history[-8:, VOLUME], *same_time[:, 1:6, VOLUME].T]
    seen = [sample[sample > 0] for sample in samples]
    typical = [np.median(sample) for sample in seen if len(sample)]
    if sum(map(len, seen)) < _FEWEST_QUARTERS:
        typical.append(np.quantile(active[:, VOLUME], 0.75))
    return float(max(typical))


def _usual_share(days: Array, overall: float, overall_posts: float) -> float:
    """The median day's share, which one bad day does not move, plus its own uncertainty."""
    days = days[days[:, JUDGED] > 0]
    posts = days[:, JUDGED].sum()
    weight = posts / (posts + _OVERALL_WEIGHT)
    typical = np.median(days[:, NEGATIVE] / days[:, JUDGED]) if posts else overall
    share = weight * typical + (1 - weight) * overall
    variance = share * (1 - share) * (weight**2 / max(posts, 1) + (1 - weight) ** 2 / overall_posts)
    return float(min(1.0, share + math.sqrt(variance)))


def _dispersion(squared_steps: Array) -> float:
    """From the steps between neighbouring quarters, in which a slow rhythm hardly shows."""
    if not len(squared_steps):
        return 1.0
    # Discounted by twice its standard error, so that chance alone leaves it at 1.
    doubt = 1 + 5 / math.sqrt(len(squared_steps))
    return max(1.0, float(np.median(squared_steps)) / _MEDIAN_OF_CHI_SQUARED / doubt)
