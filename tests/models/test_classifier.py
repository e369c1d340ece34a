import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest

from moodwire.models import Classifier
from moodwire.models.artifact import ArtifactError
from moodwire.models.registry import Registry
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import BrandSentiment, Post, Scored, encode

BRANDS = {"zorbix": "zorbix", "quellon": 'quellon OR "het grote bedrijf"'}


@pytest.fixture(scope="module")
def classifier():
    return Classifier(brands=BRANDS)


@pytest.fixture(scope="module")
def plain():
    return Classifier()


def verdict(record):
    return record.lang, record.label, record.probabilities


def test_a_record_keeps_the_post_and_adds_the_verdict(classifier):
    then = datetime(2027, 1, 2, tzinfo=UTC)
    post = Post("7", "I love Zorbix, it is wonderful", then, "x", None, "9", True, then)
    (record,) = classifier.score([post])
    assert msgspec.json.decode(encode(record), type=Post) == msgspec.structs.replace(
        post, lang="en"
    )
    assert msgspec.json.decode(encode(record), type=Scored) == record
    assert (record.label, record.model, record.skipped) == ("positive", classifier.version, None)
    assert record.brands == [BrandSentiment("zorbix", "positive", record.score)]
    negative, neutral, positive = msgspec.structs.astuple(record.probabilities)
    assert record.score == round(positive - negative, 4)
    assert negative + neutral + positive == pytest.approx(1, abs=2e-4)
    assert neutral == round(neutral, 4)


def test_a_skipped_post_keeps_its_place_and_its_brands(classifier):
    records = classifier(["", "Zorbix работает очень плохо сегодня, а Quellon хорошо", "I hate it"])
    assert [record.skipped for record in records] == ["no_text", "unsupported_language", None]
    assert verdict(records[1])[1:] == (None, None)
    assert records[1].brands == [BrandSentiment(name, None, None) for name in BRANDS]
    assert records[0].brands == records[2].brands == []


def test_one_text_or_many(classifier):
    assert classifier("I hate it, terrible").label == "negative"
    assert [record.id for record in classifier(iter("ab"))] == ["0", "1"]
    assert classifier([]) == []
    assert classifier("super", lang="nl").lang == "nl"


@pytest.mark.parametrize("bad", [None, float("nan"), b"bytes"])
def test_what_is_no_text_is_named(classifier, plain, bad):
    for each in classifier, plain:
        with pytest.raises(MoodwireError, match="text 1 is"):
            each(["fine", bad])


def test_a_post_may_come_from_a_data_frame(classifier):
    (record,) = classifier.score([Post("1", "I love Zorbix", lang=np.nan, repost=np.True_)])
    assert (record.lang, record.label, len(record.brands)) == ("en", "positive", 1)


def test_bad_arguments(plain):
    with pytest.raises(MoodwireError, match="post 0 is a str; `score` takes Post records"):
        plain.score(["I love it"])
    with pytest.raises(MoodwireError, match="map names to queries"):
        Classifier(brands=["klm"])
    with pytest.raises(MoodwireError, match="unknown device"):
        Classifier(device="cuda")
    with pytest.raises(MoodwireError, match="neither a model version nor a folder"):
        Classifier("absent")


@pytest.mark.parametrize("template", ["{} opens at nine", "{}'s app, hm", "top, {}", "{}"])
def test_swapping_one_brand_for_another_changes_nothing(template):
    names = ["Zorbix", "@zorbix", "#Zorbix", "Awful", "Het Grote Bedrijf"]
    classifier = Classifier(brands={**BRANDS, "awful": "awful"})
    first, *others = classifier([template.format(name) for name in names])
    for record in others:
        assert verdict(record) == verdict(first)
        assert [brand.score for brand in record.brands] == [first.score]


def test_topic_words_reach_the_model(plain):
    classifier = Classifier(brands={"klm": "klm (delayed OR awful)"})
    assert verdict(classifier("KLM is awful")) == verdict(plain("@user is awful"))


