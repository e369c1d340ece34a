"""The manual's commands are run, page by page, on small files with the names that it uses.

Its brokers become a real Kafka, and its platforms and sites become the local stand-ins.
"""

import csv
import gzip
import re
import shlex
from pathlib import Path

import click
import openpyxl
import pytest

from moodwire.cli.main import moodwire
from moodwire.models.registry import Registry
from moodwire.posts.record import encode
from tests.support import review_site
from tests.support.fake_jetstream import FakeJetstream, event
from tests.support.fake_mastodon import FakeMastodon, status
from tests.support.fake_x import FakeX, tweet
from tests.support.kafka import produce
from tests.support.manual import ROOT, blocks, commands, run, run_console, run_until_counted
from tests.support.monitor import scored
from tests.support.sentences import labelled_sentences, write_rows
from tests.support.worker import post

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These take hours on the corpora. The login to Kafka is run in tests/faults/test_security.py.
ONLY_PARSED = re.compile(r"\.\./shared|--kafka-user")
# The commands that never end, and what each counts once it is at work.
ENDLESS = {
    "demo": "posts_scored_total",
    "run (x|bluesky|mastodon) ": "brand_posts_total",
    "ingest ": "source_posts_total",
    "worker ": "posts_scored_total",
    "monitor ": "brand_posts_total",
}
# What a page takes for granted.
BEFORE = {
    **dict.fromkeys(
        ["dead-letters", "labelling", "monitor", "sources"], "run file:posts.csv --brand klm"
    ),
    "retraining": "labels import labelled.csv",
}
FIRST_ID = 1377650090978992134
# An endless command needs no files, so it is run on the first page that has it.
already_run = set()


def parse(command, arguments):
    if isinstance(command, click.Group):
        return parse(command.commands[arguments[0]], arguments[1:])
    return command.make_parser(click.Context(command)).parse_args(list(arguments))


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
        row
        | {
            "id": FIRST_ID + n,
            "text": f"{row['text']} KLM {n}",
            "created_at": f"{2020 + n % 2}-05-17",
        }
        for n, row in enumerate(sentences)
    ]
    for name in ("posts", "labelled", "held-out", "train", "test", "ben"):
        write_csv(Path(f"{name}.csv"), {"test": rows[::2], "train": rows[1::2]}.get(name, rows))
    Path("posts.jsonl.gz").write_bytes(gzip.compress(write_rows(Path("p"), rows).read_bytes()))
    workbook = openpyxl.Workbook()
    for cells in (["Question", "Answer"], ["How was it?", "I love it"]):
        workbook.active.append(cells)
    workbook.save("survey.xlsx")
    Path("ids.txt").write_text(f'"{FIRST_ID}": "positive"\n')
    Path("saved-pages").mkdir()
    for name in ("page.html", "saved-pages/1.html"):
        Path(name).write_text(review_site.page(review_site.review("A fine kettle", 5)))


@pytest.fixture
def locally(request, files, sample_model, monkeypatch, tmp_path):
    """Turns a command of the manual into one that stays on this machine, and gives it work."""

    def translate(line):
        if "--broker" in line:
            kafka = request.getfixturevalue("kafka_settings")
            line = re.sub(r"\S+:9092", kafka.broker, line)
            waiting = {"worker": ("raw", post(1)), "monitor": ("scored", encode(scored()))}
            if found := waiting.get(line.split()[0]):
                run(f"dead-letters list --broker {kafka.broker}")  # makes the topics
                produce(kafka.broker, f"{kafka.topic_prefix}tweets.{found[0]}", [found[1]])
        if "VERSION" in line:
            line = line.replace("VERSION", Registry(tmp_path / "data").publish(sample_model))
        if line.startswith(("run", "ingest")):
            x.send(tweet(FIRST_ID - 1, "KLM is geweldig", lang="nl"))
            jetstream.send(event(1, "I love KLM"))
            mastodon.send(status(1, "I love KLM"))
        if line.startswith("study"):
            line += " --runs=2"
        if "--console-host" in line:
            monkeypatch.setenv("MOODWIRE_CONSOLE_TOKEN", "made-up-token")
            line += " --console-host=127.0.0.1"
        line = line.replace("https://social.example", mastodon.url)
        line = line.replace("https://shop.example", shop.url)
        assert "https://" not in line, "this address has no stand-in"
        return line

    with (
        FakeX() as x,
        FakeJetstream() as jetstream,
        FakeMastodon() as mastodon,
        review_site.Site() as shop,
    ):
        x.remember(tweet(FIRST_ID, "I love KLM"))
        shop.routes["/kettle/reviews"] = Path("page.html").read_text()
        for name, value in {
            **x.env,
            "MOODWIRE_BLUESKY_URL": jetstream.ws_url,
            "MOODWIRE_MASTODON_TOKEN": mastodon.token,
            "MOODWIRE_CONSOLE_PORT": "0",
        }.items():
            monkeypatch.setenv(name, value)
        yield translate


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.name)
def test_commands(page, locally):
    if before := BEFORE.get(page.stem):
        run(before)
    for line, stdin in commands(page):
        parse(moodwire, shlex.split(line))
        if ONLY_PARSED.search(line) or line in already_run:
            continue
        if counter := next((ENDLESS[start] for start in ENDLESS if re.match(start, line)), None):
            run_until_counted(locally(line), counter)
            already_run.add(line)
        elif line == "console":
            run_console(line)
        else:
            run(locally(line), stdin)
        if line.startswith("labels queue"):
            fill_in_labels(Path(line.split()[-1]))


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
