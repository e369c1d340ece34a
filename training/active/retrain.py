"""From labels to a candidate that has passed the gate."""

import contextlib
import dataclasses
import hashlib
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from moodwire.models.artifact import (
    REPORT,
    PlainName,
    read_manifest,
    read_model,
    readable_json,
    write_model,
)
from moodwire.models.predictor import Predictor
from moodwire.models.profile import inherit_profile
from moodwire.models.registry import Registry
from moodwire.posts.errors import MoodwireError
from moodwire.training.active.gate import Verdict, judge
from moodwire.training.active.guesses import FEWEST_UNLABELLED
from moodwire.training.active.tuner import Tuner
from moodwire.training.corpus import Corpus

log = logging.getLogger(__name__)
# Some labels go with their deleted posts.
_SHARE_STILL_HERE = 0.8


class RefusedError(MoodwireError):
    """The gate did not let the candidate through."""


class _Report(Struct):
    """The defaults stand for a model that was not made by retraining."""

    started_from: PlainName | None = None
    replaces: str | None = None
    gate: Verdict | None = None
    labels_digest: str | None = None
    post_checksums: list[int] = []
    unlabelled_posts: int = 0


def has_learned(serving: Path, learned: Corpus, unlabelled: Sequence[str]) -> bool:
    """A stream always has new unlabelled posts, so only many more of them are worth a new pass."""
    report = _report_of(serving)
    enough = max(FEWEST_UNLABELLED, 2 * report.unlabelled_posts)
    return report.labels_digest == _digest(learned) and len(unlabelled) < enough


def write_candidate(
    registry: Registry,
    serving: Path,
    learned: Corpus,
    held: Corpus,
    unlabelled: Sequence[str],
    seed: int,
    folder: Path,
) -> None:
    """Write the candidate into `folder`, or raise `RefusedError` with the reason."""
    start, model = read_model(_starting_point(registry, serving, learned))
    log.info("fine-tuning %s on %s labels", start.version, f"{len(learned):,}")
    tuner, random = Tuner(model), np.random.default_rng(seed)
    others = tuner.encode(unlabelled) if unlabelled else None
    network = tuner.tune(tuner.encode(learned.texts), learned.classes, random, others)

    # The gate judges the files themselves, as a worker would serve them.
    candidate = dataclasses.replace(model, weights=network.weights())
    write_model(candidate, folder)
    verdict = judge(Predictor(serving, "cpu"), Predictor(folder, "cpu"), learned, held)
    if verdict.refusal:
        raise RefusedError(f"the gate refused the candidate: {verdict.refusal}")
    log.info(
        "the gate passed it: macro F1 %.1f%% against %.1f%% on %s held-out labels",
        100 * verdict.candidate.macro_f1,
        100 * verdict.serving.macro_f1,
        f"{len(held):,}",
    )
    replaces = read_manifest(serving).version
    report = _Report(
        start.version, replaces, verdict, _digest(learned), _checksums(learned), len(unlabelled)
    )
    (folder / REPORT).write_bytes(readable_json(report))
    inherit_profile(serving, folder, learned.texts)
    write_model(candidate, folder)


def _starting_point(registry: Registry, serving: Path, learned: Corpus) -> Path:
    """Each pass forgets a little, so a pass over the same labels is redone and not added to."""
    report = _report_of(serving)
    still_here = np.isin(report.post_checksums, _checksums(learned))
    if report.started_from and still_here.mean() >= _SHARE_STILL_HERE:
        # An upgrade takes the earlier shipped model away.
        with contextlib.suppress(MoodwireError):
            return registry.resolve(report.started_from)
    return serving


def _report_of(folder: Path) -> _Report:
    path = folder / REPORT
    return msgspec.json.decode(path.read_bytes(), type=_Report) if path.exists() else _Report()


def _checksums(corpus: Corpus) -> list[int]:
    return [zlib.crc32(ascii(text).encode()) for text in corpus.texts]


def _digest(corpus: Corpus) -> str:
    pairs = sorted(zip(corpus.texts, corpus.classes.tolist(), strict=True))
    return hashlib.sha256(ascii(pairs).encode()).hexdigest()
