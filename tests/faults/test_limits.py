"""Input far past each stated limit is refused, with less memory to spare than it would fill."""

import gzip
import io
import os
import re
import resource
import zipfile
from contextlib import contextmanager
from pathlib import Path

import cramjam
import openpyxl
import pytest
from aiokafka.record.default_records import (
    DefaultRecordBase,
    DefaultRecordBatch,
    DefaultRecordBatchBuilder,
)

from moodwire.models.artifact import read_model
from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_batches
from moodwire.posts.record import decode_post
from moodwire.stream.sources.messages import parse
from moodwire.stream.unpacking import UnpackingError, limit_unpacking

MB = 1_000_000
SPARE_BYTES = 150 * MB


@contextmanager
def memory_cap():
    used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def refused(reason, function, *arguments):
    with pytest.raises(MoodwireError, match=reason), memory_cap():
        function(*arguments)


def read_all(path):
    return [(batch.posts, batch.bad) for batch in read_batches(path)]


def test_the_cap_holds():
    with pytest.raises(MemoryError), memory_cap():
        bytearray(200 * MB)


def test_post_size():
    refused("length <= 100000", decode_post, b'{"id": "1", "text": "%s"}' % (b"a" * 20 * MB))


@pytest.mark.parametrize(
    ("name", "start", "end", "reason"),
    [
        ("a.jsonl", '{"text": "', '"}\n{"text": "next"}\n', "line is longer"),
        ("a.csv", 'id,text\n0,first\n1,"', '"\n2,next\n', "longer"),
        ("a.json", '[\n{"text": "', '"}]', "record is longer"),
    ],
    ids=["jsonl", "csv", "json"],
)
def test_a_row_of_200_megabytes(name, start, end, reason):
    with Path(name).open("w") as file:
        file.writelines([start, *["word " * (MB // 5)] * 200, end])
    try:
        if name == "a.json":
            refused(reason, read_all, name)
            return
        with memory_cap():
            batches = read_all(name)
    finally:
        Path(name).unlink()
    assert [post.text for posts, _ in batches for post in posts][-1] == "next"
    assert [reason in row.reason for _, bad in batches for row in bad] == [True]


def test_nesting():
    nested = b'{"id": "1", "text": "a", "more": ' + b"[" * 5 * MB
    refused("recursion", decode_post, nested)
    refused("recursion", parse, nested)
    Path("a.jsonl").write_bytes(nested)
    refused("no row could be read|nested", read_all, "a.jsonl")
    Path("a.json").write_bytes(b"[\n" * 5 * MB)
    refused("nested more than 200", read_all, "a.json")


def test_queries_and_brands():
    refused("the limit is 2,048", Brands, {"long": "klm OR " * 5 * MB})
    refused("nest more than 20", Brands, {"deep": "(" * 1000 + "klm" + ")" * 1000})
    refused("5,000", Brands, {f"brand{n}": "klm OR " * 290 + "klm" for n in range(20_000)})


@pytest.mark.parametrize("name", ["manifest.json", "model.json", "model.weights.h5"])
def test_a_model_file_of_10_gigabytes(make_model, name):
    folder = make_model()
    os.truncate(folder / name, 10_000 * MB)
    refused(f"{name}: it is past the limit", read_model, folder)


def test_a_gzip_file_that_unpacks_to_10_gigabytes():
    Path("a.jsonl.gz").write_bytes(gzip.compress(b"\n" * 10 * MB) * 1000)
    refused("700 times its size", read_all, "a.jsonl.gz")


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_kafka_batch_that_unpacks_to_600_megabytes(codec):
    kind = getattr(DefaultRecordBase, f"CODEC_{codec.upper()}")
    batch = DefaultRecordBatchBuilder(2, kind, False, -1, -1, -1, MB)
    batch.append(0, 0, None, bytes(1000), [])
    # In place of the one packed record, sixty times ten megabytes.
    header = bytes(batch.build()[: DefaultRecordBase.HEADER_STRUCT.size])
    content = header + bytes(getattr(cramjam, codec).compress(bytes(10 * MB))) * 60
    limit_unpacking()
    with pytest.raises(UnpackingError, match="over 64,000,000 bytes"), memory_cap():
        list(DefaultRecordBatch(content))


def test_a_workbook_that_unpacks_to_600_megabytes():
    openpyxl.Workbook().save(stream := io.BytesIO())
    with (
        zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as part,
    ):
        part.writelines([b" " * MB] * 600)
    Path("a.xlsx").write_bytes(stream.getvalue())
    refused("bytes unpacked", read_all, "a.xlsx")
    os.truncate("a.xlsx", 10_000 * MB)
    refused("500,000,000 bytes;", read_all, "a.xlsx")
