import bz2
import gzip
import lzma
import struct

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from corewise.errors import InputError
from corewise.traces import branches, open_trace, save_trace
from corewise.traces.summary import summarise
from corewise.traces.trace import BATCH_INSTRUCTIONS

# Packed by hand from ChampSim's declarations, so that the reader is not tested against itself.
FORMATS = {"standard": ("<Q2B2B4B2Q4Q", 2), "cloudsuite": ("<Q2B4B4B6x4Q4Q2B6x", 4)}


def record(ip, branch=0, taken=0, written=(), read=(), stores=(), loads=(), layout="standard"):
    form, slots = FORMATS[layout]
    fields = [(written, slots), (read, 4), (stores, slots), (loads, 4)]
    padded = [item for items, length in fields for item in [*items, 0, 0, 0, 0][:length]]
    return struct.pack(form, ip, branch, taken, *padded, *[7, 9][: slots - 2])


def loop(count, layout="standard"):
    return b"".join(
        record(0x400000 + 4 * (n % 50), read=[3], loads=[0x10000 + 8 * n] * (n % 2), layout=layout)
        for n in range(count)
    )


def saved(folder, content, name="trace"):
    (folder / name).write_bytes(content)
    return folder / name


def records(layout):
    slots, address, register = FORMATS[layout][1], st.integers(1, 2**64 - 1), st.integers(0, 255)
    return st.builds(
        record,
        st.sampled_from([0x400000, 0x400004, 2**64 - 16]),
        st.integers(0, 1),
        st.integers(0, 1),
        st.lists(register, max_size=slots),
        st.lists(register, max_size=4),
        st.lists(address, max_size=slots),
        st.lists(address, max_size=4),
        st.just(layout),
    )


@pytest.mark.parametrize("layout", FORMATS)
@given(st.data())
def test_converting_there_and_back_loses_nothing(tmp_path_factory, layout, data):
    folder = tmp_path_factory.mktemp("convert")
    content = loop(60, layout) + b"".join(data.draw(st.lists(records(layout), max_size=20)))
    save_trace(open_trace(saved(folder, content)), folder / "ours.cwt")
    save_trace(open_trace(folder / "ours.cwt"), folder / "back")
    assert (folder / "back").read_bytes() == content


@pytest.mark.parametrize("compress", [bytes, lzma.compress, gzip.compress, bz2.compress, zstandard.compress])
@pytest.mark.parametrize("name", ["trace", "trace.gz", "trace.cwt"])
def test_the_content_decides_and_not_the_name(tmp_path, compress, name):
    facts = summarise(open_trace(saved(tmp_path, compress(loop(1000)), name)))
    assert (facts["instructions"], facts["loads"], facts["stores"]) == (1000, 500, 0)


@pytest.mark.parametrize(
    ("suffix", "decompress"), [(".xz", lzma.decompress), (".gz", gzip.decompress), (".bz2", bz2.decompress)]
)
def test_output_is_compressed_as_its_name_says(tmp_path, suffix, decompress):
    save_trace(open_trace(saved(tmp_path, loop(100))), tmp_path / f"out{suffix}")
    assert decompress((tmp_path / f"out{suffix}").read_bytes()) == loop(100)


def test_unused_slots_may_lie_between_used_ones(tmp_path):
    (batch,) = open_trace(saved(tmp_path, record(4, stores=[0, 30], loads=[0, 10, 0, 20]))).batches()
    assert batch.columns["address"].tolist() == [10, 20, 30]


def test_a_long_trace_comes_in_bounded_batches(tmp_path):
    trace = open_trace(saved(tmp_path, loop(1000) * 600))
    lengths = [len(batch) for batch in trace.batches()]
    assert sum(lengths) == 600_000
    assert max(lengths) <= BATCH_INSTRUCTIONS
    assert sum(len(batch.columns["address"]) for batch in trace.head(300_001).batches()) == 150_000


def resized(size):
    return np.pad(np.frombuffer(loop(800), np.uint8).reshape(-1, 64), ((0, 0), (0, 64)))[:, :size].tobytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (loop(100)[:-10], "truncated: record 100 has 54 of its 64 bytes"),
        (loop(100, "cloudsuite")[:-10], "truncated: record 100 has 86 of its 96 bytes"),
        (gzip.compress(loop(100)[:-10]), "truncated: record 100 has 54 of its 64 bytes"),
        (loop(1)[:20], "truncated"),
        (lzma.compress(loop(9000))[:-30], "truncated"),
        (gzip.compress(loop(9000))[:-30], "truncated"),
        (bz2.compress(loop(9000))[:-30], "truncated"),
        (zstandard.compress(loop(9000))[:-30], "truncated"),
        (gzip.compress(loop(9000))[:-8] + bytes(8), "damaged"),
        (loop(5000) + bytes(6400), "record 5,001 is not an instruction"),
        (b"1, 20, 7ffe10, 400a10, 0\r\n" * 64, "text file"),
        (lzma.compress(b"load 0x10\n" * 640), "text file"),
        (resized(48), "48 bytes long"),
        (resized(72), "72 bytes long"),
        (resized(128), "128 bytes long"),
        (bytes(6400), "not a ChampSim trace"),
        (np.random.default_rng(0).bytes(6400), "not a ChampSim trace"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_trace_is_refused_with_the_cause(tmp_path, content, cause):
    path = saved(tmp_path, content)
    with pytest.raises(InputError, match=cause) as raised:
        summarise(open_trace(path))
    assert str(raised.value).startswith(f"{path}: ")


@pytest.mark.parametrize("compress", [bytes, lzma.compress])
def test_a_cut_far_beyond_the_window_is_noticed(tmp_path, compress):
    with pytest.raises(InputError, match="truncated"):
        open_trace(saved(tmp_path, compress(loop(1000) * 20)[:-10]))


def test_asking_for_too_much_says_how_much_there_is(tmp_path):
    with pytest.raises(InputError, match="has 1,000 instructions"):
        summarise(open_trace(saved(tmp_path, loop(1000))).head(1001))


@pytest.mark.parametrize(
    ("written", "read", "kind"),
    [
        ([26], [], branches.JUMP),
        ([26], [26], branches.JUMP),
        ([26], [3], branches.INDIRECT_JUMP),
        ([26], [26, 25], branches.CONDITIONAL),
        ([26], [26, 3], branches.CONDITIONAL),
        ([26, 6], [6, 26], branches.CALL),
        ([26, 6], [6, 26, 3], branches.INDIRECT_CALL),
        ([26, 6], [6], branches.RETURN),
        ([26], [25], branches.OTHER_BRANCH),
        ([3], [26], branches.NOT_A_BRANCH),
    ],
)
def test_branch_kinds_follow_from_the_registers(written, read, kind):
    registers = int.from_bytes(bytes(written).ljust(4, b"\0") + bytes(read), "little")
    assert branches.branch_kind(registers, 0) == kind
