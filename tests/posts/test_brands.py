import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.posts.brands import MAX_BRANDS, Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Post


def matches(query, text, **fields):
    return Brands({"brand": query}).match([Post("1", text, **fields)]) == [["brand"]]


def hidden(queries, text):
    return Brands(queries).matcher.find([text], [False], hide_as="@user").texts[0]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        *(("klm", text) for text in ["KLM", "@KLM hi", "#klm", "$KLM", "KLM's", "KLM’s", "(klm)"]),
        *(("klm", text) for text in ["anti-KLM", "KLM😡", "ＫＬＭ", "𝐊𝐋𝐌", "KLM™", "KLM航空"]),
        *(("klm", text) for text in ["K\xadLM", "klm.com is down", "late.KLM/Delta", "awww.klm"]),
        ("klm", "https://t.co/a klm"),
        ("klm", "klm:https://t.co/a"),
        ("klm", "klm...example.com/help"),
        ("@klm", ".@KLM hello"),
        ("@klm", "@klm@mastodon.example"),
        ("#klm", "#late#KLM"),
        ("$aapl", "long $AAPL."),
        ("nestle", "NESTLÉ"),
        ("nestlé", "nestle"),
        ("nestlé", "Nestle\u0301!"),
        ("işbank", "İŞBANK"),
        ("yapı", "YAPI"),
        ("YAPI", "yapı"),
        ("strasse", "Straße"),
        ("orsted", "Ørsted"),
        ("яндекс", "ЯНДЕКС"),
        ("トヨタ", "新しいトヨタの車"),
        ("삼성", "삼성은 좋다"),
        ('"air france"', "AIR\n France"),
        ("coca-cola", "Coca Cola"),
        ("AT&T", "at&amp;t again"),
        ("H&M", "H & M"),
        ("disney+", "Disney+ is down"),
        ("booking.com", "Booking.com cancelled"),
        ("L'Oréal", "l’oreal"),
        ("zorbix 👍", "Zorbix👍🏽"),
        ("zorbix ❤️", "❤ zorbix"),
        ("klm -jobs", "klm https://example.com/jobs"),
    ],
)
def test_matches(query, text):
    assert matches(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        *(("klm", text) for text in ["", "klmx", "xklm", "klm2", "@klm_uk", "k lm", "#flyklm"]),
        *(("klm", text) for text in ["https://klm.com", "HTTP://a.example/klm", "www.klm.com"]),
        *(("klm", text) for text in ["klm.com/help", "(news.example.co.uk/a-klm-b)"]),
        *(("@klm", text) for text in ["klm", "#klm", "@ klm", "help@klm.com"]),
        ("#klm", "klm @klm"),
        ("$aapl", "aapl"),
        ('"air france"', "france air"),
        ('"air france"', "air https://t.co/a france"),
        ("AT&T", "at T-Mobile"),
        ("disney+", "Disney"),
        ("टाटा", "टोटो"),
        ("klm -jobs", "KLM #Jobs"),
    ],
)
def test_does_not_match(query, text):
    assert not matches(query, text)


def test_filters():
    assert matches("klm lang:nl", "klm", lang="nl-BE")
    assert not matches("klm lang:nl", "klm", lang="en")
    assert not matches("klm -lang:nl", "klm", lang="nl")
    assert matches("klm lang:iw", "klm", lang="he")
    assert matches("klm lang:nl", "klm")
    assert matches("klm is:retweet", "klm", repost=True)
    assert not matches("klm -is:retweet", "klm", repost=True)
    assert matches("klm sample:1", "klm")


def test_nothing_carries_over_between_posts():
    brands = Brands({"phrase": '"air france"', "both": "klm late", "word": "zorbix", "at": "@bix"})
    texts = ["air", "france", "klm", "late", "zor", "bix", "@", "bix", "https://", "zorbix"]
    assert brands.match([Post("1", text) for text in texts]) == [[]] * 9 + [["word"]]


def test_a_thousand_brands_in_one_long_post():
    brands = Brands({f"b{n}": f"b{n} (late OR lost)" for n in range(1000)})
    posts = [Post("1", " ".join(brands.names * 10) + " late"), Post("2", "b7 lost")]
    assert brands.match(posts) == [list(brands.names), ["b7"]]


