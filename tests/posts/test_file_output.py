import csv
import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.output import MAX_LANGUAGE_FILES, open_output
from moodwire.posts.files.settings import OutputSettings
from moodwire.posts.record import BrandSentiment, Post, Probabilities, Scored
from tests.support.files import read, save

SPLIT = OutputSettings(split_by_language=True)


def scored(text="hi", lang="en"):
    return Scored(
        *("1582825767519809536", text, datetime(2027, 1, 2, tzinfo=UTC), "x", lang, "007"),
        label="negative",
        score=-0.7,
        probabilities=Probabilities(0.8, 0.1, 0.1),
        brands=[BrandSentiment("zorbix", "negative", -0.7)],
        model="v1",
    )


def write(name, records, settings=None, inputs=()):
    with open_output(Path(name), settings or OutputSettings(), inputs) as output:
        output.write(records)


@pytest.mark.parametrize("text", ["=1+1", "@demo hi", "+1", "-_-", " =1", "\t=1", "'=1", "＝1"])
def test_csv_holds_no_formula_and_reads_back_the_same(text):
    record = scored(text)
    write("a.csv", [record])
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["text"], row["id"]) == ("'" + text, "'" + record.id)
    assert (row["score"], row["brand_sentiment"]) == ("-0.7", "zorbix: negative (-0.7)")
    (back,), _ = read("a.csv")
    assert back.post == msgspec.convert(record, Post, from_attributes=True)
    assert back.label == "negative"


def test_excel_can_tell_that_csv_is_utf8():
    write("a.csv", [scored("a;=1 é")])
    content = Path("a.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfid,")
    assert '"a;=1 é"'.encode() in content


def test_splitting_writes_a_file_for_each_language():
    write("out/a.jsonl.gz", [scored(lang=lang) for lang in ["en", "nl", "en", None, "../x"]], SPLIT)
    counts = {
        path.name: gzip.decompress(path.read_bytes()).count(b"\n") for path in Path("out").iterdir()
    }
    assert counts == {"a.en.jsonl.gz": 2, "a.nl.jsonl.gz": 1, "a.und.jsonl.gz": 2}


def test_splitting_opens_a_bounded_number_of_files():
    codes = [f"k{first}{second}" for first in "abcdefghijkl" for second in "abcdefghijkl"]
    write("out/a.jsonl", [scored(lang=code) for code in codes], SPLIT)
    files = list(Path("out").iterdir())
    assert len(files) == MAX_LANGUAGE_FILES + 1
    langs = [json.loads(line)["lang"] for path in files for line in path.read_text().splitlines()]
    assert sorted(langs) == codes


@pytest.mark.parametrize(
    ("name", "settings"), [("a.en.csv", None), ("link.csv", None), ("a.csv", SPLIT)]
)
def test_an_input_is_never_overwritten(name, settings):
    source = save("a.en.csv", "text\nhi\n")
    Path("link.csv").symlink_to(source)
    with pytest.raises(MoodwireError, match=r"would overwrite a\.en\.csv"):
        write(name, [scored()], settings, [source])
    assert source.read_text() == "text\nhi\n"


def test_old_results_outlive_a_failure_but_not_an_empty_run():
    old = save("a.jsonl", "old\n")
    with pytest.raises(MoodwireError), open_output(old, OutputSettings()):
        raise MoodwireError("unreadable")
    assert old.read_text() == "old\n"
    with open_output(old, OutputSettings()):
        pass
    assert old.read_text() == ""
