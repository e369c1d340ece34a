"""From a corpus to a model folder: the part that `train` and `distill` share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import REPORT, Model, readable_json, write_model
from moodwire.models.cleaning import Cleaning
from moodwire.models.keras_engine import run_network
from moodwire.models.network import build_network
from moodwire.models.predictor import Predictor
from moodwire.models.profile import measure_profile, write_profile
from moodwire.models.vocabulary import Vocabulary
from moodwire.models.weights import Weights
from moodwire.posts.record import LABELS, Label
from moodwire.training.calibration import calibrate
from moodwire.training.corpus import Corpus
from moodwire.training.evaluation import Evaluation, describe, evaluate
from moodwire.training.fit import Epoch, Examples, fit
from moodwire.training.pieces import encode
from moodwire.training.settings import NetworkSettings

READABLE_REPORT = "report.txt"


@dataclass(frozen=True)
class Plan:
    """All that is decided about a model before its network is fitted."""

    settings: NetworkSettings
    cleaning: Cleaning
    vocabulary: Vocabulary
    labels: tuple[Label, ...]
    languages: tuple[str, ...]
    embeddings: NDArray[np.float32] | None = None
    tune_embeddings: bool = True
    balance_classes: bool = True


def train_cnn(plan: Plan, training: Corpus, validation: Corpus) -> tuple[Model, list[Epoch]]:
    settings = plan.settings
    keras.utils.set_random_seed(settings.seed)
    network = build_network(
        pieces=len(plan.vocabulary),
        dimensions=settings.dimensions,
        widths=[int(width) for width in settings.widths.split(",")],
        filters=settings.filters,
        hidden=settings.hidden,
        classes=len(plan.labels),
        dropout=settings.dropout,
    )
    architecture = network.to_json()
    embedding = network.get_layer("embedding")
    if plan.embeddings is not None:
        embedding.set_weights([plan.embeddings])
    embedding.trainable = plan.tune_embeddings

    held = _examples(plan, validation, balance=True)
    history = fit(network, _examples(plan, training, plan.balance_classes), held, settings)
    weights = Weights.from_list(network.get_weights())
    weights = calibrate(weights, run_network(network, held.pieces), held)
    pieces = plan.vocabulary.pieces
    return Model(architecture, weights, pieces, plan.labels, plan.languages, plan.cleaning), history


def write_with_report(
    model: Model, folder: Path, validation: Corpus, facts: Mapping[str, object]
) -> Evaluation:
    """The report and the profile measure the files themselves, as a worker would serve them."""
    write_model(model, folder)
    labels = [LABELS[index] for index in validation.classes]
    evaluation = evaluate(
        Predictor(folder, "cpu"), validation.texts, validation.tags, labels, ignore_language=False
    )
    report = {**facts, "validation": evaluation}
    (folder / REPORT).write_bytes(readable_json(report))
    (folder / READABLE_REPORT).write_text(describe(evaluation), encoding="utf-8")
    write_profile(measure_profile(folder, validation.texts, validation.tags), folder)
    write_model(model, folder)
    return evaluation


def _examples(plan: Plan, corpus: Corpus, balance: bool) -> Examples:
    counts = np.bincount(corpus.classes)
    weights = 1 / counts[corpus.classes] if balance else np.ones(len(corpus))
    return Examples(
        encode(corpus.texts, plan.cleaning, plan.vocabulary),
        corpus.targets[:, [LABELS.index(label) for label in plan.labels]],
        (weights / weights.mean()).astype(np.float32),
    )
