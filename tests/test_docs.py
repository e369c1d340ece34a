"""The manual's commands are run, page by page, on small files with the names that it uses."""

import csv
import gzip
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import openpyxl
import pytest
from click.testing import CliRunner

from moodwire.cli.main import moodwire
from tests.support.sentences import labelled_sentences, write_rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a platform, a broker or the corpora, never end, or hold a placeholder. Other tests run
# their like against stand-ins; here they are only parsed.
ONLY_PARSED = re.compile(
    r"--broker|https://|\.\./shared|VERSION|^(demo|console|distill|import|run (?!file:))"
)
# What a page takes for granted.
BEFORE = {
    **dict.fromkeys(
        ["dead-letters", "labelling", "monitor", "sources"], "run file:posts.csv --brand klm"
    ),
    "retraining": "labels import labelled.csv",
    "worker": "models promote '{model}'",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """Each `moodwire` command's arguments, with what `echo` pipes into it."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if found := re.match(r'(?:echo "(.*)" \| |MOODWIRE_\w+=\S+ )?moodwire ([^>]*)', line):
            yield shlex.split(found[2], comments=True), found[1] or ""


def parse(command, arguments):
    if isinstance(command, click.Group):
        return parse(command.commands[arguments[0]], arguments[1:])
    return command.make_parser(click.Context(command)).parse_args(list(arguments))


def run(arguments, stdin=""):
    if arguments[0] in ("run", "score"):  # they take over signals or standard output
        command = [sys.executable, "-P", "-m", "moodwire.cli", *arguments]
        subprocess.run(command, input=stdin, encoding="utf-8", check=True)
    else:
        result = CliRunner().invoke(moodwire, arguments, stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def fill_in_labels(sheet):
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    write_csv(sheet, [row | {"label": "neutral"} for row in rows])


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def files(page):
    sentences = labelled_sentences() * (3 if page.stem == "study" else 1)
    rows = [
        row | {"id": n, "text": f"{row['text']} KLM {n}", "created_at": f"{2020 + n % 2}-05-17"}
        for n, row in enumerate(sentences)
    ]
    for name in ("posts", "labelled", "held-out", "train", "test", "ben"):
        write_csv(Path(f"{name}.csv"), {"test": rows[::2], "train": rows[1::2]}.get(name, rows))
    Path("posts.jsonl.gz").write_bytes(gzip.compress(write_rows(Path("p"), rows).read_bytes()))
    workbook = openpyxl.Workbook()
    for cells in (["Question", "Answer"], ["How was it?", "I love it"]):
        workbook.active.append(cells)
    workbook.save("survey.xlsx")


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.name)
def test_commands(page, files, sample_model):
    if before := BEFORE.get(page.stem):
        run(shlex.split(before.format(model=sample_model)))
    for arguments, stdin in commands(page):
        parse(moodwire, arguments)
        if not ONLY_PARSED.search(" ".join(arguments)):
            run([*arguments, "--runs=2"] if arguments[0] == "study" else arguments, stdin)
        if arguments[:2] == ["labels", "queue"]:
            fill_in_labels(Path(arguments[-1]))


def test_the_readme_python_example(capsys):
    (example,) = blocks(ROOT / "README.md", "python")
    exec(example, {})
    assert capsys.readouterr().out == "positive\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
