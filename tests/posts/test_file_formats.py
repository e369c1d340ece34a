import csv
import gzip
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_batches, read_cells
from moodwire.posts.record import Post, encode
from tests.support.files import json_lines, posts, read, save, texts

HEADER = ["id", "created_at", "lang", "text"]
ROWS = [
    ["1582825767519809536", "2027-01-13T09:30:00Z", "en", 'The Zorbix café is "great", really'],
    ["1582825767519809537", "2027-01-02T10:00:00Z", "es", "Zorbix abre mañana;\nhoy no &amp; ya"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
POSTS = [Post(row[0], row[3], datetime.fromisoformat(row[1]), "file", row[2]) for row in ROWS]


def table(rows, separator=",", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **dialect).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


CSV = table([HEADER, *ROWS])
FORMS = {
    "a.jsonl": json_lines(*RECORDS),
    "lines.json": json_lines(*RECORDS).rstrip(),
    "gaps.jsonl": "\n" + json_lines(*RECORDS).replace("}\n", "}\r\n \r\n"),
    "joined.jsonl": b"".join(json_lines(record).encode("utf-8-sig") for record in RECORDS),
    "powershell.jsonl": json_lines(*RECORDS).encode("utf-16"),
    "array.json": json.dumps(RECORDS),
    "pretty.json": json.dumps(RECORDS, indent=2),
    "pandas.json": json.dumps([record | {"likes": float("nan")} for record in RECORDS]),
    "frame.json": json.dumps({key: dict(enumerate(r[key] for r in RECORDS)) for key in HEADER}),
    "sequence.json": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped.json": json.dumps({"count": 2, "posts": RECORDS, "next": {"page": 2}}, indent=2),
    "wrapped-line.json": json.dumps({"count": 2, "posts": RECORDS}),
    "a.jsonl.gz": gzip.compress(json_lines(*RECORDS).encode()),
    "a.csv": CSV,
    "unnamed": CSV,
    "gzip-unnamed.csv": gzip.compress(CSV.encode()),
    "a.tsv": table([HEADER, *ROWS], "\t"),
    "windows.csv": table([HEADER, *ROWS], ";").encode("cp1252"),
    "excel-unicode.txt": table([HEADER, *ROWS], "\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + CSV).encode("utf-16-be"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "mac.csv": table([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "sep.csv": "sep=;\n" + table([HEADER, *ROWS], ";"),
    "title.csv": "Comment,,,\nExported for Zorbix\n\n" + CSV,
    "gaps.csv": table([HEADER, [], ROWS[0], [""] * 4, [" "], HEADER, [*ROWS[1], ""]]),
    "names.csv": table([["Tweet ID", "Date", "Language", " Tweet "], *ROWS]),
    "a.xlsx": workbook(Notes=[["About"]], Posts=[["Zorbix in January"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_posts(name):
    assert posts(name, FORMS[name]) == POSTS


def test_our_own_records_come_back_unchanged():
    now = datetime(2027, 1, 2, tzinfo=UTC)
    post = Post("1", "a &amp; b", now, "x", "nl", "9", repost=True, edited_at=now)
    assert posts("raw.jsonl", encode(post)) == [post]


def test_plain_text_is_a_post_on_each_line():
    lines = ["[update] Zorbix is back", "post, comment and share", '"Great", he said', "{sigh}"]
    assert texts("a.txt", "\n\n".join(lines)) == lines


def test_a_single_column_keeps_its_commas():
    assert texts("a.csv", 'text\nyes, really\n"a, b"\n"so" good\n') == [
        "yes, really",
        "a, b",
        '"so" good',
    ]


def test_an_array_of_strings_is_posts():
    assert texts("a.json", '["one", "two"]') == ["one", "two"]


def test_an_archive_is_read_as_x():
    tweet = {
        "id_str": "5",
        "full_text": "a &amp; b",
        "created_at": "Sat Jan 02 09:00:00 +0000 2027",
    }
    script = "window.YTD.tweets.part0 = " + json.dumps([{"tweet": tweet}], indent=2)
    assert posts("tweets.js", script) == [
        Post("5", "a & b", datetime(2027, 1, 2, 9, tzinfo=UTC), "x")
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_tweet_does_not_cost_its_page(indent):
    page = {"data": [{"id": "1", "text": "a"}, {"text": "b"}, {"id": "3", "text": "c"}], "meta": {}}
    rows, bad = read(save("page.json", json.dumps(page, indent=indent)))
    assert [row.post.id for row in rows] == ["1", "3"]
    assert [row.line for row in bad] == [1]


def test_columns_can_be_named_or_numbered():
    (post,) = posts("a.csv", "Ref,Answer,text\n7,yes,no\n", text_column="answer", id_column="Ref")
    assert (post.id, post.text) == ("7", "yes")
    (post,) = posts("b.tsv", "7\tpositive\tyes, sure\n", text_column="3", id_column="1")
    assert (post.id, post.text) == ("7", "yes, sure")
    assert texts("c.jsonl", json_lines({"q": "yes", "text": "no"}), text_column="q") == ["yes"]


def test_json_rows_need_not_agree_on_names():
    content = json_lines({"id": 1, "text": "a"}, {"tweet_id": "2", "Tweet": "b"})
    assert [(post.id, post.text) for post in posts("a.jsonl", content)] == [("1", "a"), ("2", "b")]


def test_a_workbook_gives_numbers_dates_and_its_own_row_numbers():
    when = datetime(2027, 1, 2, 9)  # noqa: DTZ001
    content = workbook(
        A=[[], [], [None, "id", "date", "text"], [None, 7, when, 42]], B=[["text"], ["b"]]
    )
    (row,), _ = read(save("a.xlsx", content), sheet="A")
    assert (row.line, row.post) == (4, Post("7", "42", when.replace(tzinfo=UTC), "file"))
    with pytest.raises(MoodwireError, match="choose one with --sheet"):
        read("a.xlsx")


@pytest.mark.parametrize("text", ["mañana", "€700 per month", "Hayırlı geceler 🌠🌠 🇹🇷"])
def test_short_utf8_is_never_taken_for_windows_text(text):
    assert texts("a.txt", text) == [text]


def test_a_windows_character_may_first_come_late_in_the_file():
    content = "plain and simple words\n" * 30_000 + "mañana\n"
    assert texts("a.txt", content.encode("cp1252"))[-1] == "mañana"


@pytest.mark.parametrize("before", range(262_141, 262_145))
def test_a_first_accent_on_the_edge_of_a_read_is_still_utf8(before):
    content = ("some words\n" * 30_000)[:before] + "😀\n"
    assert texts("a.txt", content)[-1].endswith("😀")


def test_one_windows_line_does_not_garble_a_utf8_file():
    rows, bad = read(save("a.txt", "a long line on a café\n".encode("cp1252") + "olé".encode()))
    assert ([row.post.text for row in rows], [row.line for row in bad]) == (["olé"], [1])


def test_another_encoding_can_be_named():
    assert texts("a.txt", "çok kötü şey".encode("cp1254"), encoding="cp1254") == ["çok kötü şey"]


def test_cells_of_a_table_without_posts():
    assert list(read_cells(save("a.csv", "id;label\n\n7;pos\n"))) == [
        (1, ["id", "label"]),
        (3, ["7", "pos"]),
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
def test_a_large_file_comes_in_batches_with_true_line_numbers(name):
    records = [{"id": str(n), "text": f"é😀 {n}\n" + "x" * 800} for n in range(4_000)]
    content, line = {
        "a.csv": (table([["id", "text"], *(record.values() for record in records)]), 8_000),
        "a.jsonl": (json_lines(*records), 4_000),
        "a.json": (json.dumps(records, indent=1), 15_998),
    }[name]
    rows, bad = read(save(name, content))
    assert ([row.columns for row in rows], bad, rows[-1].line) == (records, [], line)
    progress = [batch.progress for batch in read_batches(name)]
    assert 0 < progress[0] < progress[1] < progress[-1] == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab ,;"\né😀', min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_well_formed_table_reads_back(written, separator):
    content = table([["id", "text"], *enumerate(written)], separator)
    assert texts("a.csv", content) == written


@pytest.mark.parametrize(
    ("name", "source", "count", "deletions", "bad_lines"),
    [
        ("archive_tweets.js.txt", "x", 15, 0, []),
        ("bluesky_kinds.jsonl", "bluesky", 1, 0, []),
        ("bluesky_stream.jsonl", "bluesky", 17, 1, []),
        ("mastodon.jsonl", "mastodon", 6, 0, []),
        ("twarc2_edited.jsonl", "x", 1, 0, []),
        ("twarc2_flattened.jsonl", "x", 8, 0, []),
        ("twarc2_page.jsonl", "x", 100, 0, []),
        ("x_v1_kinds.jsonl", "x", 25, 0, []),
        ("x_v1_stream.jsonl", "x", 23, 0, []),
        ("x_v2_stream.jsonl", "x", 7, 0, [8]),
    ],
)
def test_real_payloads(shared_data, name, source, count, deletions, bad_lines):
    path = shared_data / "payloads" / name
    rows, bad = read(path)
    assert len({row.post.id for row in rows}) == len(rows) == count
    assert [row.line for row in bad] == bad_lines
    assert sum(len(batch.deletions) for batch in read_batches(path)) == deletions
    for post in (row.post for row in rows):
        assert (post.source, post.created_at is None) == (source, False)
        assert not any(markup in post.text for markup in ["&amp;", "&lt;", "&gt;", "<p>"])
        # An archive has neither the author's id nor the originals of retweets.
        assert "archive" in name or (post.author_id and not post.text.startswith("RT @"))