def test_each_brand_is_judged_from_its_own_passage(classifier):
    template = "I love {}, it is wonderful, but I hate {}, it is terrible"
    for names in ("zorbix", "quellon"), ("quellon", "zorbix"):
        brands = classifier(template.format(*names)).brands
        assert [brand.name for brand in brands] == list(names)
        assert [brand.label for brand in brands] == ["positive", "negative"]


def test_a_post_that_two_rules_match_is_one_record_with_both_brands(classifier):
    record = classifier("Left awful Quellon for Zorbix and I love it")
    quellon, zorbix = record.brands
    assert (quellon.name, zorbix.name) == ("quellon", "zorbix")
    assert quellon.score < zorbix.score


def test_brands_named_together_share_the_verdict_of_the_post(classifier):
    record = classifier("Zorbix and Quellon are both terrible")
    assert [brand.score for brand in record.brands] == [record.score] * 2
    twice = Classifier(brands={"all": "zorbix", "delays": "zorbix late"})
    record = twice("I love Zorbix. But Zorbix is late")
    assert [brand.score for brand in record.brands] == [record.score] * 2


def test_lang_goes_by_the_decided_language():
    classifier = Classifier(brands={"nl": "zorbix lang:nl", "en": "zorbix lang:en", "q": "quellon"})
    texts = ["Zorbix is vandaag weer veel te laat", "Zorbix is late again but Quellon is on time"]
    names = [[brand.name for brand in record.brands] for record in classifier(texts)]
    assert names == [["nl"], ["en", "q"]]


def test_the_longest_post_can_be_all_short_names():
    classifier = Classifier(brands={"a": "a", "b": "b"})
    records = classifier([("a is good, b is bad. " * 5000)[:100_000]] * 11, lang="en")
    assert [[brand.name for brand in record.brands] for record in records] == [["a", "b"]] * 11
    with pytest.raises(MoodwireError, match="longer than 100,000"):
        classifier("a" * 100_001)


TEXTS = [
    f"{opening} {brand} {closing} {number}"
    for number in range(90)
    for opening in ("I love", "Never again", "")
    for brand in ("Zorbix", "Quellon but not Zorbix", "it")
    for closing in ("today", "what a terrible day", "wat een mooie dag")
]


def results(records):
    return [(*verdict(record), record.brands) for record in records]


def test_a_result_does_not_depend_on_its_batch(classifier):
    together = results(classifier(TEXTS))
    assert together[::25] == results(map(classifier, TEXTS[::25]))


def test_threads_can_share_a_classifier(classifier):
    shared = Classifier(brands=BRANDS)
    batches = [TEXTS[start::40] for start in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(shared, batches))
    assert found == list(map(classifier, batches))


def test_model_and_brands_swap_independently(make_model, tmp_path):
    classifier = Classifier(brands=BRANDS)
    shipped = classifier.version
    classifier.use_model(make_model("other", 1))
    record = classifier("Zorbix is on time today")
    assert shipped != record.model == classifier.version
    assert [brand.name for brand in record.brands] == ["zorbix"]

    classifier.use_brands({"time": '"on time"'})
    with pytest.raises(ArtifactError):
        classifier.use_model(tmp_path)
    with pytest.raises(MoodwireError):
        classifier.use_brands({"broken": "("})
    after = classifier("Zorbix is on time today")
    assert after.model == record.model
    assert [brand.name for brand in after.brands] == ["time"]


def test_a_classifier_as_it_is_now_ignores_later_swaps():
    classifier = Classifier(brands=BRANDS)
    steady = classifier.as_now()
    classifier.use_brands({})
    assert [len(each("Zorbix is late").brands) for each in (steady, classifier)] == [1, 0]


def test_the_default_model_is_the_one_that_serves(make_model, tmp_path):
    version = Registry(tmp_path / "data").promote(make_model("promoted", 2))
    assert Classifier().version == Classifier(version).version == version
    assert Classifier(data_dir=tmp_path / "elsewhere").version != version


def test_the_examples_in_the_docs_run(capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert "quellon negative" in capsys.readouterr().out
