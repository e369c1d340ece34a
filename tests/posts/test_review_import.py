import asyncio
import gzip
import json
from pathlib import Path

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_labelled
from moodwire.posts.reviews.importing import ReviewImport
from moodwire.posts.reviews.page import MAX_PAGE_BYTES
from moodwire.posts.reviews.settings import ReviewSettings
from moodwire.posts.reviews.site import Crawler
from tests.support.review_site import Site, page, review

OUT = Path("reviews.jsonl")


@pytest.fixture
def site():
    with Site() as served:
        for number in (1, 2, 3):
            following = f"/{number + 1}" if number < 3 else None
            served.routes[f"/{number}"] = page(
                review(f"Page {number}", number), following=following
            )
        yield served


async def crawl(site, **settings):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    pages = Crawler(ReviewSettings(**settings), sleep).pages(f"{site.url}/1")
    return [one.text async for read in pages for one in read.reviews], waits


def run_import(*sources, **settings):
    job = ReviewImport(ReviewSettings(page_delay=0, **settings), OUT)
    asyncio.run(job.run(sources))
    return job.save(), job.problems


def labels():
    return {row.post.text: row.label for row in read_labelled(OUT)}


async def test_paging_is_followed_with_a_pause_before_each_page(site):
    site.routes["/2"] = (200, {"Link": '</3>; rel="next"'}, page(review("Page 2", 2)))
    assert await crawl(site) == (["Page 1", "Page 2", "Page 3"], [1, 1, 1])
    assert site.asked == ["/robots.txt", "/1", "/2", "/3"]


async def test_robots_txt_sets_the_pause_and_ends_the_paging(site):
    site.routes["/robots.txt"] = "User-agent: moodwire\nCrawl-delay: 7\nDisallow: /*3$\n"
    assert await crawl(site) == (["Page 1", "Page 2"], [7, 7])
    assert "/3" not in site.asked


@pytest.mark.parametrize(
    "robots", ["\ufeffUser-agent: *\nDisallow: /", (500, {}, ""), (403, {}, "")]
)
async def test_nothing_is_fetched_from_a_site_that_forbids_it_or_cannot_say(site, robots):
    site.routes["/robots.txt"] = robots
    with pytest.raises(MoodwireError, match=r"robots\.txt"):
        await crawl(site)
    assert site.asked == ["/robots.txt"]


async def test_a_redirect_is_no_way_round_robots_txt(site):
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /2",
        "/1": (302, {"Location": "/2"}, ""),
    }
    with pytest.raises(MoodwireError, match="does not allow"):
        await crawl(site)
    assert "/2" not in site.asked


async def test_neither_a_link_nor_a_redirect_leads_to_another_site(site):
    with Site() as other:
        site.routes["/1"] = page(review("Page 1", 1), following=f"{other.url}/2")
        assert (await crawl(site))[0] == ["Page 1"]
        site.routes["/1"] = (301, {"Location": f"{other.url}/1"}, "")
        with pytest.raises(MoodwireError, match="another site"):
            await crawl(site)
    assert other.asked == []


async def test_paging_ends_at_a_loop_a_repeat_or_the_limit(site):
    assert (await crawl(site, max_pages=2))[0] == ["Page 1", "Page 2"]
    site.routes["/3"] = page(review("Page 3", 3), following="/1#top")
    assert (await crawl(site))[0] == ["Page 1", "Page 2", "Page 3"]
    site.routes["/2"] = page(review("Page 1", 1), following="/3")
    assert "Page 3" not in (await crawl(site))[0]


async def test_a_busy_site_is_given_the_time_that_it_asks(site):
    site.routes["/3"] = [(429, {"Retry-After": "40"}, ""), site.routes["/3"]]
    assert await crawl(site) == (["Page 1", "Page 2", "Page 3"], [1, 1, 1, 40])


def test_a_page_past_the_limit_is_refused_however_it_comes(site):
    huge = b" " * (MAX_PAGE_BYTES + 1)
    site.routes["/1"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(huge, 1))
    Path("huge.html").write_bytes(huge)
    summary, problems = run_import(f"{site.url}/1", "huge.html")
    assert ["larger than 10 MB" in problem for problem in problems] == [True, True]
    assert summary is None
    assert not OUT.exists()


def test_a_page_that_fails_does_not_cost_the_earlier_ones(site):
    site.routes["/3"] = (500, {}, "")
    _, (problem,) = run_import(f"{site.url}/1")
    assert "HTTP 500" in problem
    assert labels() == {"Page 1": "negative", "Page 2": "negative"}


def test_a_second_import_adds_and_relabels(site):
    run_import(f"{site.url}/1")
    Path("saved").mkdir()
    Path("saved/a.HTML").write_text(page(review("Page 3", 3), review("New", 3.5), review("No", 5)))
    summary, _ = run_import("saved", star_labels="3=positive, 4=positive")
    assert "left out 1 with stars" in summary
    assert list(labels().values()) == ["negative", "negative", "positive", "positive"]


def test_mistakes_are_named_and_no_other_file_is_overwritten():
    Path("empty.html").write_text("<p>Loading")
    assert "no page has a schema.org Review" in run_import("empty.html")[1][0]
    with pytest.raises(MoodwireError, match="--star-labels"):
        run_import("empty.html", star_labels="0=negative")
    OUT.write_text('{"id": "1", "text": "mine"}\n')
    with pytest.raises(MoodwireError, match="choose another --out"):
        run_import("empty.html")


def test_the_command_takes_addresses_and_pages_together(cli, site):
    Path("saved").write_text(page(review("Saved", 5, inLanguage="nl-BE")))
    done = cli("import", f"{site.url}/1", "saved", "--page-delay", 0)
    assert done.returncode == 0, done.stderr
    assert "4 reviews: 2 negative, 1 neutral, 1 positive, by stars 1=negative" in done.stdout
    last = json.loads(OUT.read_text().splitlines()[-1])
    assert (last["text"], last["stars"], last["lang"]) == ("Saved", 5, "nl")
