import re

import numpy as np
import pytest

from moodwire.models.passages import Passages


def cut(*texts):
    passages = Passages()
    for text in texts:
        passages.add(text, [found.span() for found in re.finditer("@", text)])
    return passages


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
    passages = cut(text)
    parts, homes = passages.texts, passages.homes
    assert "".join(parts) == text
    assert [part.strip() for part in parts] == [part.strip() for part in marked.split("|")]
    assert homes == [marked[: found.start()].count("|") for found in re.finditer("@", marked)]


def test_a_clause_is_split_only_when_its_parts_disagree():
    def predict(texts):
        rows = [["bad" in text, 0.5, "good" in text] for text in texts]
        return np.array(rows, np.float32)

    passages = cut("bad @ for good @", "bad @ meets @", "bad @, then @", "@ meets good @. Bad @")
    assert passages.judge(predict).argmax(axis=1).tolist() == [0, 2, 0, 0, 0, 1, 2, 2, 1]
