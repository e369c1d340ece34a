"""From labels to a candidate that has passed the gate."""

import dataclasses
import hashlib
import logging
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from moodwire.models.artifact import REPORT, read_model, write_model
from moodwire.models.predictor import Predictor
from moodwire.models.profile import inherit_profile
from moodwire.posts.errors import MoodwireError
from moodwire.training.active.gate import Verdict, judge
from moodwire.training.active.tuner import Tuner
from moodwire.training.corpus import Corpus

log = logging.getLogger(__name__)


class RefusedError(MoodwireError):
    """The gate did not let the candidate through."""


class _Report(Struct):
    parent: str | None = None
    labelled_posts: int = 0
    labels_digest: str | None = None
    gate: Verdict | None = None


def has_learned(parent: Path, learned: Corpus) -> bool:
    """Whether `parent` was fine-tuned on just these labels. A second pass would only overfit."""
    path = parent / REPORT
    report = msgspec.json.decode(path.read_bytes(), type=_Report) if path.exists() else _Report()
    return report.labels_digest == _digest(learned)


def write_candidate(parent: Path, learned: Corpus, held: Corpus, seed: int, folder: Path) -> None:
    """Write the candidate into `folder`, or raise `RefusedError` with the reason."""
    manifest, model = read_model(parent)
    log.info("fine-tuning %s on %s labels", manifest.version, f"{len(learned):,}")
    tuner, random = Tuner(model), np.random.default_rng(seed)
    network = tuner.tune(tuner.encode(learned.texts), learned.classes, random)

    # The gate judges the files themselves, as a worker would serve them.
    candidate = dataclasses.replace(model, weights=network.weights())
    write_model(candidate, folder)
    verdict = judge(Predictor(parent, "cpu"), Predictor(folder, "cpu"), learned, held)
    if verdict.refusal:
        raise RefusedError(f"the gate refused the candidate: {verdict.refusal}")
    log.info(
        "the gate passed it: macro F1 %.1f%% against %.1f%% on %s held-out labels",
        100 * verdict.candidate.macro_f1,
        100 * verdict.serving.macro_f1,
        f"{len(held):,}",
    )
    report = _Report(manifest.version, len(learned), _digest(learned), verdict)
    (folder / REPORT).write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    inherit_profile(parent, folder, learned.texts)
    write_model(candidate, folder)


def _digest(corpus: Corpus) -> str:
    pairs = sorted(zip(corpus.texts, corpus.classes.tolist(), strict=True))
    return hashlib.sha256(ascii(pairs).encode()).hexdigest()