WORDS = st.sampled_from(["a", "b", "c", "d"])
# Each is a query, and the same test as a Python expression.
LEAVES = st.one_of(
    WORDS.map(lambda word: (word, f"(' {word} ' in text)")),
    st.tuples(WORDS, WORDS).map(" ".join).map(lambda two: (f'"{two}"', f"(' {two} ' in text)")),
    st.sampled_from([("lang:nl", "(lang == 'nl')"), ("is:retweet", "repost")]),
)
QUERIES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        inner.map(lambda q: (f"-({q[0]})", f"(not {q[1]})")),
        st.builds(lambda p, q: (f"{p[0]} {q[0]}", f"{p[1]} and {q[1]}"), inner, inner).map(
            lambda q: (f"({q[0]})", f"({q[1]})")
        ),
        st.builds(
            lambda p, q, r: (f"({p[0]} OR {q[0]} {r[0]})", f"({p[1]} or {q[1]} and {r[1]})"),
            *[inner] * 3,
        ),
    ),
    max_leaves=8,
)
POSTS = st.builds(
    Post,
    st.just("1"),
    st.lists(WORDS, max_size=5).map(lambda words: " ".join(["", "x", *words, ""])),
    lang=st.sampled_from(["nl", "en"]),
    repost=st.booleans(),
)


@given(QUERIES, st.lists(POSTS, min_size=8, max_size=8))
def test_a_query_and_its_x_rule_match_as_boolean_logic_does(query, posts):
    typed = Brands({"brand": f"{query[0]} x"})
    expected = [
        ["brand"] * eval(query[1], {"text": p.text, "lang": p.lang, "repost": p.repost})
        for p in posts
    ]
    assert typed.match(posts) == expected
    assert Brands(typed.rules()).match(posts) == expected


@pytest.mark.parametrize(
    ("name", "query", "text", "expected"),
    [
        ("klm", "klm", "KLM's crew, @KLM #klm klm.com/a", "@user's crew, @user @user klm.com/a"),
        ("klm", "klm (delayed OR awful)", "awful KLM", "awful @user"),
        ("klm", "(delayed OR awful) klm", "awful KLM", "awful @user"),
        ("klm-awful", "awful klm", "awful KLM", "awful @user"),
        ("klm", "klm OR (airline awful)", "awful airline", "awful airline"),
        ("klm", 'klm OR "royal dutch"', "Royal Dutch KLM!", "@user @user!"),
        ("klm", 'klm OR "klm sucks" OR #klmfail', "KLM sucks #klmfail", "@user sucks #klmfail"),
        ("klm", "klm OR 😡", "klm 😡", "@user 😡"),
        ("airfrance", '"air france" late', "Air France is late", "@user is late"),
        ("airline", "klm -jobs", "KLM is awful", "@user is awful"),
        ("airline", "awful (@klm OR klm)", "KLM is awful", "@user is awful"),
        ("complaints", "awful OR terrible", "awful", "awful"),
        ("apple", "apple -pie", "apple pie", "apple pie"),
    ],
)
def test_only_names_are_hidden(name, query, text, expected):
    assert hidden({name: query}, text) == expected


def test_overlapping_names_are_hidden_as_one():
    queries = {"a": '"air france"', "b": '"france klm"', "c": "france"}
    assert hidden(queries, "\ud800 Air France KLM wins") == "\ud800 @user wins"


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        ({"klm": "(klm"}, "brand klm: at character 1"),
        ({"": "klm"}, "no name"),
        ({"a\nb": "klm"}, "no name"),
        ({"klm": ["klm"]}, "not text"),
        (dict.fromkeys(map(str, range(MAX_BRANDS + 1)), "a"), "the limit is 5,000"),
        ({a + b: f"x lang:{a}{b}" for a in "abcdefgh" for b in "abcdefgh"}, "64 languages"),
    ],
)
def test_bad_brands_are_refused(queries, message):
    with pytest.raises(MoodwireError, match=message):
        Brands(queries)


def test_rules_and_no_brands_need_no_numpy():
    code = (
        "import sys, moodwire.models; from moodwire.posts.brands import Brands;"
        "Brands().warm(); Brands({'a': 'a'}).rules(); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"
