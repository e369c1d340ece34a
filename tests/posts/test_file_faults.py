import gzip
import io
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files import workbook
from moodwire.posts.files.reader import read_batches, read_labelled, read_rows
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import MAX_RECORD_CHARACTERS
from moodwire.posts.record import MAX_TEXT_CHARACTERS, decode_post, encode
from tests.support.files import json_lines, read, save, texts

BAD_LINES = {
    "not valid JSON": b'{"id":"104","te',
    "not a JSON object": b"[]",
    "no text under 'id'": b'{"id": "1"}',
    "the text is empty (null)": b'{"text": null}',
    "object or array": b'{"text": {"a": 1}}',
    "--encoding": b'{"text": "\xff\xfe"}',
    "nested too deeply": b'{"text": "a", "b": ' + b"[" * 100_000,
    "longer than 100,000": b'{"text": "' + b"a" * (MAX_TEXT_CHARACTERS + 1) + b'"}',
    "line is longer": b"a" * (MAX_RECORD_CHARACTERS + 600_000),
    "format 2 is newer": b'{"id": "1", "text": "a", "format": 2}',
}


@pytest.mark.parametrize("reason", BAD_LINES)
def test_a_bad_json_line_is_reported_and_the_rest_is_read(reason, caplog):
    good = json_lines({"text": "très bien 👍"}).encode()
    rows, (bad,) = read(save("a.jsonl", good + BAD_LINES[reason] + b"\n" + good))
    assert [(row.line, row.post.text) for row in rows] == [(1, "très bien 👍"), (3, "très bien 👍")]
    assert bad.line == 2
    assert reason in bad.reason
    assert f"a.jsonl, line 2: {bad.reason}" in caplog.text


@pytest.mark.parametrize("content", ['{"text": "cut \\ud83d"}\n', '[{"text": "cut \\ud83d"}]'])
def test_half_an_emoji_does_not_cost_the_post(content):
    assert texts("a.json", content)[0].startswith("cut ")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"2,yes, really,en", "put quotes around"),
        (b"2", "this row has 1"),
        (b'2,"never closed, sadly,en', "quotes do not pair up"),
        (b"2,cut \xf0\x9f,en", "--encoding"),
        (b'2,"' + b"a" * 200_000 + b'",en', "longer than 100,000"),
        (b"Total,,2", "totals"),
    ],
    ids=range(6),
)
def test_a_bad_table_row_costs_only_itself(line, reason):
    after = '3,a café that is rather good,en\n4,"two\nlines",en\n'.encode()
    rows, (bad,) = read(save("a.csv", b"id,text,lang\n1,one,en\n" + line + b"\n" + after))
    assert [(row.line, row.post.id) for row in rows] == [(2, "1"), (4, "3"), (5, "4")]
    assert bad.line == 3
    assert reason in bad.reason
    assert b"2" in bad.raw[:12]


def test_cells_missing_at_the_end_of_a_row_are_blank():
    rows, bad = read(save("a.csv", "text,lang\nhello\nhallo,nl\n"))
    assert ([row.post.lang for row in rows], bad) == ([None, "nl"], [])


def test_stray_quotes_in_tsv_swallow_no_rows():
    lines = ['"Best ever', "fine", 'a screen of 15"', '"Great" service']
    assert texts("a.tsv", "id\ttext\n" + "".join(f"7\t{line}\n" for line in lines)) == lines


def test_an_unclosed_quote_swallows_no_rows():
    rows, _ = read(save("a.csv", 'id,text\n0,"open\n' + "1,some plain words\n" * 30_000))
    assert len(rows) == 30_001


def sheet_with(address):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active[address] = "text", "hello"
    book.save(stream)
    return stream.getvalue()


def zip_of(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, "text")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "ref,answer\n1,yes\n", {}, "no text column among 'ref', 'answer'"),
        ("a.txt", "1\tpos\tyes\n2\tneg\tno\n3\tpos\tok\n", {}, "number if there is no header"),
        ("a.csv", "tweet,comment\na,b\n", {}, "could be in 'tweet', 'comment'"),
        ("a.csv", "text,text\na,b\n", {}, "could be in"),
        ("a.csv", "id,text\n1,a\n", {"date_column": "day"}, "no column 'day' for --date-column"),
        ("a.jsonl", '{"answer": "yes"}\n' * 60, {}, "no text under 'answer'"),
        ("a.jsonl", "oops\n", {}, "no row could be read"),
        ("a.txt", "é", {"encoding": "klingon"}, "unknown --encoding"),
        ("a.txt", "a", {"encoding": "hex"}, "unknown --encoding"),
        ("a.txt", "text\n".encode("utf-16-le"), {}, "--encoding utf-16-le"),
        ("a.xls", b"\xd0\xcf\x11\xe0", {}, "save it as .xlsx"),
        ("a.zip", zip_of("a.csv"), {}, "unpack it"),
        ("a.xlsx", sheet_with("A2")[:-40], {}, "not a whole .xlsx"),
        ("a.xlsx", sheet_with("XFD1048576"), {}, "20,000,000 cells"),
        ("a.json", "[\n" * 100_000, {}, "nested more than 200"),
        ("a.json", '[\n"' + "a" * 11_000_000, {}, "record is longer"),
        ("a.gz", gzip.compress(b"a" * 2**20) * 20, {}, "700 times its size"),
    ],
    ids=range(17),
)
def test_an_unreadable_file_names_the_cause(name, content, options, message):
    with pytest.raises(MoodwireError, match=message):
        list(read_batches(save(name, content), ReadSettings(**options)))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    content = sheet_with("A2")
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", len(content))
    with pytest.raises(MoodwireError, match="bytes unpacked"):
        list(read_batches(save("a.xlsx", content)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"text": "a"},\n{"text": "b"},\n{"te', "line 4: cannot read"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "a"}\n{"text": "b"}\n')[:-4], "cut off"),
    ],
    ids=["json", "gzip"],
)
def test_a_cut_off_file_gives_what_it_has_and_then_fails(name, content, message):
    rows = read_rows(save(name, content))
    assert [next(rows).post.text, next(rows).post.text] == ["a", "b"]
    with pytest.raises(MoodwireError, match=message):
        next(rows)


FRAGMENTS = [
    *(
        b"id,date,text\n",
        b"text",
        b'"',
        b",",
        b"\t",
        b";",
        b"\n",
        b"\r",
        b" ",
        b"\0",
        b"\xff",
        b"1",
    ),
    *(b'{"text":', b'"a"', b"}", b"{", b"[", b"]", b',"id":', b',"date":', b'"posts":', b"1e999"),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\xc3\xa9", b'"\\ud83d"', b'{"data":', b"null", b"1/2/03"),
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(b"".join),
    st.sampled_from(["a", "a.csv", "a.tsv", "a.json", "a.jsonl"]),
    st.sampled_from([None, None, "1"]),
)
def test_any_bytes_give_valid_posts_or_a_message(content, name, text_column):
    try:
        rows, _ = read(save(name, content), text_column=text_column)
    except MoodwireError:
        return
    assert all(decode_post(encode(row.post)) == row.post for row in rows)


@pytest.mark.parametrize("content", ["", "text,label\n"])
def test_an_empty_labelled_file_is_not_blamed_on_its_columns(tmp_path, content):
    (tmp_path / "empty.csv").write_text(content)
    with pytest.raises(MoodwireError, match="holds no posts"):
        read_labelled(tmp_path / "empty.csv")
