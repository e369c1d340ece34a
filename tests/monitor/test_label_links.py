"""A label outlives retention but never a delete, whatever became of its row's id."""

from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from moodwire.cli.commands.labels import labels
from moodwire.posts.files.cells import made_up_id
from moodwire.stream.monitor.database import DAY
from moodwire.stream.monitor.labels import cases, linking
from tests.support.monitor import NOON, add, scored, stored_posts, vote

ID = 1377650090978992134
TEXT = "confidential crème 😡"
ROUNDED = ["1.37765E+18", "1,37765E+18", "1377650090978990000", "1.377650090978992e+18"]


def take_in(*rows, name="anna.csv"):
    lines = [f"{id_};{text};negative\n" for id_, text in rows]
    Path(name).write_text("".join(["id;text;label\n", *lines]), "cp1252", "replace")
    return CliRunner().invoke(labels, ["import", name], catch_exceptions=False).stdout


def labelled(store):
    return {post.text for post in stored_posts(store.db, categories=["negative"])}


def holds_text(store):
    store.wipe_log()
    return any(b"confidential" in path.read_bytes() for path in store.path.parent.iterdir())


@pytest.mark.parametrize("cell", [*ROUNDED, ""])
@pytest.mark.parametrize("days", [0, 31])
def test_a_row_whose_id_is_rounded_or_missing_finds_its_post(monitor_store, cell, days):
    add(monitor_store, scored(ID, text=TEXT), scored(ID + 1, text=f"not {TEXT}"))
    assert "1 new" in take_in((cell, TEXT))
    assert labelled(monitor_store) == {TEXT}
    monitor_store.expire(NOON + days * DAY)
    assert "1 already there" in take_in((cell, TEXT))
    add(monitor_store, deleted=[str(ID), str(ID + 1)])
    assert not holds_text(monitor_store)


def test_an_id_may_end_in_zeros_where_the_others_are_whole():
    assert "2 new" in take_in((ID, "one post"), (ID - 134, "another"))


def test_a_workbook_rounds_ids_too(monitor_store):
    add(monitor_store, scored(ID, text=TEXT))
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "text", "label"])
    workbook.active.append([float(ID), TEXT, "negative"])
    workbook.save("anna.xlsx")
    CliRunner().invoke(labels, ["import", "anna.xlsx"], catch_exceptions=False)
    assert [case.post.id for case in cases.latest(monitor_store.db)] == [str(ID)]


@pytest.mark.parametrize("cell", ROUNDED)
def test_a_rounded_id_tells_copies_apart_and_brings_no_deleted_post_back(monitor_store, cell):
    add(monitor_store, scored(ID, text=TEXT), scored(ID + 10**15, text=TEXT))
    take_in((cell, TEXT))
    assert [case.post.id for case in cases.latest(monitor_store.db)] == [str(ID)]
    add(monitor_store, deleted=[str(ID)])
    assert "1 left out, as a spreadsheet rounded their ids" in take_in((cell, TEXT))
    assert cases.latest(monitor_store.db) == []


def test_a_delete_finds_a_label_that_came_without_an_id_before_its_post(monitor_store):
    take_in(("", "confidential words"))
    add(monitor_store, scored(ID, text="confidential words"))
    add(monitor_store, deleted=[str(ID)])
    assert not holds_text(monitor_store)


@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize("written", ["7", "7~{}"])
@pytest.mark.parametrize("deleted", ["7", "7~{}"])
def test_a_label_follows_a_row_that_was_renamed(monitor_store, label_first, written, deleted):
    text = "confidential words"
    row = written.format(cases.digest(text)), text
    add(monitor_store, first := scored(7, text="the first file's", source="file"))
    vote(monitor_store, first, "neutral")
    if label_first:
        take_in(row)
    add(monitor_store, scored(7, text=text, source="file"))
    assert ("1 already there" if label_first else "1 new") in take_in(row)
    assert labelled(monitor_store) == {text}
    add(monitor_store, deleted=[deleted.format(cases.digest(text))])
    assert "1 left out" in take_in(row)
    assert not holds_text(monitor_store)
    left = [case.post for case in cases.latest(monitor_store.db)]
    assert left == ([] if deleted == "7" else [first])


@pytest.mark.parametrize("label_first", [False, True])
def test_a_delete_reaches_a_renamed_row_whose_words_were_retyped(monitor_store, label_first):
    renamed = f"7~{cases.digest(TEXT)}"
    add(monitor_store, scored(7, text="the first file's", source="file"))
    add(monitor_store, scored(7, text=TEXT, source="file"))
    if label_first:
        assert "1 new" in take_in((renamed, "confidential cream"))
    add(monitor_store, deleted=[renamed])
    assert "1 left out" in take_in((renamed, "confidential cream"))
    assert not holds_text(monitor_store)


def test_a_delete_spares_the_label_of_another_post_with_the_same_words(monitor_store):
    survey = scored(made_up_id("0" * 12, 1, "Thank you!"), text="Thank you!", source="file")
    add(monitor_store, survey, scored(ID, text="thank you"))
    vote(monitor_store, survey, "negative")
    add(monitor_store, deleted=[str(ID)])
    assert [case.post.id for case in cases.latest(monitor_store.db)] == [survey.id]


def test_a_rounded_id_finds_a_post_that_was_read_with_one(monitor_store):
    add(monitor_store, scored(made_up_id("0" * 12, 1, TEXT), text=TEXT, source="file"))
    assert "1 new" in take_in((ROUNDED[0], TEXT))
    assert labelled(monitor_store) == {TEXT}


def test_a_rounded_id_finds_its_post_behind_many_with_its_words(monitor_store, monkeypatch):
    monkeypatch.setattr(linking, "_MOST_WITH_THE_SAME_WORDS", 5)
    later = (scored(ID + 10**15 + n, text=f"thanks again {n}") for n in range(20))
    add(monitor_store, scored(ID, text="thanks"), *later)
    assert "1 new" in take_in((ROUNDED[0], "thanks"))
    assert labelled(monitor_store) == {"thanks"}


def test_two_rows_without_ids_that_fit_one_post_may_differ(monitor_store):
    add(monitor_store, scored(ID, text="boarding now"))
    Path("a.csv").write_text("text,label\nboarding now,negative\nBoarding now!!!,positive\n")
    for outcome in "2 new", "2 already there":
        assert outcome in CliRunner().invoke(labels, ["import", "a.csv"]).stdout
    assert labelled(monitor_store) == {"boarding now"}
