"""The review queue, and labels as CSV."""

import csv
import json
from collections import Counter

import pytest
from click.testing import CliRunner

from moodwire.cli.commands.labels import labels
from moodwire.models.near_duplicates import first_alike
from moodwire.models.registry import Registry
from moodwire.models.selection import BEST_STRATEGY, STRATEGIES
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.monitor.labels import cases, review
from moodwire.stream.monitor.labels.consensus import read_consensus
from moodwire.stream.monitor.labels.review import Request, Reviewer
from moodwire.training.active.lessons import read_lessons
from tests.support.monitor import add, scored, stored_posts, vote
from tests.support.slang import scored_talk
from tests.support.worker import SAMPLE_MODEL

reviewer = Reviewer(lambda: SAMPLE_MODEL)


def queue(store, labeller="anna", count=20, strategy=BEST_STRATEGY, **more):
    request = Request(labeller=labeller, count=count, strategy=strategy, **more)
    return reviewer.queue(store.db, request)


def run(*arguments):
    return CliRunner().invoke(labels, list(map(str, arguments)), catch_exceptions=False).stdout


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_fifth_of_the_queue_is_random_and_no_post_is_like_another(monitor_store, strategy):
    spam = [scored(text=f"@user{n} win a free kettle today, code {n}") for n in range(100, 400)]
    add(monitor_store, *scored_talk(300), *spam)
    items = queue(monitor_store, strategy=strategy)
    assert Counter(item.reason for item in items) == {"chosen": 16, "random": 4}
    assert first_alike([item.post.text for item in items]).tolist() == list(range(20))


def test_the_queue_leaves_out_what_is_not_worth_asking(monitor_store):
    wanted, done, passed = scored_talk(3)
    like_done = scored(text=f"{done.text} too", lang="en")
    others = scored(repost=True, lang="en"), scored(label=None, lang="en"), scored(lang="nl")
    add(monitor_store, wanted, done, passed, like_done, *others)
    vote(monitor_store, done, "neutral")
    items = queue(monitor_store, lang="en", skipped={cases.digest(passed.text)})
    assert [item.post for item in items] == [wanted]


def test_no_strategy_takes_a_post_that_could_be_drawn_at_random(monitor_store):
    add(monitor_store, *scored_talk(100))
    offered = {(i.post.id, i.reason) for _ in range(5) for i in queue(monitor_store, count=50)}
    assert len(offered) == len(dict(offered))


def test_labels_steer_the_queue_unless_set_aside_or_from_x(monitor_store, monkeypatch):
    used = []

    def choose_next(strategy, count, probabilities, features, classes, random):
        used.extend(classes)
        return []

    monkeypatch.setattr(review, "choose_next", choose_next)
    plain, aside, *others = scored_talk(40, source="bluesky")
    add(monitor_store, plain, aside, from_x := scored(source="x"), *others)
    vote(monitor_store, plain, "positive")
    vote(monitor_store, aside, "neutral", set_aside=True)
    vote(monitor_store, from_x, "negative")
    queue(monitor_store)
    assert used == [2]


def test_retraining_gets_posts_of_labelled_brands_that_cannot_be_drawn_at_random(monitor_store):
    add(monitor_store, *(posts := scored_talk(100)), *scored_talk(50, 1, brands=["quux"]))
    assert review.posts_like_labelled(monitor_store.db) == []
    for post in posts[:15]:
        vote(monitor_store, post, post.label)
    drawn = {item.post.id for item in queue(monitor_store, count=100) if item.reason == "random"}
    offered = {post.id for post in review.posts_like_labelled(monitor_store.db)}
    assert drawn
    assert len(offered) > 50
    assert offered <= {post.id for post in posts} - drawn


