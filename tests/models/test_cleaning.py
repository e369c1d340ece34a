import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.models.cleaning import Cleaning, clean


def tokens(text, **switches):
    return " ".join(clean(text, Cleaning(**switches)).split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see https://example.com/a?b=:) and www.example.org", "see ↗ and ↗"),
        ("awww.so sweet", "aww . so sweet"),
        ("@Zorbix_NL @a@example.social hi", "@ @ hi"),
        ("#NotImpressed #iPhone12 #ILoveNYCToday", "not impressed iphone 12 i love nyc today"),
        ("Zorbix support is #terrible", "zorbix support is terrible"),
        ("Zorbix is brilliant!!!!!!", "zorbix is brilliant ! !"),
        ("sooooo goooood", "soo good"),
        ("great:) awful :-( <3 :D", "great 🙂 awful 🙁 ❤ 😃"),
        ("at 10:30 it was 2:3", "at 10 : 30 it was 2 : 3"),
        ("love👍🏽❤️", "love 👍 ❤"),
        ("isn't can’t WON'T dont shouldnt", "is not can not will not do not should not"),
        ("want front it's", "want front it's"),
        ("c'est l’enfer", "c' est l' enfer"),
        ("𝐛𝐨𝐥𝐝 ＷＩＤＥ cafe\u0301 so\u200bft Zorbix™", "bold wide café soft zorbix"),
        ("ÇOK İYİ", "çok iyi"),
        ("Zorbix tea &amp; cake &lt;3", "zorbix tea & cake ❤"),
        ("this&nothing", "this & nothing"),
    ],
)
def test_cleaning(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize("step", Cleaning.__struct_fields__)
def test_each_step_can_be_switched_off(step):
    text = "@someone isn't sooooo #VeryHappy :) https://example.com"
    assert tokens(text, **{step: False}) != tokens(text)


FRAGMENTS = ["http", "://", "www.", ".com/", "@", "#", "n't", "&amp;", "&nbsp;", ":", "-", ")", "'"]
WORDS = st.lists(
    st.sampled_from([*FRAGMENTS, "a", "B", "3", "xd", "_", "\u0301"])
    | st.characters(min_codepoint=33),
    max_size=8,
).map("".join)


@given(st.lists(WORDS, max_size=8))
def test_words_clean_alone_as_they_do_together(words):
    lines = clean("\n".join(words), Cleaning()).split("\n")
    assert len(lines) == max(1, len(words))
    alone = " ".join(map(tokens, words)).split()
    assert " ".join(lines).split() == tokens(" ".join(words)).split() == alone


def test_a_tower_of_accents_is_broken_up_before_it_is_normalised():
    assert len(clean("a" + "\u0316\u0301" * 50_000, Cleaning()).split()) >= 500
