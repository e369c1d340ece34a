import subprocess
import sys

import numpy as np
import pytest

from moodwire.models import encoder
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED
from moodwire.posts.errors import MoodwireError
from tests.support.sentences import labelled_sentences


@pytest.fixture(scope="module")
def shipped():
    return Predictor(SHIPPED, "cpu")


@pytest.mark.parametrize(
    ("text", "tag", "language", "skipped"),
    [
        ("The parcel came on time and the kettle works", None, "en", None),
        ("Het pakket kwam op tijd en de ketel doet het", None, "nl", None),
        ("Wat een slechte service, never again", None, "nl", None),
        ("Il pacco è arrivato in ritardo e nessuno risponde", None, "it", "unsupported_language"),
        ("Jag älskar verkligen den här telefonen", None, "sv", "unsupported_language"),
        ("この電話は本当に素晴らしいです", None, "ja", "unsupported_language"),
        ("բարև", None, "und", "unsupported_language"),
        ("🎉🎉", None, "und", None),
        ("4242", None, "und", "no_text"),
        ("https://example.com/a @someone", "en", "en", "no_text"),
        ("", None, "und", "no_text"),
        # A tag decides for a short post, and is only evidence for a long one.
        ("super service", "nl-BE", "nl", None),
        ("super service", "EN", "en", None),
        ("super service", "it", "it", "unsupported_language"),
        ("great stuff", "qme", "en", None),
        ("Het pakket kwam op tijd en de ketel doet het prima", "en", "nl", None),
        ("この電話は本当に素晴らしいです", "en", "ja", "unsupported_language"),
    ],
)
def test_language_and_skipping(shipped, text, tag, language, skipped):
    result = shipped.predict(["I love it", text], [None, tag])
    assert (result.languages, result.skipped) == (["en", language], [None, skipped])


def test_another_process_finds_the_same_language_and_score(shipped):
    code = (
        "from moodwire.models import Classifier; import sys;"
        "print({(r.lang, r.score) for r in Classifier()(['Zorbix model 7 super'] * 50)});"
        "assert not {'keras', 'tensorflow', 'langdetect'} & set(sys.modules)"
    )
    answers = {subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)}
    assert len(answers) == 1
    assert answers.pop().count("(") == 1


def test_a_score_does_not_depend_on_the_batch(shipped):
    texts = [row["text"] for row in labelled_sentences()] + ["", "word " * 3000, "\ud800 odd"]
    together = Predictor(SHIPPED, "cpu").predict(texts)
    alone = [shipped.predict([text]) for text in reversed(texts)][::-1]
    assert np.array_equal(together.probabilities, [one.probabilities[0] for one in alone])
    assert together.languages == [one.languages[0] for one in alone]


def test_a_full_word_cache_changes_no_result(sample_model, monkeypatch):
    texts = [f"{row['text']} w{n}x" for n, row in enumerate(labelled_sentences())]
    expected = Predictor(sample_model).predict(texts)
    monkeypatch.setattr(encoder, "_CHUNK_CHARACTERS", 50)
    monkeypatch.setattr(encoder, "_CACHED_WORDS", 60)
    monkeypatch.setattr(encoder, "_CACHED_PIECES", 40)
    cramped = Predictor(sample_model).predict(texts)
    assert np.array_equal(cramped.probabilities, expected.probabilities)
    assert cramped.languages == expected.languages


def test_a_failure_while_cleaning_leaves_no_wrong_word_behind(sample_model, monkeypatch):
    predictor = Predictor(sample_model)
    with monkeypatch.context() as patch:
        patch.setattr(encoder, "clean", None)
        with pytest.raises(TypeError):
            predictor.predict(["I hate it :("])
    assert predictor.predict(["so happy", "I hate it"]).probabilities[1].argmax() == 0


def test_the_end_of_a_long_post_counts(shipped):
    filler = "The parcel is a box and it is on the table. " * 500
    ends = ["", "In the end, a dreadful, terrible purchase, I hate it"]
    plain, angry = shipped.predict([filler + end for end in ends]).probabilities
    assert angry[0] > plain[0] + 0.3


def test_a_text_past_the_limit_is_refused(shipped):
    with pytest.raises(MoodwireError, match="100,000 characters"):
        shipped.predict(["a" * 100_001])
