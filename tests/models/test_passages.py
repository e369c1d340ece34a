import re

import pytest

from moodwire.models.passages import cut


@pytest.mark.parametrize(
    "marked",
    [
        "Left awful @ |for @ and I love it",
        "@ is great, really |but sadly @ is not",
        "@ is top. |Wat een ramp, die @",
        "@ was veel beter |dan @",
        "@ is better |than @",
        "I love @, |I hate @",
        "@, @ and @ are all late",
        "@ &amp; @ are fine; |never again @",
    ],
)
def test_a_post_is_cut_where_the_talk_turns(marked):
    text = marked.replace("|", "")
    spans = [found.span() for found in re.finditer("@", text)]
    parts, homes = cut(text, spans)
    assert "".join(parts) == text
    assert [part.strip() for part in parts] == [part.strip() for part in marked.split("|")]
    assert homes == [marked[: found.start()].count("|") for found in re.finditer("@", marked)]
