"""Gathers the posts that a recipe names, and multiplies them into the CNN's training corpus."""

import logging
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS
from moodwire.training.corpus import Corpus, read_corpus, read_posts
from moodwire.training.distill.copies import Copier
from moodwire.training.distill.priors import gibberish, plain_sentences, swapped_identities
from moodwire.training.distill.recipe import Recipe, Source
from moodwire.training.distill.tutor import Tutor

log = logging.getLogger(__name__)
_POSTS_PER_MADE_UP_ONE = 100


@dataclass(frozen=True)
class Texts:
    source: Source
    texts: list[str]
    tags: list[str | None]


@dataclass(frozen=True)
class Material:
    labelled: list[Corpus]  # in the order of the recipe
    unlabelled: list[Texts]
    validation: Corpus


def read_material(recipe: Recipe, folder: Path) -> Material:
    held = [read_corpus([folder / file], ReadSettings()) for file in recipe.validation]
    labelled = []
    for source in recipe.labelled:
        corpus = read_corpus([folder / source.file], source.read)
        corpus = corpus.take(np.flatnonzero(np.isin(np.take(LABELS, corpus.classes), source.only)))
        if not corpus:
            raise MoodwireError(
                f"{source.file} has no {' or '.join(source.only)} posts; remove it from the recipe"
            )
        if source.hold_out:
            corpus, part = corpus.split(source.hold_out, recipe.network.seed)
            held.append(part)
        labelled.append(corpus)
    unlabelled = []
    for other in recipe.unlabelled:
        tags = {post.text: post.lang for post in read_posts([folder / other.file], other.read)}
        if not tags:
            raise MoodwireError(f"{other.file} has no posts; remove it from the recipe")
        unlabelled.append(Texts(other, list(tags), list(tags.values())))
    for language, texts in recipe.written.posts.items():
        written = Source(f"the recipe's {language} posts", recipe.written.copies)
        unlabelled.append(Texts(written, texts, [language] * len(texts)))
    return Material(labelled, unlabelled, Corpus.join(held))


def translations(recipe: Recipe, material: Material, tutor: Tutor) -> list[Texts]:
    if not (plan := recipe.translation):
        return []
    english = [
        text
        for part in (*_labelled_texts(recipe, material), *material.unlabelled)
        for text, tag in zip(part.texts, part.tags, strict=True)
        if part.source.translate and tag == "en"
    ]
    translated = []
    for language, prompt in plan.prompts.items():
        chosen = random.Random(language).sample(english, min(plan.posts, len(english)))
        texts = list(dict.fromkeys(tutor.translate(plan.model, prompt, chosen)))
        translated.append(Texts(Source(language, plan.copies), texts, [language] * len(texts)))
    return translated


def build_corpus(recipe: Recipe, material: Material, tutor: Tutor) -> Corpus:
    seed, trust = recipe.network.seed, recipe.trust_in_labels
    unlabelled = [*material.unlabelled, *translations(recipe, material, tutor)]
    parts = [Corpus(part.texts, part.tags, tutor.label(part.texts)) for part in unlabelled]
    repeated = []
    for source, corpus in zip(recipe.labelled, material.labelled, strict=True):
        targets = trust * corpus.targets + (1 - trust) * tutor.label(corpus.texts)
        parts.append(Corpus(corpus.texts, corpus.tags, targets.astype(np.float32)))
        repeated += parts[-1:] * (source.repeats - 1)
    posts = Corpus.join(parts)

    copies = []
    for part in (*_labelled_texts(recipe, material), *unlabelled):
        if part.source.copies:
            texts = _copies(part, seed)
            log.info("labelling %s copies of %s", f"{len(texts):,}", part.source.file)
            copies.append(Corpus(texts, part.tags * part.source.copies, tutor.label(texts)))
    made_up = len(posts) // _POSTS_PER_MADE_UP_ONE
    priors = [
        swapped_identities(posts, recipe.identities, seed),
        plain_sentences(recipe.identities, seed, 2 * made_up),
        gibberish(seed, made_up),
    ]
    return Corpus.join([posts, *repeated, *copies, *priors])


def _labelled_texts(recipe: Recipe, material: Material) -> list[Texts]:
    pairs = zip(recipe.labelled, material.labelled, strict=True)
    return [Texts(source, corpus.texts, corpus.tags) for source, corpus in pairs]


def _copies(part: Texts, seed: int) -> list[str]:
    pools = defaultdict(list)
    for text, tag in zip(part.texts, part.tags, strict=True):
        pools[tag].append(text)
    copiers = {tag: Copier(tag, pool, f"{seed} {part.source.file}") for tag, pool in pools.items()}
    return [
        copiers[tag].copy(text)
        for _ in range(part.source.copies)
        for text, tag in zip(part.texts, part.tags, strict=True)
    ]
