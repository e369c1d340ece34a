import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from moodwire.cli.commands.score import score
from moodwire.models import Classifier
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import encode
from tests.support.files import posts, save

GOOD, BAD = "I love Zorbix, it is wonderful", "I hate it, it is terrible"


@pytest.fixture(autouse=True)
def model(isolated, sample_model, monkeypatch):
    monkeypatch.setenv("MOODWIRE_MODEL", str(sample_model))


def run(*arguments):
    result = CliRunner().invoke(score, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def test_results_are_the_classifiers(sample_model):
    given = posts("a.csv", f"text;date;label\n{GOOD};someday;odd\n{BAD};;\n")
    expected = Classifier(sample_model).score(given)
    assert [record.label for record in expected] == ["positive", "negative"]
    assert run("a.csv").splitlines() == list(map(encode, expected))


def test_only_matches_previews_a_query():
    save("a.txt", f"{BAD}\n{GOOD}\n")
    record = json.loads(run("a.txt", "--brand", "z=zorbix", "--only-matches"))
    assert (record["text"], record["brands"][0]["name"]) == (GOOD, "z")
    with pytest.raises(MoodwireError, match="needs a brand"):
        run("a.txt", "--only-matches")


def test_csv_goes_to_standard_output_or_to_files_by_language():
    save("a.csv", f"lang;text\nen;{GOOD}\nnl;Ik vind het echt een geweldig product\n")
    assert run("a.csv", "--format", "csv").count(b"\n") == 3
    assert run("a.csv", "--out", "out/b.csv", "--split-by-language") == b""
    assert sorted(path.name for path in Path("out").iterdir()) == ["b.en.csv", "b.nl.csv"]


def test_a_redirected_input_is_not_overwritten():
    path = save("a.txt", GOOD)
    command = [sys.executable, "-P", "-m", "moodwire.cli", "score", "-", "--out", "a.txt"]
    with path.open() as file:
        result = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert (result.returncode, path.read_text()) == (1, GOOD)
    assert "would overwrite standard input" in result.stderr


def test_a_slow_pipe_is_answered_line_by_line_and_may_close_early():
    command = [sys.executable, "-P", "-m", "moodwire.cli", "score", "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        for text, label in [(GOOD, "positive"), (BAD, "negative")]:
            process.stdin.write(f"{text}\n")
            assert json.loads(process.stdout.readline())["label"] == label
        process.stdout.close()
        process.stdin.write(f"{GOOD}\n")
        assert "Error" not in process.stderr.read()
    assert process.returncode == 0