def test_others_give_second_opinions_and_a_tie_goes_back_to_each_once(monitor_store):
    add(monitor_store, post := scored())
    vote(monitor_store, post, "negative", "anna")

    def reasons():
        return [[i.reason for i in queue(monitor_store, name)] for name in ("anna", "ben", "cem")]

    assert reasons() == [[], ["second-opinion"], ["second-opinion"]]
    vote(monitor_store, post, "neutral", "ben")
    assert reasons() == [["tie"]] * 3
    vote(monitor_store, post, "negative", "anna", firm=True)
    assert reasons() == [[], ["tie"], ["tie"]]
    vote(monitor_store, post, "negative", "ben", firm=True)
    assert reasons() == [[]] * 3


def test_only_random_posts_count_in_the_live_accuracy(monitor_store):
    add(monitor_store, *(posts := [scored(text="I love it, wonderful") for _ in range(15)]))
    for post in posts[10:]:
        vote(monitor_store, post, "negative")
    assert reviewer.accuracy(monitor_store.db) is None
    for post, label in zip(posts, ["positive"] * 8 + ["negative"] * 2, strict=False):
        vote(monitor_store, post, label, set_aside=True)
    accuracy = reviewer.accuracy(monitor_store.db)
    assert (accuracy.posts, accuracy.share) == (10, 0.8)
    assert accuracy.interval == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_an_export_is_safe_in_a_spreadsheet_and_comes_back_whole(monitor_store, tmp_path):
    texts = ['=HYPERLINK("a")', "@zorbix; crème,\n😀", "'+1", "-", "0012", "RT @a: so &amp; so"]
    posts = [scored(10**18 + n, text=text, lang="nl") for n, text in enumerate(texts, 1)]
    add(monitor_store, *posts)
    for post in posts:
        vote(monitor_store, post, "negative", "=anna", set_aside=post is posts[1])
    vote(monitor_store, posts[0], "positive", "ben")
    vote(monitor_store, posts[1], "neutral", "ben", towards="@zorbix")
    first, second, elsewhere = tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "elsewhere"
    run("export", "--out", first)
    assert not any(cell[:1] in tuple("=+-@") for row in read_csv(first) for cell in row.values())
    assert "8 already there" in run("import", first)
    assert "8 new" in run("import", first, "--data-dir", elsewhere)
    run("export", "--out", second, "--data-dir", elsewhere)
    assert second.read_bytes() == first.read_bytes()
    assert read_consensus(elsewhere) == read_consensus(monitor_store.path.parent)
    run("export", "--rows", "training", "--out", first)
    assert len(read_csv(first)) == 4
    run("export", "--rows", "set-aside", "--out", first)
    assert [row["id"] for row in read_csv(first)] == [f"'{posts[1].id}"]


def test_two_people_fill_in_the_queue_in_a_spreadsheet(monitor_store, tmp_path):
    Registry(monitor_store.path.parent).promote(SAMPLE_MODEL)
    add(monitor_store, *scored_talk(200))
    run("queue", "--count", 10, "--out", tmp_path / "anna.csv")
    rows = read_csv(tmp_path / "anna.csv")
    for name, answers in {"anna": ["Negative"] * 10, "ben": ["neg"] * 8 + ["pos", ""]}.items():
        with (tmp_path / f"{name}.csv").open("w", encoding="cp1252", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=";")
            writer.writeheader()
            writer.writerows(row | {"label": a} for row, a in zip(rows, answers, strict=True))
    run("import", "anna.csv", "ben.csv")
    status = json.loads(run("status", "--json"))
    assert (status["labellers"], status["set_aside"]) == ({"anna": 10, "ben": 9}, 2)
    assert (status["ties"], status["agreement"]) == (1, pytest.approx(8 / 9))
    assert "Agreement: 89% on 9 shared posts" in run("status")
    with pytest.raises(MoodwireError, match="may hold someone's labels"):
        run("queue", "--out", "anna.csv")


