"""The lines that are put together from snippets must be the bytes that `Scored` encodes to."""

from datetime import UTC

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodwire.models.classifier import Classifier, pack
from moodwire.models.language import LANGUAGES
from moodwire.models.predictor import SKIP_REASONS
from moodwire.models.result_lines import result_lines
from moodwire.models.verdicts import Sentiments, Verdicts
from moodwire.posts.record import Post, encode, encode_lines

LOOKALIKES = ['","lang":"xx', ',"lang":', ',"author_id":', ',"format":7}', "\n", "\\", ",", "%b"]
WORDS = st.lists(st.sampled_from(LOOKALIKES) | st.text(max_size=5), max_size=3).map("".join)
FIELDS = st.none() | WORDS
TIMES = st.none() | st.datetimes(timezones=st.just(UTC))
POSTS = st.builds(
    Post, WORDS, WORDS, TIMES, FIELDS, FIELDS, FIELDS, st.booleans(), TIMES, st.integers(-5, 1)
)


def made_up_sentiments(count, random):
    # Such a draw is often 0, 1 or the least figure between them.
    return Sentiments.of(random.dirichlet([0.1] * 3, count))


@given(st.lists(POSTS, min_size=1), WORDS, st.lists(WORDS, max_size=3), st.integers(0, 2**32))
def test_the_lines_are_the_encoded_records(posts, model, brands, seed):
    random = np.random.default_rng(seed)
    matches = np.argwhere(random.random((len(posts), len(brands))) < 0.5)
    verdicts = Verdicts(
        model,
        random.integers(len(LANGUAGES), size=len(posts)),
        random.integers(len(SKIP_REASONS), size=len(posts)),
        made_up_sentiments(len(posts), random),
        tuple(brands),
        matches,
        made_up_sentiments(len(matches), random),
    )
    lines, records = result_lines(encode_lines(posts), verdicts), verdicts.records(posts)
    assert lines.text.tobytes() == encode_lines(records)
    assert list(map(lines.line, range(len(posts)))) == list(map(encode, records))
    kinds = [(record.lang, record.skipped or record.label) for record in records]
    assert sorted(verdicts.tally().elements()) == sorted(kinds)


def test_other_posts_than_those_judged_are_refused():
    posts = [Post("1", "I love it"), Post("2", "I hate it")]
    with pytest.raises(ValueError, match="not the posts"):
        result_lines(encode_lines(posts[:1]), Classifier().judge(*pack(posts)))


def test_a_probability_that_is_no_number_is_never_written():
    with pytest.raises(ArithmeticError):
        Sentiments.of(np.array([[0.5, np.nan, 0.5]]))
