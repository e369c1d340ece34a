import csv
import json

import pytest
from click.testing import CliRunner

from moodwire.cli.commands.export import export
from moodwire.posts.errors import MoodwireError
from moodwire.stream.monitor.database import DAY
from tests.support.monitor import NOON, add, scored


@pytest.fixture
def posts(monitor_store):
    add(
        monitor_store,
        scored(3, "negative", NOON, "=1+1 lost\nluggage 😡"),
        scored(2, at=NOON - DAY, brands={"zorbix": "positive", "Quellon": "negative"}),
        scored(1, at=NOON - 2 * DAY, repost=True),
    )


def run(*arguments):
    return CliRunner().invoke(export, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ([], "123"),
        (["--brand", "quellon"], "2"),
        (["--label", "negative"], "23"),
        (["--label", "negative", "--brand", "zorbix"], "3"),
        (["--label", "repost", "--label", "positive"], "12"),
        (["--since", "2026-03-03", "--until", "2026-03-04T13:00+01:00"], "2"),
        (["--since", "99999d"], "123"),
        (["--since", "1h"], ""),
        (["--search", "Luggage"], "3"),
    ],
)
def test_any_selection_comes_out_oldest_first(posts, arguments, ids):
    assert [json.loads(line)["id"] for line in run(*arguments).stdout.splitlines()] == list(ids)


def test_csv_has_a_row_for_each_post_and_runs_no_formula(posts, cli, tmp_path):
    assert cli("export", "--out", "posts.csv").returncode == 0
    with (tmp_path / "posts.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["brands"] for row in rows] == ["zorbix", "zorbix; Quellon", "zorbix"]
    assert rows[-1]["text"] == "'=1+1 lost\nluggage 😡"


def test_mistakes_are_named_and_overwrite_nothing(posts, tmp_path):
    (tmp_path / "kept.csv").write_text("kept")
    with pytest.raises(MoodwireError, match=r"no posts for 'zorbex'.*zorbix"):
        run("--brand", "zorbex", "--out", "kept.csv")
    with pytest.raises(MoodwireError, match="no store at"):
        run("--data-dir", "elsewhere", "--out", "kept.csv")
    with pytest.raises(MoodwireError, match="not before --until"):
        run("--since", "2026-03-04", "--until", "2026-03-04")
    with pytest.raises(MoodwireError, match="would overwrite"):
        run("--out", "data/monitor.sqlite")
    assert "write it as" in run("--since", "3/4/2026").stderr
    assert (tmp_path / "kept.csv").read_text() == "kept"
