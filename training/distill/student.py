"""Follows a recipe from its files to a model folder."""

import logging
from pathlib import Path

from moodwire.models.cleaning import Cleaning
from moodwire.posts.record import LABELS
from moodwire.training.cnn import Plan, train_cnn, write_with_report
from moodwire.training.corpus import Corpus
from moodwire.training.distill.lessons import build_corpus, read_material
from moodwire.training.distill.priors import tie_words
from moodwire.training.distill.recipe import Recipe
from moodwire.training.distill.tutor import Tutor
from moodwire.training.evaluation import Evaluation
from moodwire.training.metrics import measure_answers
from moodwire.training.pieces import learn_vocabulary

log = logging.getLogger(__name__)


def distill(recipe: Recipe, corpora: Path, cache: Path, folder: Path) -> Evaluation:
    material = read_material(recipe, corpora)
    tutor = Tutor(recipe.teacher, material.labelled, recipe.network.seed, cache)
    held = material.validation
    teacher = measure_answers(held.classes, tutor.label(held.texts).argmax(axis=1))
    log.info("the teacher's macro recall on validation: %.3f", teacher.macro_recall)

    corpus = build_corpus(recipe, material, tutor)
    plan, corpus = plan_student(recipe, corpus, tutor)
    log.info("training the CNN on %s posts", f"{len(corpus):,}")
    model, history = train_cnn(plan, corpus, held)
    tie_words(model, recipe.identities)
    facts = {
        "teacher": recipe.teacher,
        "teacher_on_validation": teacher,
        "labelled_posts": sum(map(len, material.labelled)),
        "unlabelled_posts": sum(len(part.texts) for part in material.unlabelled),
        "examples": len(corpus),
        "network": recipe.network,
        "epochs": history,
    }
    return write_with_report(model, folder, held, facts)


def plan_student(recipe: Recipe, corpus: Corpus, tutor: Tutor) -> tuple[Plan, Corpus]:
    """Also adds each word on its own to the corpus: the teacher's lexicon."""
    cleaning = Cleaning()
    vocabulary = learn_vocabulary(corpus.texts, cleaning, recipe.network.vocabulary_size)
    words = [piece for piece in vocabulary.pieces if piece.isalpha() or len(piece) == 1]
    lexicon = Corpus(words, [None] * len(words), tutor.label(words))
    embeddings = tutor.embeddings(vocabulary.pieces, recipe.network.dimensions)
    # The teacher's labels already treat the classes alike.
    plan = Plan(
        recipe.network,
        cleaning,
        vocabulary,
        LABELS,
        recipe.languages,
        embeddings,
        balance_classes=False,
    )
    return plan, Corpus.join([corpus, lexicon])
