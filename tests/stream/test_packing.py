import numpy as np
from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given
from hypothesis import strategies as st

from moodwire.models.result_lines import Lines
from moodwire.stream.packing import Pairs, in_batches
from moodwire.stream.partitioner import partitions_of
from moodwire.stream.worker.framing import KeyedLines

# On both sides of each size at which a varint grows.
SIZES = st.sampled_from([0, 1, 50, 57, 58, 63, 64, 8183, 8184, 8191, 8192]) | st.integers(0, 99)
BYTES = st.builds(bytes.__mul__, st.binary(min_size=1, max_size=1), SIZES)
RECORDS = st.lists(st.tuples(BYTES, BYTES), min_size=1)


def as_lines(records):
    text = np.frombuffer(bytearray().join(value + b"\n" for _, value in records), np.uint8)
    offsets = np.cumsum([0, *(len(value) + 1 for _, value in records)])
    return KeyedLines([key for key, _ in records], Lines(text, offsets))


def sent(batch):
    batch._set_producer_state(2**40, 3, 77)
    return batch.record_count(), bytes(batch._build()), batch.size()


@given(RECORDS, st.sampled_from([1, 70]))
def test_our_batch_is_byte_for_byte_aiokafkas(records, repeats):
    ours = KeyedLines.join([as_lines(records)] * repeats)
    rows = np.arange(len(records) * repeats)[::-1].copy()
    assert sent(ours.batch(rows, 1234)) == sent(Pairs(records * repeats).batch(rows, 1234))
    assert ours[len(rows) - 1] == records[-1]


def test_a_long_batch_is_aiokafkas_too():
    records, rows = [(b"k", b"v")] * 9000 + [(b"k", bytes(1_100_000))], np.arange(9001)
    assert sent(as_lines(records).batch(rows, 5)) == sent(Pairs(records).batch(rows, 5))


@given(RECORDS, st.integers(1, 4), st.sampled_from([60, 200, 8200, 20_000]))
def test_each_record_that_fits_is_in_one_batch_in_order(records, partitions, largest):
    found = {partition: [] for partition in range(partitions)}
    for partition, batch in in_batches(Pairs(records), partitions, largest):
        _, content, size = sent(batch)
        assert size <= largest + 100
        found[partition] += [(r.key, r.value) for r in MemoryRecords(content).next_batch()]
    homes = partitions_of([key for key, _ in records], partitions)
    for partition, kept in found.items():
        fitting = (r for r, home in zip(records, homes, strict=True) if home == partition)
        assert kept == [record for record in fitting if sum(map(len, record)) <= largest]
