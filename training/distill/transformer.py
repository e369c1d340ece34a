"""A Hugging Face classifier: fine-tuning it, and asking it about posts and word pieces."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from moodwire.posts.errors import MoodwireError
from moodwire.posts.progress import progress_bar
from moodwire.posts.record import LABELS
from moodwire.training.corpus import Corpus
from moodwire.training.distill.recipe import TeacherRecipe

log = logging.getLogger(__name__)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Half precision is slower than full on most processors.
PRECISION = torch.bfloat16 if DEVICE == "cuda" else torch.float32
_TOKENS_PER_CALL = 1 << (15 if DEVICE == "cuda" else 11)
_LONGEST_POST = 96
_LINK = re.compile(r"https?://\S+|\{link\}")


def load(kind: Any, name: str | Path, **options: object) -> tuple[Any, Any]:
    """A model on the best device, and its tokenizer."""
    try:
        model = kind.from_pretrained(name, **options)
        return model.to(DEVICE), transformers.AutoTokenizer.from_pretrained(name)
    except OSError as error:
        raise MoodwireError(f"cannot load {name}: {str(error).splitlines()[0]}") from None


def tokenize(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    plain = [_LINK.sub("http", text) for text in texts]
    encoded = tokenizer(
        plain, truncation=True, max_length=_LONGEST_POST, return_attention_mask=False
    )
    return list(encoded["input_ids"])


def padded(tokenizer: Any, posts: Sequence[list[int]]) -> dict[str, Any]:
    lengths = np.array([len(post) for post in posts])
    # Few distinct lengths, because the GPU's attention kernels are planned anew for each.
    real = np.arange(-(-lengths.max() // 4) * 4) < lengths[:, None]
    ids = np.full(real.shape, tokenizer.pad_token_id)
    ids[real] = np.concatenate(posts)
    return {
        "input_ids": torch.from_numpy(ids).to(DEVICE),
        "attention_mask": torch.from_numpy(real).long().to(DEVICE),
    }


def by_length(tokenizer: Any, texts: Sequence[str]) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """Batches of like length, with the rows of `texts` that they hold."""
    posts = tokenize(tokenizer, texts)
    order = sorted(range(len(posts)), key=lambda row: -len(posts[row]))
    while order:
        count = _TOKENS_PER_CALL // len(posts[order[0]])
        rows, order = order[:count], order[count:]
        yield rows, padded(tokenizer, [posts[row] for row in rows])


def fine_tune(recipe: TeacherRecipe, sets: Sequence[Corpus], seed: int, folder: Path) -> None:
    torch.manual_seed(seed)
    model, tokenizer = load(
        transformers.AutoModelForSequenceClassification,
        recipe.model,
        id2label=dict(enumerate(LABELS)),
        label2id={label: index for index, label in enumerate(LABELS)},
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
    )
    # Most words are in no labelled post; moving only the others would pull the two apart.
    model.get_input_embeddings().requires_grad_(False)
    corpus = Corpus.join(sets)
    posts = tokenize(tokenizer, corpus.texts)
    targets = torch.from_numpy(corpus.targets).to(DEVICE)
    mixes = np.concatenate([np.tile(_log_label_mix(part), (len(part), 1)) for part in sets])
    log_mixes = torch.from_numpy(mixes).to(DEVICE)

    random = np.random.default_rng(seed)
    lengths = np.array([len(post) for post in posts])
    batches = [
        rows
        for _ in range(recipe.epochs)
        for rows in _shuffled_batches(lengths, recipe.posts_per_step, random)
    ]
    tuned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(tuned, recipe.learning_rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, len(batches) // 10, len(batches)
    )
    model.train()
    with progress_bar() as bar:
        for rows in bar.track(batches, description="Fine-tuning the teacher"):
            with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
                logits = model(**padded(tokenizer, [posts[row] for row in rows])).logits
            loss = torch.nn.functional.cross_entropy(
                logits.float() + log_mixes[rows], targets[rows]
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(tuned, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.to(PRECISION).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _log_label_mix(corpus: Corpus) -> NDArray[np.float32]:
    """Added to the logits, this explains away how a set was sampled.

    So the teacher learns no class as likelier than another, and a set without neutral rows does
    not teach it that such posts are never neutral. A set of one class has no mix to explain.
    """
    mix: NDArray[np.float32] = corpus.targets.mean(axis=0)
    return np.log(mix + np.float32(1e-9)) if np.count_nonzero(mix) > 1 else np.zeros_like(mix)


def _shuffled_batches(
    lengths: NDArray[np.int64], size: int, random: np.random.Generator
) -> list[list[int]]:
    order = np.argsort(lengths + random.uniform(0, 12, len(lengths))).tolist()
    return [order[at : at + size] for at in random.permutation(range(0, len(order), size))]


class TransformerTeacher:
    def __init__(self, name: str | Path) -> None:
        kind = transformers.AutoModelForSequenceClassification
        self._model, self._tokenizer = load(kind, name, dtype=PRECISION)
        names = [label.lower() for _, label in sorted(self._model.config.id2label.items())]
        if not set(names) <= set(LABELS):
            raise MoodwireError(
                f"the labels of {name} are {names}, not sentiments; set teacher.epochs to tune it"
            )
        self._columns = [LABELS.index(label) for label in names]

    def label(self, texts: Sequence[str]) -> NDArray[np.float32]:
        probabilities = np.zeros((len(texts), len(LABELS)), np.float32)
        with torch.inference_mode():
            for rows, batch in by_length(self._tokenizer, texts):
                answers = self._model(**batch).logits.float().softmax(-1).cpu().numpy()
                probabilities[np.ix_(rows, self._columns)] = answers
        return probabilities

    def embed(self, words: Sequence[str]) -> NDArray[np.float32]:
        """The first layer knows spelling, the middle one meaning, and the last one sentiment."""
        vectors = np.zeros((len(words), 3, self._model.config.hidden_size), np.float32)
        with torch.inference_mode():
            for rows, batch in by_length(self._tokenizer, words):
                layers = self._model(**batch, output_hidden_states=True).hidden_states
                chosen = torch.stack([layers[0], layers[len(layers) // 2], layers[-1]], 1).float()
                real = batch["attention_mask"][:, None, :, None]
                vectors[rows] = ((chosen * real).sum(2) / real.sum(2)).cpu().numpy()
        vectors -= vectors.mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True) + 1e-9
        # The last layer has few directions, which would otherwise drown the rest.
        vectors[:, -1] *= 0.4
        return vectors.reshape(len(words), -1)
