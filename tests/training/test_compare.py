import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from bs4 import BeautifulSoup

from moodwire.models.registry import SHIPPED
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.compare import experiment
from moodwire.training.compare.classifiers import CLASSIFIERS
from moodwire.training.compare.documents import Document
from moodwire.training.compare.recipes import choose, load_recipes
from moodwire.training.compare.run import compare_files
from moodwire.training.compare.settings import CompareSettings
from moodwire.training.compare.splits import Labelled, folds_of
from moodwire.training.compare.tables import describe, notes
from tests.support.sentences import labelled_sentences, write_rows

ENGLISH = [row for row in labelled_sentences() if row["lang"] == "en"]
TRAINING = [row for row in ENGLISH if "flight" not in row["text"]]
TEST = [row for row in ENGLISH if "flight" in row["text"]]
WORDS = 'features.words = {}\nclassifier = "logreg"\n'


def own_recipes(text):
    Path("mine.toml").write_text(text, "utf-8-sig")
    return load_recipes([Path("mine.toml")])


def compared(recipe, rows=TRAINING, test=TEST, **settings):
    recipes = choose(own_recipes(f"[recipes.mine]\n{recipe}"), ["mine"])
    return compare_files(
        write_rows(Path("posts.jsonl"), rows),
        test and write_rows(Path("test.jsonl"), test),
        recipes,
        lexicons=[],
        model=SHIPPED,
        settings=CompareSettings(**settings),
        read=ReadSettings(),
        out=Path("out") if settings.get("ablate") else None,
    )


def measured(*arguments, **settings):
    return compared(*arguments, **settings).recipes["mine"]


@pytest.mark.parametrize(
    "name", [name for name, kind in CLASSIFIERS.items() if kind.reads in ("features", "dense")]
)
def test_each_classifier_learns_blatant_posts(name):
    features = "{ words = {}, characters = {}, lexicon = true, encoding = true }"
    assert measured(f'classifier = "{name}"\nfeatures = {features}').accuracy > 0.8


@pytest.mark.parametrize("kind", ["word2vec", "fasttext", "doc2vec"])
def test_each_embedding_carries_the_words(kind):
    vectors = "{ dimensions = 30, epochs = 300, skip_gram = true }"
    assert measured(f'classifier = "svm"\nfeatures.{kind} = {vectors}').accuracy > 0.7


@pytest.mark.parametrize(
    "recipe",
    [
        'based_on = "lstm"\noptions = { units = 16, dimensions = 16, epochs = 6, '
        'posts_per_step = 8, embeddings = "word2vec" }',
        'based_on = "cnn-word2vec"\noptions = { dimensions = 16, filters = 16, epochs = 15, '
        "posts_per_step = 16, learning_rate = 0.01 }",
    ],
    ids=["lstm", "cnn"],
)
def test_the_networks_learn_blatant_posts(recipe):
    assert measured(recipe).accuracy > 0.8


def test_the_serving_cnn_answers_in_the_labels_of_the_file_or_skips():
    foreign = {"text": "բարև բոլորին, ինչպես եք այսօր", "lang": "hy", "label": "positive"}
    result = measured('based_on = "cnn"', test=[*TEST, foreign], classes=2)
    assert np.sum(result.confusion, axis=0)[[1, 3]].tolist() == [0, 1]
    assert notes(result)[0].startswith("skipped 1 ")
    assert result.accuracy > 0.8


def test_nothing_is_fitted_on_held_out_posts(monkeypatch):
    build, fitted = experiment.build_pipeline, []

    def watched(recipe, resources):
        pipeline = build(recipe, resources)
        fit = pipeline.fit
        pipeline.fit = lambda posts, classes: (fitted.append(posts), fit(posts, classes))
        return pipeline

    monkeypatch.setattr(experiment, "build_pipeline", watched)
    result = measured(WORDS + "grid.options.C = [1e-9, 1]", rows=ENGLISH)
    assert len(fitted) == 2 * 3 + 1
    assert not any("flight" in post.text for posts in fitted for post in posts)
    assert result.posts == len(TEST)


def test_a_repost_or_a_copy_with_another_link_shares_its_originals_fold():
    forms = "kettle {}", "RT @anna: Kettle {}", "@ben kettle {} https://t.co/a1"
    posts = [Document(form.format(n), "en") for form in forms for n in range(30)]
    for _, held in folds_of(Labelled(posts, np.arange(90) % 3), 5, seed=0):
        assert len(held.documents) == 18
        assert (
            len({post.text.lower().split("kettle")[1].split()[0] for post in held.documents}) == 6
        )


def test_random_labels_stay_at_chance_although_each_post_is_there_twice():
    random = np.random.default_rng(0)
    words = [a + b + c for a in "bcdfg" for b in "aeiou" for c in "hjklmnpqrstvwxz"]
    rows = [
        {"text": " ".join(random.choice(words, 8)), "lang": "en", "label": label}
        for label in ["positive", "negative"] * 150
    ]
    result = measured('based_on = "tfidf-top500"', rows * 2, None)
    assert result.posts == 600
    assert result.accuracy < 0.6


