import json
from datetime import UTC, datetime

import pytest

from moodwire.posts.reviews.page import Page
from tests.support.review_site import page, review

MICRODATA = """<meta charset="{declared}">
<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Zorbix kettle</h1>
<div itemprop="aggregateRating" itemscope itemtype="https://schema.org/AggregateRating">
  <span itemprop="ratingValue">3.1</span></div>
<ul>
<li itemprop="review" itemscope itemtype="http://schema.org/Review">
  <span itemprop="itemReviewed" itemscope><span itemprop="description">A kettle</span></span>
  <time itemprop="datePublished" datetime="2026-03-04">March</time>
  <p itemprop="reviewBody">It’s <b>très</b> bad.<br>Mañana<!-- aside --><script>x()</script> it goes
  <p>Was this helpful?
  <div itemprop="reviewRating" itemscope><meta itemprop="ratingValue" content="1"></div>
<li itemprop="review" itemscope>
  <p itemprop="description">Boils fast</p>
  <div itemprop="reviewRating" itemscope>
    <span itemprop="ratingValue"> 9 </span> of <span itemprop="bestRating">10</span></div>
</ul></div>"""


def found(html):
    return [(one.text, one.stars) for one in Page("page", html.encode()).reviews]


def script(content):
    return f'<script type="application/ld+json">{content}</script>'


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-8", "utf-8"),
        ("utf-8", ""),
        ("utf-16", "utf-8"),
        ("cp1252", "iso-8859-1"),
        ("cp1252", ""),
    ],
)
def test_microdata_is_read_as_a_browser_shows_it(encoding, declared):
    first, second = Page("page", MICRODATA.format(declared=declared).encode(encoding)).reviews
    assert (first.text, first.stars) == ("It’s très bad. Mañana it goes", 1)
    assert first.created_at == datetime(2026, 3, 4, tzinfo=UTC)
    assert (second.text, second.stars) == ("Boils fast", 4.56)


def test_json_ld_is_found_in_graphs_and_through_references():
    graph = [
        {"@type": "Store", "review": [{"@id": "#r"}], "aggregateRating": {"ratingValue": 2}},
        {"@id": "#r", "@type": ["Review"], "reviewBody": "Fine", "reviewRating": {"@id": "#s"}},
        {"@id": "#s", "ratingValue": "4"},
        review("The moon is cheese", 1) | {"@type": "ClaimReview"},
    ]
    read = Page("page", script(json.dumps({"@graph": graph})).encode())
    assert [(one.text, one.stars) for one in read.reviews] == [("Fine", 4)]
    assert not read.left_out


def test_sloppy_json_ld_is_read_and_a_broken_block_costs_only_itself():
    sloppy = json.dumps(review("Tea &amp; cake<br>@ 2 < 3 \ud83d", 5)).replace("@ ", "\n")
    html = script("{broken") + script("[" * 100_000) + script(f"//<![CDATA[\n{sloppy};\n//]]>")
    assert found(html) == [("Tea & cake 2 < 3", 5)]


@pytest.mark.parametrize(
    ("rating", "stars"),
    [
        ({"ratingValue": "4,5"}, 4.5),
        ({"ratingValue": "2 / 5"}, 2),
        ({"ratingValue": "10/10"}, 5),
        ({"ratingValue": "50%"}, 3),
        ({"ratingValue": 0, "worstRating": 0, "bestRating": 100}, 1),
        ({"ratingValue": 0.5}, 1),
        (3, 3),
        ({"ratingValue": 0}, None),
        ({"ratingValue": 8}, None),
        ({"ratingValue": -1}, None),
        ({"ratingValue": 1, "bestRating": 1}, None),
        ({"ratingValue": "good"}, None),
        (None, None),
    ],
)
def test_a_rating_is_put_on_five_stars_or_left_out(rating, stars):
    read = Page("page", page(review("Text", 1) | {"reviewRating": rating}).encode())
    assert [one.stars for one in read.reviews] == ([stars] if stars else [])
    assert read.left_out.total() == (stars is None)


def test_the_same_words_by_two_authors_are_two_reviews():
    authors = ["A", {"name": "A"}, "B"]
    html = page(*(review("Great", 5, author=author) for author in authors))
    first, again, other = (one.id for one in Page("page", html.encode()).reviews)
    assert first == again != other


@pytest.mark.parametrize(
    ("html", "link"),
    [
        ('<link rel="next" href="/2">', "/2"),
        ('<a href="/1">Previous</a><a href="/3"> <b>Next</b> page »</a>', "/3"),
        ('<a href="#" aria-label="Next"></a><a href="?p=2" aria-label="Volgende">→</a>', "?p=2"),
        ('<a href="/delivery">Next day delivery</a>', None),
    ],
)
def test_the_next_page_is_recognised(html, link):
    assert Page("page", html.encode()).next_link == link