@pytest.mark.parametrize("saved", ["?? crème Zorbix ?ey", "? crème Zorbix sey"])
def test_a_label_finds_its_post_after_excel_has_lost_the_emoji(monitor_store, tmp_path, saved):
    add(monitor_store, post := scored(1, "positive", text="😡 crème Zorbix şey"))
    (tmp_path / "anna.csv").write_text(f"id;text;label\n1;{saved};negative\n", "cp1252")
    run("import", "anna.csv")
    assert [each.label for each in stored_posts(monitor_store.db)] == ["negative"]
    assert [each.text for each in read_consensus(monitor_store.path.parent)] == [post.text]


def test_a_tie_sent_back_by_csv_gives_nobody_a_second_vote(monitor_store, tmp_path):
    add(monitor_store, post := scored(1))
    vote(monitor_store, post, "negative", "anna")
    vote(monitor_store, post, "neutral", "ben")
    run("queue", "--labeller", "Anna", "--out", sheet := tmp_path / "round-2.csv")
    (row,) = read_csv(sheet)
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([row, (row | {"label": "negative"}).values()])
    run("import", sheet)
    assert "1 already there" in run("import", sheet)
    assert read_consensus(monitor_store.path.parent) == []
    assert [len(queue(monitor_store, name)) for name in ("anna", "ben")] == [0, 1]


def test_an_old_export_brings_back_no_deleted_post_and_no_older_label(monitor_store):
    add(monitor_store, *(posts := [scored(1), scored(2)]))
    for post in posts:
        vote(monitor_store, post, "negative")
    run("export", "--out", "old.csv")
    add(monitor_store, deleted=["1"])
    vote(monitor_store, posts[1], "neutral", time=2 * 10**9)
    assert "1 left out, as the platform deleted their posts, 1 older" in run("import", "old.csv")
    assert [(p.id, p.label) for p in read_consensus(monitor_store.path.parent)] == [
        ("2", "neutral")
    ]


def test_an_imported_label_reaches_its_own_post_and_no_namesake(monitor_store, tmp_path):
    add(monitor_store, namesake := scored(1, text="another post"))
    (tmp_path / "in.csv").write_text("id,text,label\n1,so bad,negative\n2,so dull,negative\n")
    run("import", "in.csv")
    add(monitor_store, scored(2, text="so dull"))
    first, second = stored_posts(monitor_store.db)
    assert (first, second.label, second.brands[0].label) == (namesake, "negative", "negative")
    assert len(read_consensus(monitor_store.path.parent)) == 2


def test_a_file_that_contradicts_itself_is_refused_whole(monitor_store, tmp_path):
    (tmp_path / "in.csv").write_text("id,text,label\n1,so so,negative\n1,so so,neutral\n")
    with pytest.raises(MoodwireError, match=r"in\.csv, line 3: 'in' gives this post a second"):
        run("import", "in.csv")
    assert cases.latest(monitor_store.db) == []


def test_two_peoples_files_of_one_name_do_not_replace_each_other(monitor_store, tmp_path):
    for name, label in {"anna": "negative", "ben": "neutral"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "queue.csv").write_text(f"id,text,label\n1,so so,{label}\n")
    with pytest.raises(MoodwireError, match="each with its --labeller"):
        run("import", "anna/queue.csv", "ben/queue.csv")
    assert cases.latest(monitor_store.db) == []


def test_an_export_teaches_what_the_store_would(monitor_store, tmp_path):
    won, tied, about_brand = posts = [scored(n) for n in range(3)]
    add(monitor_store, *posts)
    for name, label in {"anna": "negative", "ben": "neutral", "cem": "neutral"}.items():
        vote(monitor_store, won, label, name)
    vote(monitor_store, tied, "negative", "anna")
    vote(monitor_store, tied, "positive", "ben")
    vote(monitor_store, about_brand, "negative", towards="zorbix")
    run("export", "--out", sheet := tmp_path / "labels.csv")
    lessons = read_lessons([sheet], ReadSettings(), set_aside=False)
    assert {(one.text, one.label) for one in lessons} == {(won.text, "neutral")}
