import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.posts.brands import Brands
from moodwire.posts.query import (
    MAX_NESTING,
    MAX_QUERY_CHARACTERS,
    QueryError,
    languages,
    parse,
    rule_text,
)
from moodwire.posts.record import Post


@pytest.mark.parametrize(
    "query",
    [
        "zorbix lang:en",
        'klm OR "royal dutch airlines" OR @klm_uk OR #flyklm OR $aapl',
        "klm (delayed OR awful) -jobs -is:retweet -lang:de",
        "klm late OR transavia",
        "zorbix 😡 sample:10",
        '"say \\"hi\\""',
        '"and" zorbix',
    ],
)
def test_a_rule_in_plain_form_goes_to_x_as_typed(query):
    assert rule_text(parse(query)) == query


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ("klm AND delayed", "klm delayed"),
        ("  klm\n\tdelayed\xa0", "klm delayed"),
        ("“air  france” OR „air berlin“", '"air france" OR "air berlin"'),
        ("klm –jobs", "klm -jobs"),
        ("AT&T OR coca-cola OR booking.com", '"AT&T" OR "coca-cola" OR "booking.com"'),
        ("McDonald’s", '"McDonald’s"'),
        ("((klm))", "klm"),
        ("klm LANG:NL", "klm lang:nl"),
        ("klm -(jobs OR hiring)", "klm -jobs -hiring"),
        ("klm -(jobs -awful)", "klm (-jobs OR awful)"),
        ("nestlé -café", "(nestlé OR nestle) -café -cafe"),
        ("nestle\u0301", "nestlé OR nestle"),
    ],
)
def test_other_spellings_become_rules_that_x_takes(query, rule):
    assert rule_text(parse(query)) == rule


@pytest.mark.parametrize(
    ("query", "spot", "advice"),
    [
        ("klm (late OR lost", "▶(late", "never closed"),
        ("klm late)", "late▶)", "closes nothing"),
        ('klm "royal dutch', '▶"royal', "never closed"),
        ("klm OR", "OR▶", "missing"),
        ("OR klm", "▶OR", "missing"),
        ("klm AND", "AND▶", "missing"),
        ("klm ()", "(▶)", "missing"),
        ("klm or transavia", "▶or", "capitals"),
        ("klm, transavia", "▶klm,", "OR"),
        ("klm | transavia", "▶|", "OR"),
        ("Ben & Jerry", "▶&", "quotes"),
        ("klm NOT jobs", "▶NOT", "-word"),
        ("klm - jobs", "▶-", "right before"),
        ("klm*", "▶klm*", "wildcards"),
        ("'air france'", "▶'air", "double quotes"),
        ("klm ...", "▶...", "no letter"),
        ("klm from:klm", "▶from:", "cannot be matched"),
        ("klm -is:reply", "▶is:", "only is:retweet"),
        ("klm lang:dutch", "▶lang:", "language code"),
        ("klm -sample:5", "▶sample", "negated"),
        ("https://klm.com", "▶https", "inside a link"),
        ("lang:en", "▶lang:", "name nothing"),
        ("klm OR -jobs", "▶-jobs", "name nothing"),
        ("klm\n\x1b[2J (", "(▶", "missing"),
    ],
)
def test_an_error_is_one_line_that_points_at_the_spot(query, spot, advice):
    with pytest.raises(QueryError) as caught:
        parse(query)
    message = str(caught.value)
    assert spot in message
    assert advice in message
    assert message.isprintable()


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        (" ", "empty"),
        ("a" * (MAX_QUERY_CHARACTERS + 1), "the limit is 2,048"),
        ("(" * 1000 + "a" + ")" * 1000, "nest more than 20"),
        ('"' + "a " * 33 + '"', "32 words"),
    ],
    ids=["empty", "long", "deep", "wordy"],
)
def test_limits(query, advice):
    with pytest.raises(QueryError, match=advice):
        parse(query)


def test_the_deepest_query_matches():
    query = "a OR b (" * MAX_NESTING + "a OR b c" + ")" * MAX_NESTING
    assert Brands({"deep": query}).match([Post("1", "b c"), Post("2", "b")]) == [["deep"], []]


PIECES = [
    *("klm", "Air", "é", "İ", "日本", "😡", "\u200d", "\ud800", "\x00", "\\", "\n", " ", " ", " "),
    *("OR", " OR ", " AND ", "(", ")", '"', "“", "-", "@", "#", "$", ":", "&", ".", "'", "{}"),
    *("lang:", "lang:nl", "is:retweet", "sample:5"),
]


def test_fuzzing_gives_a_query_or_a_one_line_error():
    chance, parsed = random.Random(0), 0
    for _ in range(20_000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 9)))
        try:
            rule = rule_text(parse(text))
        except QueryError as error:
            assert re.fullmatch(r"(at character \d+|the query).*", str(error)), text  # noqa: PT017
        else:
            parse(rule)
            parsed += 1
    assert parsed > 2_000


@given(st.text(max_size=30))
def test_any_text_that_parses_can_be_matched(text):
    phrase = '"' + re.sub(r'[\\"“”„‟«»]', " ", text) + '"'
    try:
        brands = Brands({"brand": phrase})
    except QueryError:
        return
    assert brands.match([Post("1", f"before {text} after")]) == [["brand"]]


def test_a_language_that_no_post_could_have_is_refused():
    with pytest.raises(QueryError, match="two letters"):
        parse("klm lang:eng")
    assert languages(parse("klm (lang:iw OR lang:nl-be OR lang:qme)")) == {"he", "nl", "und"}
