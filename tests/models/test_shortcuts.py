"""The encoder's shortcuts must give what cleaning each word as it stands would give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.models.cleaning import Cleaning, clean
from moodwire.models.encoder import Encoder
from moodwire.models.language import shipped_detector
from moodwire.models.shortcuts import shortcuts_for, split_words
from moodwire.models.vocabulary import RESERVED, Vocabulary
from moodwire.posts.texts import from_codes, to_codes

FRAGMENTS = (
    "http https Http HTTP HTTPS :// : / www . .com/ pic.twitter.com/ @ # _ ' n't nt do Is ould "
    'can not NOT xd XD d p o s a B aa Zz İ ı É é ß ſ ª 3 000 , ! ? ; ) ( " … - < &amp; &nbsp; '
    "&lt; .bsky.social \u0301 \u200b \u2003 😍 ‘ ’ “ ” [ ] $ * ^ l qu n t"
)
PARTS = st.sampled_from([*FRAGMENTS.split(" "), " ", " ", "\n"])
TEXTS = st.lists(PARTS | PARTS | PARTS | st.characters(max_codepoint=0x2FF), max_size=7).map(
    "".join
)
# Pieces of one character each, so that the ids spell the tokens.
SIGNS = [*map(chr, range(33, 0x300)), *"“”↗🙂😉😃😛🙁😕😮❤😍"]
VOCABULARY = Vocabulary([*RESERVED, *SIGNS, *(f"##{sign}" for sign in SIGNS)])


@pytest.mark.parametrize("off", [(), Cleaning.__struct_fields__], ids=["every step", "no step"])
def test_the_encoder_agrees_with_cleaning_each_word(off):
    cleaning, detector = Cleaning(**dict.fromkeys(off, False)), shipped_detector()
    encoder = Encoder(cleaning, VOCABULARY, detector)

    @settings(max_examples=300, deadline=None)
    @given(st.lists(TEXTS, min_size=10, max_size=10))
    def check(texts):
        for text in texts:
            words = "".join(code if code > " " else "\n" for code in text) + "\n"
            lines = to_codes(clean(words, cleaning))
            [(pieces, evidence)] = encoder.chunks([text])
            assert pieces.ids.tolist() == VOCABULARY.split(lines)[0].tolist()
            assert evidence[0].tolist() == detector.weigh(lines).sum(axis=0).tolist()

    check()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Love LOVE love! #love Çok…", "love love love ! love çok …"),
        ("(Love) ‘love’ $love😍 (@Zorbix)", "( love ) ‘ love ’ $ love 😍 ( @Z )"),
        ("https://t.co/aB3 http://t.co/x @Some_one1: @Zorbix", "https: http:/ @S : @Z"),
        ("#NotHappy HTTP don't https://t.co/a…", "#NotHappy HTTP don't https://t.co/a…"),
    ],
)
def test_spellings_share_a_word(text, words):
    codes, shortcuts = to_codes(text + " "), shortcuts_for(Cleaning())
    found = split_words(codes, np.array([len(codes)]), shortcuts, np.uint64(1))
    assert from_codes(found.lines[: found.starts[-1]]).split() == words.split()
