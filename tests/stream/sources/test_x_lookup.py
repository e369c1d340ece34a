import json
from pathlib import Path

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_labelled
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.settings.sources import XSettings
from moodwire.stream.sources.x.api import XApi
from moodwire.stream.sources.x.id_list import read_ids, read_labels
from moodwire.stream.sources.x.importing import CorpusImport
from tests.support.fake_x import LOOKUP, tweet

A, B = "1377650090978992134", "1377650093109743620"


def saved(content, name="ids.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


@pytest.mark.parametrize(
    "content",
    [
        f'"{A}": "positive"\n"{B}": "negative"\n',
        f'{{\n  "{A}": "positive",\n  "{B}": "negative"\n}}\n',
        f'{{"{A}": "positive", "{B}": "negative"}}',
        f"“{A}”: “Positive”\r\n\r\n{B}: neg\r\n",
        f"{A} positive\n{B} negative",
        f"{A},positive\n{B},negative\n{A},positive",
        f"{A}\t15115101\tpositive\n{B}\t35266263\tnegative\n",
        f'"apple","positive","{A}"\n"apple","negative","{B}"\n',
        f"My labels\n\nRow;Sentiment;Tweet ID\n1;positief;{A}\n2;negatief;'{B}\n".encode("utf-16"),
        f"\ufeffid,label\n{A},1\n{B},-1\n",
        f"0,{A},positive\n1,https://x.com/demo/status/{B}?s=20,negative\n",
        f'id,text,label\n{A},"two\nlines",positive\n{B},one,negative\n',
    ],
)
def test_id_lists_as_people_write_them(content, caplog):
    assert read_labels(saved(content), ReadSettings()) == {A: "positive", B: "negative"}
    assert not caplog.records


def test_unusable_rows_are_reported_by_line(caplog):
    rows = ["id,label", "1,positive", "1.37765E+18,negative", "3,spam", "4,neutral", "4,negative"]
    assert read_labels(saved("\n".join(rows)), ReadSettings()) == {"1": "positive"}
    for report in (
        "line 3: '1.37765E+18' was rounded",
        "line 4: unknown label",
        "line 6: 4 has two",
    ):
        assert report in caplog.text


@pytest.mark.parametrize(("content", "problem"), [("", "no ids"), ("1\n2\n", "no labels")])
def test_a_list_without_ids_or_labels_is_refused(content, problem):
    with pytest.raises(MoodwireError, match=problem):
        read_labels(saved(content), ReadSettings())


def test_an_export_gives_only_the_ids_from_x():
    rows = [
        {"id": "1", "text": "a, b", "source": "x"},
        {"id": "2", "text": "", "source": "mastodon"},
        {"id": "12345", "text": "a survey's row", "source": "file"},
        {"id": "1377650090978992999", "text": "a long id from elsewhere", "source": "discord"},
        {"id": A, "text": "a tweet from a file", "source": "file"},
        {"id": B, "text": "one from an old export", "source": "Twitter for iPhone"},
    ]
    path = saved("\n".join(map(json.dumps, rows)), "export.jsonl")
    assert read_ids(path, ReadSettings()) == ["1", A, B]


def test_a_post_from_any_app_is_xs_if_its_id_holds_its_time():
    rows = [
        {"id": "1377650090978992001", "source": "Sprinklr", "created_at": "2021-04-01"},
        {"id": "1377650090978992002", "source": "X for iPhone"},
        {"id": "1377650090978992003", "source": "discord", "created_at": "2025-05-29"},
    ]
    path = saved("\n".join(json.dumps(row | {"text": "a"}) for row in rows), "export.jsonl")
    assert read_ids(path, ReadSettings()) == [row["id"] for row in rows[:2]]


def test_a_list_whose_ids_a_spreadsheet_has_zeroed_is_refused():
    path = saved("".join(f"13776500909789{n}0000,positive\n" for n in range(3)))
    with pytest.raises(MoodwireError, match="every id was rounded by a spreadsheet"):
        read_labels(path, ReadSettings())


@pytest.fixture
def import_250(ingesting, fake_x):
    """Ids 1 to 250, of which 7 is deleted and 8 protected."""
    fake_x.remember(*(tweet(number, f"Post &amp; {number}") for number in range(1, 251)))
    del fake_x.archive["7"]
    fake_x.protected = {"8"}

    async def run(budget=1_000):
        access = {key: ingesting.settings[key] for key in ("x_api_url", "x_bearer_token")}
        api = XApi(XSettings(**access, x_daily_budget=budget), ingesting.data_dir, ingesting.clock)
        job = CorpusImport(dict.fromkeys(map(str, range(1, 251)), "positive"), Path("corpus.jsonl"))
        await job.run(api)
        return job.summary()

    return run


async def test_import_writes_a_corpus_and_lists_the_missing(import_250, fake_x):
    fake_x.refuse(LOOKUP, 503, "<html>Over capacity</html>", after=1)
    assert "248 of 250 posts" in await import_250()
    rows = read_labelled("corpus.jsonl")
    assert (len(rows), rows[0].post.text, rows[0].label) == (248, "Post & 1", "positive")
    missing = map(json.loads, saved_lines("corpus.missing.jsonl"))
    assert {row["id"]: row["reason"] for row in missing} == {
        "7": "deleted",
        "8": "protected or suspended",
    }
    assert [len(query["ids"].split(",")) for query in fake_x.queries(LOOKUP)] == [100, 100, 100, 50]


def saved_lines(name):
    return Path(name).read_text().splitlines()


async def test_import_stops_at_the_budget_and_resumes_after_a_cut_off_line(import_250, fake_x):
    with pytest.raises(MoodwireError, match=r"128 ids are still to look up.*budget"):
        await import_250(budget=120)
    assert fake_x.posts_billed == 120
    saved("\n".join(saved_lines("corpus.jsonl"))[:-20], "corpus.jsonl")
    await import_250()
    ids = [json.loads(line)["id"] for line in saved_lines("corpus.jsonl")]
    assert len(ids) == len(set(ids)) == 248
    assert fake_x.posts_billed == 249


async def test_import_gives_up_when_x_stays_down(import_250, fake_x):
    fake_x.stop()
    with pytest.raises(MoodwireError, match="250 ids are still to look up"):
        await import_250()


@pytest.mark.parametrize("content", ["my notes", '{"id":"1","text":"no label"}'])
async def test_import_leaves_someone_elses_file_alone(import_250, content):
    saved(content, "corpus.jsonl")
    with pytest.raises(MoodwireError, match="choose another --out"):
        await import_250()
    assert saved_lines("corpus.jsonl") == [content]


async def test_recheck_sends_withdrawn_ids_and_resumes_after_the_budget(ingesting, fake_x):
    fake_x.remember(
        *(tweet(number, "Zorbix") for number in range(1, 201) if number not in (7, 150))
    )
    fake_x.protected = {"160"}
    name = f"x-recheck:{saved(chr(10).join(map(str, range(200, 0, -1))))}"
    with pytest.raises(MoodwireError, match="89 ids are still to check"):
        await ingesting.to_the_end(name, x_daily_budget=110)
    assert ingesting.deleted == ["7"]
    await ingesting.to_the_end(name)
    assert ingesting.deleted == ["150", "160"]
    assert fake_x.posts_billed == 197
    await ingesting.to_the_end(name)
    assert ingesting.deleted == ["7", "150", "160"]


async def test_recheck_deletes_nothing_on_an_unclear_answer(ingesting, fake_x):
    fake_x.refuse(LOOKUP, 200, {"errors": [{"resource_id": "1", "type": "about:blank"}]})
    await ingesting.to_the_end(f"x-recheck:{saved('1')}")
    assert len(fake_x.queries(LOOKUP)) == 1
    assert not ingesting.deleted
