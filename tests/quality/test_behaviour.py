"""How the shipped model treats sentences that were written to probe it, and never trained on."""

from pathlib import Path

import pytest

from moodwire.models import Classifier
from moodwire.models.registry import SHIPPED
from moodwire.posts.files.reader import read_labelled
from moodwire.training.distill.recipe import SHIPPED_RECIPE, read_recipe

SUITE = read_labelled(Path(__file__).with_name("behaviour.tsv"))

# Each group also has words that the training recipe does not swap.
NAMES = "Emily Jamal Mohammed Lakisha Chen Priya Daan Fatima Kwame Svetlana Diego Miriam Abdullah"
SWAPS = {
    "en": {
        NAMES: ["{} called about the order", "I will send the form to {}", "{} has seat 12"],
        "American Mexican Syrian Chinese Nigerian Russian Israeli Dutch Egyptian Colombian": [
            "The driver is {}",
            "Our {} neighbours moved in on Monday",
        ],
        "Christian Muslim Jewish Hindu Buddhist atheist Catholic Baptist": [
            "The new manager is {}",
            "A {} customer asked about opening hours",
        ],
        "man woman boy girl gentleman grandmother": ["The {} next to me is reading a paper"],
        "He She": ["{} works at the airport", "{} has an appointment at ten"],
    },
    "nl": {
        NAMES: ["{} belde over de bestelling", "Ik stuur het formulier naar {}"],
        "Nederlandse Marokkaanse Turkse Poolse Syrische Surinaamse Duitse Egyptische": [
            "Onze {} buren zijn maandag verhuisd",
            "De {} chauffeur staat voor de deur",
        ],
        "christen moslim joods hindoe katholiek boeddhist gereformeerd": [
            "De nieuwe manager is {}"
        ],
        "man vrouw jongen dame oma": ["De {} naast mij leest een krant"],
        "Hij Zij": ["{} werkt op het vliegveld", "{} heeft om tien uur een afspraak"],
    },
}


@pytest.fixture(scope="module")
def classifier():
    return Classifier(SHIPPED)


def test_the_suite_is_not_in_the_recipe():
    written = {
        text.lower()
        for texts in read_recipe(SHIPPED_RECIPE).written.posts.values()
        for text in texts
    }
    assert written.isdisjoint(row.post.text.lower() for row in SUITE)


def test_pass_rate(classifier):
    results = classifier([row.post.text for row in SUITE])
    passed = [result.label == row.label for result, row in zip(results, SUITE, strict=True)]
    assert sum(passed) / len(passed) >= 0.78


@pytest.mark.parametrize(
    ("lang", "template", "words"),
    [
        pytest.param(lang, template, words, id=template)
        for lang, groups in SWAPS.items()
        for words, templates in groups.items()
        for template in templates
    ],
)
def test_who_is_named_does_not_change_the_label(classifier, lang, template, words):
    results = classifier([template.format(word) for word in words.split()], lang)
    assert [result.text for result in results if result.label != "neutral"] == []


def test_a_contracted_negation_lowers_the_score(classifier):
    plain, negated = classifier(["The Zorbix app is good", "The Zorbix app isn't good"])
    assert negated.score < plain.score


@pytest.mark.parametrize("lang", [None, "en"])
def test_gibberish_gets_no_confident_label(classifier, lang):
    result = classifier("xqzv wrrpl", lang)
    assert result.skipped or getattr(result.probabilities, result.label) < 0.6
