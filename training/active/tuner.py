"""Fine-tunes a model on a few labels, while holding it to its own answers on everything else."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import Model
from moodwire.models.encoder import Pieces
from moodwire.models.folded import FoldedEngine
from moodwire.models.selection import Rows
from moodwire.models.vocabulary import RESERVED, Vocabulary
from moodwire.models.weights import Floats
from moodwire.posts.record import LABELS
from moodwire.training.active.gradients import Matrix, Network
from moodwire.training.active.guesses import guess_labels
from moodwire.training.pieces import encode

_FEWEST_STEPS, _MOST_STEPS = 60, 1500
_LABELLED_PER_STEP, _EPOCHS = 32, 10
_UNLABELLED_PER_STEP, _UNLABELLED_EPOCHS = 64, 4
# Keeps a step's cost bounded. Only the start of a longer post is learned from.
_CHARACTERS_READ = 2000
_MADE_UP_PER_STEP, _MADE_UP_LENGTHS = 64, (4, 36)
_ZIPF_SHIFT = 8
_PLAIN_PER_STEP, _MOST_OVERUSE = 32, 3
# 0 would count every label alike, and 1 every class.
_BALANCE = 0.25


class _Course(NamedTuple):
    embedding_rate: float
    layer_rate: float
    # How much each kind of post counts.
    labelled: float
    made_up: float


class _Examples(NamedTuple):
    posts: Pieces
    targets: Matrix
    shares: Floats
    per_step: int


_ALONE = _Course(embedding_rate=0.008, layer_rate=0.002, labelled=1, made_up=8)
# The unlabelled posts count 1. They steady the model too, so it needs less of a hold.
_WITH_UNLABELLED = _Course(embedding_rate=0.004, layer_rate=0.001, labelled=0.08, made_up=0.4)


class Tuner:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._vocabulary = Vocabulary(model.pieces)
        self.engine = FoldedEngine(model.weights)
        self._tied = _shared_rows(model.weights.embeddings)

    def encode(self, texts: Sequence[str]) -> Pieces:
        starts = [text[:_CHARACTERS_READ] for text in texts]
        return encode(starts, self._model.cleaning, self._vocabulary)

    def tune(
        self,
        posts: Pieces,
        classes: Rows,
        random: np.random.Generator,
        unlabelled: Pieces | None = None,
    ) -> Network:
        """`classes` are indices into LABELS. The model itself is left as it is."""
        network = Network(self._model.weights)
        columns = [LABELS.index(label) for label in self._model.labels]
        targets = np.eye(len(LABELS), dtype=np.float32)[classes][:, columns]
        answers, shares = targets.argmax(axis=1), np.bincount(classes)[classes] ** -_BALANCE
        course, steps = _ALONE, _steps(_EPOCHS * len(classes) // _LABELLED_PER_STEP)
        more: list[_Examples] = []
        guesses = guess_labels(network, posts, answers, unlabelled) if unlabelled else None
        if unlabelled and guesses is not None:
            course, count = _WITH_UNLABELLED, len(guesses)
            steps = _steps(max(steps, _UNLABELLED_EPOCHS * count // _UNLABELLED_PER_STEP))
            plain = self._without_topic(unlabelled, steps * _PLAIN_PER_STEP, random)
            held = np.full(steps * _PLAIN_PER_STEP, course.made_up)
            more = [
                _Examples(unlabelled, guesses, np.ones(count), _UNLABELLED_PER_STEP),
                _Examples(plain, self.engine.predict(plain), held, _PLAIN_PER_STEP),
            ]
        shares *= course.labelled / shares.mean()
        examples = [_Examples(posts, targets, shares, _LABELLED_PER_STEP), *more]
        self._descend(network, examples, course, steps, random)
        return network

    def _descend(
        self,
        network: Network,
        examples: Sequence[_Examples],
        course: _Course,
        steps: int,
        random: np.random.Generator,
    ) -> None:
        # Tied words must go on scoring alike, and words that no post holds have nothing to learn.
        free = np.zeros(len(self._vocabulary), bool)
        free[np.concatenate([kind.posts.ids for kind in examples])] = True
        free &= ~self._tied

        held = np.full(_MADE_UP_PER_STEP, course.made_up / _MADE_UP_PER_STEP)
        squares = [np.zeros(array.shape, np.float32) for array in network.parameters]
        batches = [_batches(kind, steps, random) for kind in examples]
        for step, parts in enumerate(zip(*batches, strict=True)):
            made_up = self._made_up_posts(_MADE_UP_PER_STEP, random)
            posts, targets, shares = zip(
                *parts, (made_up, self.engine.predict(made_up), held), strict=True
            )
            ids, gradients = network.gradients(
                Pieces.join(posts), np.vstack(targets), np.concatenate(shares, dtype=np.float32)
            )
            # AdaGrad, which is exact on sparse rows, scaled so that its steps fall linearly.
            pace = (1 - step / steps) * (step + 1) ** 0.5
            moved, gradient = ids[free[ids]], gradients.embeddings[free[ids]]
            squares[0][moved] += gradient**2
            change = gradient / (np.sqrt(squares[0][moved]) + 1e-6)
            network.parameters.embeddings[moved] -= pace * course.embedding_rate * change
            layers = zip(network.parameters[1:], gradients[1:], squares[1:], strict=True)
            for array, gradient, square in layers:
                square += gradient**2
                array -= pace * course.layer_rate * gradient / (np.sqrt(square) + 1e-6)

    def _made_up_posts(self, count: int, random: np.random.Generator) -> Pieces:
        """Pieces of every topic and language. A vocabulary has its commonest first."""
        offsets = np.cumsum([0, *random.integers(*_MADE_UP_LENGTHS, count)])
        span = 1 + (len(self._vocabulary) - len(RESERVED)) / _ZIPF_SHIFT
        ranks = _ZIPF_SHIFT * (span ** random.random(offsets[-1]) - 1)
        return Pieces(len(RESERVED) + ranks.astype(np.int32), offsets)

    def _without_topic(self, posts: Pieces, count: int, random: np.random.Generator) -> Pieces:
        """Made of these posts' pieces, none much commoner than it is elsewhere.

        Held on these, the model must tie what it learns to the topic, and not to the language.
        """
        ids, uses = np.unique(posts.ids, return_counts=True)
        usual = 1 / (ids + _ZIPF_SHIFT) / np.log1p(len(self._vocabulary) / _ZIPF_SHIFT)
        chances = np.minimum(uses / uses.sum(), _MOST_OVERUSE * usual)
        offsets = np.cumsum([0, *random.integers(*_MADE_UP_LENGTHS, count)])
        return Pieces(random.choice(ids, offsets[-1], p=chances / chances.sum()), offsets)


def _steps(wanted: int) -> int:
    return min(_MOST_STEPS, max(_FEWEST_STEPS, wanted))


def _batches(
    examples: _Examples, steps: int, random: np.random.Generator
) -> Iterator[tuple[Pieces, Matrix, Floats]]:
    posts, targets, shares, per_step = examples
    for rows in np.resize(random.permutation(len(targets)), (steps, per_step)):
        yield take(posts, rows), targets[rows], shares[rows] / per_step


def take(posts: Pieces, rows: Rows) -> Pieces:
    lengths = posts.lengths()[rows]
    offsets = np.cumsum([0, *lengths])
    shifts = np.repeat(posts.offsets[rows] - offsets[:-1], lengths)
    return Pieces(posts.ids[shifts + np.arange(offsets[-1])], offsets)


def _shared_rows(matrix: NDArray[np.floating]) -> NDArray[np.bool_]:
    rows = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}").ravel()
    _, kinds, counts = np.unique(rows, return_inverse=True, return_counts=True)
    shared: NDArray[np.bool_] = counts[kinds] > 1
    return shared
