from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from moodwire.posts.errors import MoodwireError
from moodwire.training.compare.documents import Document, documents_of
from moodwire.training.compare.features import count_encodings
from moodwire.training.compare.lexicon import LexiconFeatures, read_lexicon
from moodwire.training.compare.ngrams import NGrams
from moodwire.training.compare.steps import STEPS, TextSteps


def processed(steps, language, *texts):
    return TextSteps(steps).fit_transform([Document(text, language) for text in texts])


@pytest.mark.parametrize(
    ("step", "language", "text", "off", "on"),
    [
        ("smileys", "fr", "triste:(", "triste : (", "triste 🙁"),
        ("links", "en", "see http://a.io/#b", "see http : / / a . io / b", "see ↗"),
        ("punctuation", "en", "Oh, no... why?!", "oh , no . . why ? !", "oh no why ? !"),
        ("hashtags", "en", "so #BadService", "so #badservice", "so bad service #badservice"),
        ("but", "fr", "Beau mais cher", "beau mais cher", "cher"),
        ("but", "tr", "güzel ama pahalı", "güzel ama pahalı", "pahalı"),
        ("but", "en", "nice but", "nice but", "nice but"),
        ("but", "en", "ama is here", "ama is here", "ama is here"),
        ("fillers", "nl", "de app is niet goed", "de app is niet goed", "app is niet goed"),
        ("lemmatise", "en", "flights were", "flights were", "flight be"),
        ("lemmatise", "tr", "kitaplar", "kitaplar", "kitap"),
        ("stem", "tr", "KITAPLARIMIZ", "kıtaplarımız", "kıtap"),
        ("stem", "ja", "flights", "flights", "flights"),
        ("pairs", "en", "not so good", "not so good", "not so good not_so so_good"),
    ],
)
def test_each_step_can_be_switched(step, language, text, off, on):
    results = [" ".join(processed(steps, language, text)[0].tokens) for steps in ([], [step])]
    assert results == [off, on]


@pytest.mark.parametrize(
    ("language", "seen", "written", "corrected"),
    [
        ("en", "terrible food", "terible mood", "terrible mood"),
        ("tr", "berbat", "berbta", "berbat"),
    ],
)
def test_spelling_changes_only_what_is_no_word(language, seen, written, corrected):
    steps = TextSteps(["spelling"]).fit([Document(seen, language)] * 3)
    assert steps.transform([Document(written, language)])[0].words == corrected.split()


@given(st.text(max_size=40), st.sampled_from(["en", "tr", "und"]))
def test_the_steps_take_any_text(text, language):
    (document,) = processed(STEPS, language, text)
    assert all(document.tokens)


def test_a_missing_language_is_detected():
    texts = ["Dit is een hele mooie dag om te fietsen", "ok"]
    assert [one.language for one in documents_of(texts, [None, "fr-BE"])] == ["nl", "fr"]


posts = st.lists(st.lists(st.sampled_from(["a", "b", "ab", "é"]), max_size=6), min_size=1)


@given(posts, posts, st.sampled_from(["words", "characters"]))
def test_ngrams_count_what_scikit_learn_counts(training, new, unit):
    training = [*training, ["a"], ["a"]]
    ours = NGrams(unit, (1, 3), min_posts=2)
    known = ours.fit_transform([Document("", "en", words) for words in training])
    counted = ours.transform([Document("", "en", words) for words in new])
    tokens = (lambda words: list(f" {' '.join(words)} ")) if unit == "characters" else list
    theirs = CountVectorizer(
        ngram_range=(1, 3), min_df=2, tokenizer=tokens, token_pattern=None, lowercase=False
    )
    expected = theirs.fit_transform(training), theirs.transform(new)
    # The columns' order differs, which inner products do not show.
    assert ((counted @ known.T) != (expected[1] @ expected[0].T)).nnz == 0


def test_the_sixteen_lexicon_features():
    lexicon = [("good", 3), ("Liked", 1), (":(", -2), ("not good", -4), ("good not good", 9)]
    steps = ["smileys", "lemmatise"]
    documents = processed(steps, "en", "good, not good :( likes", "")
    features = LexiconFeatures(lexicon, steps).fit_transform(documents, np.array([0, 2]))
    assert features.tolist() == [[3, 7, 3, 1, 1, 2, 2, 2, 0, 0, 0, 0, 1, 4, 4, 4], [0] * 16]


def test_a_learned_lexicon_does_not_score_a_post_by_its_own_label():
    random = np.random.default_rng(0)
    classes = random.choice([0, 2], 2000)
    noise = [Document("", "en", list(map(str, random.integers(0, 5000, 10)))) for _ in classes]
    features = LexiconFeatures((), ()).fit_transform(noise, classes)
    assert abs(np.corrcoef(features[:, 1] - features[:, 5], classes)[0, 1]) < 0.1
    telling = [Document("", "en", ["joy" if label else "woe"]) for label in classes]
    joy, woe = (
        LexiconFeatures((), ()).fit(telling, classes).transform(processed([], "en", "joy", "woe"))
    )
    assert (joy[0], joy[4], woe[0], woe[4]) == (1, 0, 0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "lines",
    [
        "génial\t1\r\nnul\t-1",
        "term\tscore\ngénial\t1.0\t0.5\t[1, 1]\n\nnul\t-1.0\t0.5\t[-1, -1]\n",
        "génial\t1.000\t12\t3\nnul\t-1.000\t2\t9\n",
        "génial\tjoy\t1\ngénial\tpositive\t1\ngénial\tnegative\t0\nnul\tnegative\t1\n",
    ],
    ids=["afinn", "vader", "nrc-hashtag", "nrc-emotion"],
)
def test_lexicon_formats(lines, encoding):
    Path("lexicon.txt").write_bytes(lines.encode(encoding))
    assert read_lexicon(Path("lexicon.txt")) == [("génial", 1), ("nul", -1)]


def test_a_lexicon_with_a_bad_line_is_refused():
    Path("lexicon.txt").write_text("good\t1\nbad,-1\n")
    with pytest.raises(MoodwireError, match="line 2"):
        read_lexicon(Path("lexicon.txt"))


def test_capitals_and_hashtags_are_counted_as_written():
    assert count_encodings([Document("I am SO MAD! #fail # 12", "en")]).tolist() == [[2, 1]]