def test_grid_search_chooses_across_any_setting():
    result = measured(WORDS + "grid.features.words.min_posts = [10_000, 1]", test=None, folds=2)
    assert result.chosen == [{"features.words.min_posts": 1}] * 2
    assert list(measured(WORDS, grid_search=True).chosen[0]) == ["options.C"]


def test_ablation_names_the_posts_that_a_step_fixes_and_they_stay_text():
    markup = "<script>alert(1)</script>\x1b[2J"

    def turns(*things):
        orders = {"positive": "bad but good", "negative": "good but bad"}
        return [
            {"text": f"{markup} {thing} {words}", "lang": "en", "label": label}
            for thing in things
            for label, words in orders.items()
        ]

    recipe = 'steps = ["but"]\nfeatures.words.ngrams = [1, 1]\nclassifier = "logreg"'
    comparison = compared(recipe, turns("tea", "jam", "pie"), turns("egg", "ham"), ablate=True)
    but, pairs = (comparison.recipes["mine"].ablation[step] for step in ("but", "pairs"))
    assert (but.in_recipe, but.accuracy_gained, but.fixed, but.broken) == (True, 0.5, 2, 0)
    assert (pairs.in_recipe, pairs.accuracy_gained) == (False, 0)
    assert "alert" in describe(comparison)
    assert "\x1b" not in describe(comparison)
    report = BeautifulSoup(Path("out/report.html").read_text("utf-8"), "lxml")
    assert "<script>alert(1)</script>" in report.select_one("td.post").text
    assert not report.select("script, [href], [src]:not([src^='data:'])")


@pytest.mark.parametrize(
    ("rows", "test", "reason"),
    [
        (TEST, TEST, "drop --test"),
        (TRAINING[:4], None, "needs 5 different negative posts"),
        ([row for row in TRAINING if row["label"] != "neutral"], TEST, "--classes 2"),
    ],
)
def test_files_that_cannot_be_compared_say_why(rows, test, reason):
    with pytest.raises(MoodwireError, match=reason):
        compared(WORDS, rows, test)


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        ('classifier = "os.getcwd"', "no classifier"),
        ('classifier = "svm"', "needs features"),
        (WORDS + 'steps = ["stemming"]', "stemming"),
        (WORDS + "options.depth = 3", "wrong options"),
        (WORDS + "grid.options.depth = [3]", "wrong options"),
        (WORDS + "grid.classifier.C = [3]", "not a setting"),
        (WORDS + f"grid.options.C = {list(range(1001))}", "1,000 points"),
        ('based_on = "ngram"\nfeatures.words.ngrams = [3, 1]', "shortest"),
        ('based_on = "ngrams"', "did you mean ngram"),
        ('based_on = "cnn"\nsteps = ["stem"]', "remove the steps"),
        ('based_on = "cnn"\noptions.folder = "x"', "--model"),
        ('based_on = "cnn-word2vec"\noptions.filters = 0', "filters"),
        ("classifier = svm", "not valid TOML"),
    ],
)
def test_a_wrong_recipe_is_refused_before_anything_runs(recipe, reason):
    with pytest.raises(MoodwireError, match=f"mine.toml.*{reason}"):
        own_recipes(f"[recipes.mine]\n{recipe}")


def test_a_recipe_can_build_on_another_and_name_several_classifiers():
    recipes = own_recipes('[recipes.my]\nbased_on = "ngram"\nclassifier = ["knn", "gbt"]')
    expected = msgspec.structs.replace(
        recipes["ngram"], classifier="knn", options={}, description=""
    )
    assert recipes["my-knn"] == expected
    assert list(choose(recipes, ["my", "ngram"])) == ["my-knn", "my-gbt", "ngram"]
    assert len(choose(recipes, ["grid"])) == 18


def test_the_command_goes_on_past_a_failing_recipe(cli):
    own_recipes(f"[recipes.broken]\n{WORDS}options.C = -1")
    write_rows(Path("posts.jsonl"), ENGLISH)
    recipes = ["--recipe=broken", "--recipe=ngram-lex-enc", "--recipe=tfidf-logreg"]
    done = cli("compare", "posts.jsonl", "--recipes", "mine.toml", *recipes, "--out", "out")
    assert done.returncode == 1
    assert "fold 5 of 5" in done.stderr
    assert "ngram-lex-enc" in done.stdout
    results = json.loads(Path("out/results.json").read_text())["recipes"]
    assert "'C' parameter" in results["broken"]["error"]
    assert results["ngram-lex-enc"]["macro_f1"] > 0.9
    assert results["tfidf-logreg"]["macro_f1"] > 0.9
    assert "broken" in Path("out/report.html").read_text("utf-8")
