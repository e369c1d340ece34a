"""Plans a CNN from the user's own posts alone: their vocabulary, languages and word2vec."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from moodwire.models.cleaning import Cleaning
from moodwire.models.encoder import Encoder
from moodwire.models.language import UNDETERMINED, languages_of_tags, names_of, shipped_detector
from moodwire.models.vocabulary import RESERVED, Vocabulary
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.training.cnn import Plan
from moodwire.training.corpus import Corpus
from moodwire.training.pieces import encode, learn_vocabulary
from moodwire.training.settings import NetworkSettings, TrainSettings
from moodwire.training.word2vec import word2vec

# A language is served if it has this share of the rows, or this many rows.
_LANGUAGE_SHARE, _LANGUAGE_ROWS = 0.05, 500


def plan_from_corpus(
    training: Corpus,
    unlabelled: Sequence[str],
    network: NetworkSettings,
    settings: TrainSettings,
    cache: Path,
) -> Plan:
    cleaning = Cleaning()
    texts = [*training.texts, *unlabelled]
    vocabulary = learn_vocabulary(texts, cleaning, network.vocabulary_size)
    languages = _languages(training, cleaning, vocabulary)
    embeddings = None
    if settings.embeddings != "random":
        pieces = encode(texts, cleaning, vocabulary)
        embeddings = word2vec(pieces, len(vocabulary), network.dimensions, network.seed, cache)
    labels = tuple(LABELS[index] for index in np.unique(training.classes))
    tune = settings.embeddings != "static"
    return Plan(network, cleaning, vocabulary, labels, languages, embeddings, tune)


def _languages(corpus: Corpus, cleaning: Cleaning, vocabulary: Vocabulary) -> tuple[str, ...]:
    detector = shipped_detector()
    chunks = Encoder(cleaning, vocabulary, detector).chunks(corpus.texts)
    evidence = np.concatenate([part for _, part in chunks])
    counts = Counter(names_of(detector.decide(evidence, languages_of_tags(corpus.tags))))
    del counts[UNDETERMINED]
    # Tags alone name a language, even for empty texts.
    if not counts or len(vocabulary) == len(RESERVED):
        raise MoodwireError("the texts have no words in a known language; check --text-column")
    fewest = min(_LANGUAGE_ROWS, _LANGUAGE_SHARE * counts.total())
    return tuple(sorted(language for language, rows in counts.items() if rows >= fewest))
