"""The review queue and the live accuracy read a post as the worker did."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from moodwire.models.classifier import Classifier
from moodwire.models.registry import SHIPPED
from moodwire.posts.brands import Brands, LiveBrands
from moodwire.posts.record import LABELS
from moodwire.stream.monitor import known_brands, queries
from moodwire.stream.monitor.database import reading, store_path
from moodwire.stream.monitor.labels import review
from moodwire.stream.monitor.store import Store
from moodwire.stream.publisher import Publisher
from tests.support.monitor import add, running_monitor, scored, until, vote
from tests.support.slang import talk

reviewer = review.Reviewer(lambda: SHIPPED)


def score(store, brands, count):
    """Posts about a brand whose name, if the model saw it, would turn them around."""
    texts = [text.replace("Zorbix", "Awful Garbage") for text, _ in talk(count)]
    posts = Classifier(SHIPPED, brands=brands)(texts, "en")
    assert [p.label for p in posts] != [p.label for p in Classifier(SHIPPED)(texts, "en")]
    add(store, *posts)
    return posts


@pytest.mark.parametrize(
    ("brands", "told"),
    [({"shop": '"awful garbage"'}, True), ({"Awful Garbage": '"awful garbage"'}, False)],
)
def test_people_who_agree_with_the_worker_find_it_always_right(monitor_store, brands, told):
    if told:
        known_brands.remember(monitor_store.db, Brands(brands))
    for post in score(monitor_store, brands, 30):
        vote(monitor_store, post, post.label, set_aside=True)
    add(monitor_store, skipped := scored(label=None, text="Dzień dobry wszystkim", lang="pl"))
    vote(monitor_store, skipped, "negative", set_aside=True)
    accuracy = reviewer.accuracy(monitor_store.db)
    assert (accuracy.posts, accuracy.share) == (30, 1)


def test_the_queue_chooses_by_the_workers_doubts(monitor_store):
    known_brands.remember(monitor_store.db, brands := Brands({"shop": '"awful garbage"'}))
    score(monitor_store, brands, 60)

    def margin(item):
        *_, second, first = sorted(getattr(item.post.probabilities, label) for label in LABELS)
        return first - second

    def chosen(count):
        request = review.Request(labeller="anna", count=count, strategy="boundary")
        return [i for i in reviewer.queue(monitor_store.db, request) if i.reason == "chosen"]

    assert max(map(margin, chosen(5))) <= sorted(map(margin, chosen(60)))[7]


def test_a_name_that_is_no_phrase_is_passed_over(monitor_store):
    add(monitor_store, post := scored(text="so, zorbix", brands=['"', "---", "zorbix"]))
    assert known_brands.as_the_worker_read(monitor_store.db, [post]) == ["so, @user"]


def test_a_store_of_the_first_release_learns_its_brands(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format_1.sqlite"), tmp_path / "old.sqlite")
    with reading(path) as db:
        before, names = list(queries.newest_judged(db, 100)), known_brands.recall(db).names
    with closing(Store(path)) as store:
        known_brands.remember(store.db, Brands(told := dict.fromkeys(names, "kettle")))
        assert known_brands.recall(store.db).queries == told != {}
        assert list(queries.newest_judged(store.db, 100)) == before


async def test_the_monitor_notes_its_brands_and_their_edits(embedded_cluster, tmp_path):
    def noted():
        with reading(store_path(tmp_path)) as db:
            return known_brands.recall(db, [scored(brands=["shop"])]).queries["shop"]

    brands = LiveBrands((told := {"shop": "zorbix"}).copy)
    async with (
        Publisher(embedded_cluster) as publisher,
        running_monitor(publisher, tmp_path, brands=brands),
    ):
        assert noted() == "zorbix"
        told["shop"] = "quellon"
        await until(lambda: noted() == "quellon")
