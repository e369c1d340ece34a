import json
import re

import jsonschema
import msgspec
import pytest

from docs.schemas.generate import RECORD_TYPES, files
from moodwire.stream.topics import Topics
from tests.deploy.compose import ROOT


def schema_of(topic):
    return json.loads((ROOT / f"docs/schemas/{topic}.json").read_text())


def test_the_schemas_are_current():
    for path, text in files().items():
        assert path.read_text() == text, "run: python -m docs.schemas.generate"


@pytest.mark.parametrize("topic", Topics())
def test_a_stored_record_of_format_1_opens_whole(topic):
    """Never rewrite these samples: users' topics hold records like them."""
    stored = (ROOT / f"tests/samples/records-format-1/{topic}.json").read_bytes()
    record = msgspec.json.decode(stored, type=RECORD_TYPES[topic])

    assert json.loads(msgspec.json.encode(record)).items() >= json.loads(stored).items()
    jsonschema.validate(json.loads(stored), schema_of(topic))


def test_a_raw_post_needs_an_id_and_a_text_and_no_more():
    validator = jsonschema.Draft202012Validator(schema_of(Topics().raw))

    assert validator.is_valid({"id": "1", "text": "hello", "field_of_the_future": 1})
    assert not validator.is_valid({"id": "1"})
    assert not validator.is_valid({"text": "hello"})


def test_the_documented_result_fits_its_schema():
    [example] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/topics.md").read_text(), re.S)
    jsonschema.validate(json.loads(example), schema_of(Topics().scored))
