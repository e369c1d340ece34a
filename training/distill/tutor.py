"""The slow work of the large models, cached in parts so that a stopped run goes on where it was."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from moodwire.models.vocabulary import CONTINUATION
from moodwire.posts.atomic import folder_in_one_step
from moodwire.posts.progress import progress_bar
from moodwire.training.cache import cached_array, fingerprint
from moodwire.training.corpus import Corpus
from moodwire.training.distill.recipe import TeacherRecipe
from moodwire.training.word2vec import EMBEDDING_SPREAD

if TYPE_CHECKING:
    from moodwire.training.distill.translator import Translator

log = logging.getLogger(__name__)
POSTS_PER_PART = 50_000


class Teacher(Protocol):
    def label(self, texts: Sequence[str]) -> NDArray[np.float32]: ...

    def embed(self, words: Sequence[str]) -> NDArray[np.float32]: ...


class Tutor:
    """Loads a large model only when an answer is missing from the cache."""

    def __init__(
        self, recipe: TeacherRecipe, sets: Sequence[Corpus], seed: int, cache: Path
    ) -> None:
        self._recipe, self._sets, self._seed, self._cache = recipe, sets, seed, cache
        taught = [(part.texts, part.classes.tolist(), seed) for part in sets]
        self._name = fingerprint(recipe, taught if recipe.epochs else None)

    @functools.cached_property
    def teacher(self) -> Teacher:
        from moodwire.training.distill.transformer import DEVICE, TransformerTeacher, fine_tune

        if not self._recipe.epochs:
            return TransformerTeacher(self._recipe.model)
        folder = self._cache / f"teacher-{self._name}"
        if not folder.exists():
            log.info("fine-tuning %s on the %s", self._recipe.model, DEVICE)
            with folder_in_one_step(folder) as staging:
                fine_tune(self._recipe, self._sets, self._seed, staging)
        return TransformerTeacher(folder)

    def label(self, texts: Sequence[str]) -> NDArray[np.float32]:
        def compute(part: Sequence[str]) -> NDArray[np.uint8]:
            return np.rint(self.teacher.label(part) * 255).astype(np.uint8)

        shares = np.concatenate(self._in_parts("labels", self._name, texts, compute))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)

    def embeddings(self, pieces: Sequence[str], dimensions: int) -> NDArray[np.float32]:
        def compute() -> NDArray[np.float16]:
            vectors = self.teacher.embed([piece.removeprefix(CONTINUATION) for piece in pieces])
            reduced = PCA(dimensions, random_state=0).fit_transform(vectors)
            # Half-way to whitening, so that the first few directions do not rule the start.
            reduced /= np.sqrt(reduced.std(axis=0) + 1e-9)
            return np.asarray(reduced * (EMBEDDING_SPREAD / reduced.std()), np.float16)

        name = fingerprint(self._name, pieces, dimensions)
        return cached_array(self._cache / f"embeddings-{name}.npy", compute).astype(np.float32)

    def translate(self, model: str, prompt: str, texts: Sequence[str]) -> list[str]:
        def compute(part: Sequence[str]) -> NDArray[np.uint8]:
            translations = _translator(model).translate(prompt, part)
            return np.frombuffer(msgspec.json.encode(translations), np.uint8)

        parts = self._in_parts("translations", model + prompt, texts, compute)
        return [text for part in parts for text in msgspec.json.decode(part.tobytes())]

    def _in_parts(
        self,
        kind: str,
        maker: str,
        texts: Sequence[str],
        compute: Callable[[Sequence[str]], NDArray[Any]],
    ) -> list[NDArray[Any]]:
        parts = [texts[at : at + POSTS_PER_PART] for at in range(0, len(texts), POSTS_PER_PART)]
        with progress_bar() as bar:
            return [
                cached_array(
                    self._cache / f"{kind}-{fingerprint(maker, part)}.npy",
                    functools.partial(compute, part),
                )
                for part in bar.track(parts, description=f"Making {len(texts):,} {kind}")
            ]


@functools.cache
def _translator(model: str) -> "Translator":
    from moodwire.training.distill.translator import Translator

    return Translator(model)
