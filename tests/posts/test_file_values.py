from datetime import UTC, datetime

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import NoLabelsError, read_labelled
from moodwire.posts.files.settings import ReadSettings
from tests.support.files import json_lines, posts, save

NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"


def column(name, *cells):
    return f"{name};text\n" + "".join(f"{cell};hello\n" for cell in cells)


def ids(name, content):
    return [post.id for post in posts(name, content)]


def dates(*cells, **options):
    return [post.created_at for post in posts("a.csv", column("date", *cells), **options)]


def labels(name, *cells, **options):
    path = save("a.csv", column(name, *cells))
    return [row.label for row in read_labelled(path, ReadSettings(**options))]


def test_missing_ids_are_distinct_and_stable():
    monday = ids("monday.txt", "thanks\nthanks\nbye")
    assert len({*monday, *ids("tuesday.txt", "thanks\nthanks\nhello\n")}) == 6
    assert monday == ids("copy.csv", "text\nthanks\nthanks\nbye\n")


def test_rows_added_later_change_no_id():
    start = "".join(f"post {number}\n" for number in range(20))
    assert ids("a.txt", start + "one more\n")[:20] == ids("a.txt", start)


def test_ids_are_unwrapped():
    assert ids("a.csv", column("id", '="007"', "'17", "18.0", " 19 ")) == ["007", "17", "18", "19"]


@pytest.mark.parametrize("cell", ["1.58283E+18", "1,58283E+18", "1582825767519800000"])
def test_rounded_ids_do_not_merge_posts(cell, caplog):
    assert len(set(ids("a.csv", column("id", cell, cell, cell)))) == 3
    assert f"line 2: the id '{cell}' was rounded by a spreadsheet" in caplog.text


@pytest.mark.parametrize(
    "cell",
    [
        *("2027-01-13 09:30", "2027-01-13T10:30:00+01:00", "2027/01/13 09:30:00"),
        *("13/01/2027 09:30", "1/13/27 9:30 AM", "13.01.2027, 09:30:00", "13-Jan-27 09:30"),
        *("Wed Jan 13 09:30:00 +0000 2027", "Wed Jan 13 01:30:00 PST 2027"),
        *("January 13, 2027 at 9:30 am", "2027-01-13 09:30:00 UTC", "13 januari 2027 09:30"),
        *("1799832600", "1799832600000", "46400.3958333333", "20270113093000"),
    ],
)
def test_spellings_of_a_date(cell):
    assert dates(cell) == [datetime(2027, 1, 13, 9, 30, tzinfo=UTC)]


def test_date_and_time_may_have_a_column_each():
    (post,) = posts("a.csv", "Date,Time,Text\n2027-01-13,9:30,hi\n")
    assert post.created_at == datetime(2027, 1, 13, 9, 30, tzinfo=UTC)


def test_day_and_month_follow_the_other_rows_or_the_flag():
    assert dates("01/02/2027", "13/02/2027")[0].month == 2
    assert dates("01/02/2027", "02/13/2027")[0].month == 1
    assert dates("01/02/2027", date_order="mdy")[0].month == 1


@pytest.mark.parametrize(
    ("cell", "fix"),
    [
        ("01/02/2027", "--date-order"),
        ("yesterday", "write it as"),
        ("2027", "write it as"),
        ("May 2027", "write it as"),
    ],
)
def test_an_unclear_date_is_not_guessed_and_keeps_its_post(cell, fix, caplog):
    assert dates("", cell) == [None, None]
    assert f"line 3: the date '{cell}'" in caplog.text
    assert fix in caplog.text


def test_spellings_of_a_language():
    cells = ["NL", "nl_BE", "Dutch", "nld", "English (US)", "und", "N/A", "", "iw"]
    found = [post.lang for post in posts("a.csv", column("language", *cells))]
    assert found == ["nl", "nl", "nl", "nl", "en", None, None, None, "he"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("label", ["NEG", " Objective ", "Positive."]),
        ("Sentiment", ["negatief", "neutraal", "very positive"]),
        ("label", ["-1", "0", "+1.0"]),
        ("polarity", ["0", "2", "4"]),
        ("label", ["1", "3", "5"]),
        ("Stars", ["2", "3", "4,5"]),
        ("label", ["1 star", "3/5", "★★★★☆"]),
    ],
)
def test_spellings_of_labels(name, cells):
    assert labels(name, *cells) == [NEGATIVE, NEUTRAL, POSITIVE]


def test_numbers_on_no_usual_scale_need_a_map():
    with pytest.raises(MoodwireError, match=r"'0', '1', '2' could mean .* --label-map"):
        labels("label", 0, 1, 2)
    mapped = labels("label", 0, 1, 2, label_map="0=neutral, 1=pos, 2=negative")
    assert mapped == [NEUTRAL, POSITIVE, NEGATIVE]


def test_ratings_out_of_ten_are_not_taken_for_stars():
    with pytest.raises(MoodwireError, match="--label-map"):
        labels("rating", 4, 5, 9, 10)


def test_rows_without_a_known_label_are_reported(caplog):
    assert labels("label", "pos", "mixed", "") == [POSITIVE]
    assert "line 3: unknown label 'mixed'" in caplog.text
    assert "no label: 1, the first on line 4" in caplog.text


def test_a_file_without_labels_says_so():
    with pytest.raises(NoLabelsError, match="no labels among 'verdict', 'text'"):
        labels("verdict", "pos")


@pytest.mark.parametrize(("name", "label"), [("a.pos", POSITIVE), ("a.NEG", NEGATIVE)])
def test_the_ending_can_be_the_label(name, label):
    rows = read_labelled(save(name, 'text\n{"so": "odd"}\n'))
    assert [(row.post.text, row.label) for row in rows] == [
        ("text", label),
        ('{"so": "odd"}', label),
    ]


def test_other_columns_stay_at_hand():
    (row,) = read_labelled(
        save("a.jsonl", json_lines({"text": "a", "label": "pos", "Target": "Zorbix"}))
    )
    assert (row.get("target"), row.get("topic")) == ("Zorbix", None)
