"""A `.cwt` file that is wrong although its checksums are right, as a faulty writer would leave it."""

import copy
import json
import random
import struct
import zlib
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pytest
import zstandard
from support import DATA, simulate

from corewise.errors import InputError
from corewise.traces import open_trace, save_trace
from corewise.traces.cwt_format import HEADER, MAGIC, TRAILER, VERSION
from corewise.traces.summary import summarise
from corewise.traces.trace import INSTRUCTION, PATCH

FIXTURE = DATA / "version-1.cwt"
ODD_NUMBERS = [-1, 0, 1, 5, 4096, 2**31, 2**63 - 1, -(2**63)]
ODD_VALUES = [*ODD_NUMBERS, 10**30, 1.5, None, True, "", "\x1b[2J", "x" * 2000, [], {}, [0], [[0, 0]]]


# The fixture's batches: four counts, and the sizes of the first frame and of eight columns.
HEADING = struct.Struct("<13I")


class Opened:
    """The fixture in decompressed pieces, which `saved` packs again with true offsets and checksums."""

    def __init__(self):
        whole = FIXTURE.read_bytes()
        size = TRAILER.unpack(whole[-TRAILER.size :])[0]
        self.index = json.loads(zstandard.decompress(whole[-TRAILER.size - size : -TRAILER.size]))
        image = self.index["image"]
        self.frames = [*image["chunks"], image["pages"], self.index["symbols"]]
        self.counts, edges, offset = [], [], HEADER.size
        while offset < self.frames[0]["offset"]:
            numbers = HEADING.unpack_from(whole, offset)
            self.counts.append(list(numbers[:4]))
            edges.append(list(accumulate(numbers[4:], initial=offset + HEADING.size)))
            offset = edges[-1][-1] + 4
        edges += [[frame["offset"], frame["offset"] + frame["size"]] for frame in self.frames]
        self.pieces = [
            [bytearray(zstandard.decompress(whole[a:b])) for a, b in pairwise(each)] for each in edges
        ]
        front, (_, rows, _, patches) = self.pieces[0][0], self.counts[0]
        self.table = np.frombuffer(front, INSTRUCTION, rows)
        self.patches = np.frombuffer(front, PATCH, patches, self.table.nbytes)
        self.entries = np.frombuffer(front, np.int32, offset=self.table.nbytes + self.patches.nbytes)

    def saved(self, path, change_index=lambda index: None):
        whole = HEADER.pack(MAGIC, VERSION)
        for counts, pieces in zip(self.counts, self.pieces, strict=False):
            frames = list(map(zstandard.compress, pieces))
            stored = b"".join([HEADING.pack(*counts, *map(len, frames)), *frames])
            whole += stored + zlib.crc32(stored, len(whole)).to_bytes(4, "little")
        for frame, (piece,) in zip(self.frames, self.pieces[len(self.counts) :], strict=True):
            stored = zstandard.compress(piece)
            frame.update(offset=len(whole), size=len(stored), crc32=zlib.crc32(stored))
            whole += stored
        self.index["offset"] = len(whole)
        change_index(self.index)
        index = zstandard.compress(json.dumps(self.index).encode())
        path.write_bytes(whole + index + TRAILER.pack(len(index), zlib.crc32(index), MAGIC))
        return path


def change_a_value(tree, generator):
    key = generator.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and generator.random() < 0.85:
        change_a_value(tree[key], generator)
    elif generator.random() < 0.15:
        del tree[key]
    else:
        tree[key] = copy.deepcopy(generator.choice(ODD_VALUES))


def damaged_at_random(path, generator):
    opened, choice = Opened(), generator.random()
    if choice < 0.3:
        return opened.saved(path, lambda index: change_a_value(index, generator))
    if choice < 0.45:
        symbols = json.loads(opened.pieces[-1][0])
        change_a_value(symbols, generator)
        opened.pieces[-1] = [json.dumps(symbols).encode()]
        return opened.saved(path)
    if choice < 0.55:
        generator.choice(opened.counts)[generator.randrange(4)] = generator.choice(ODD_NUMBERS) % 2**32
        return opened.saved(path)
    pieces = generator.choice(opened.pieces)
    which = generator.choice([0, generator.randrange(len(pieces))])
    piece, new = pieces[which], generator.choice(ODD_NUMBERS).to_bytes(8, "little", signed=True)
    start = generator.randrange(0, len(piece), generator.choice([1, 8]))
    pieces[which] = piece[:start] + new + piece[start + generator.choice([8, 8, 8, 0, 99]) :]
    return opened.saved(path)


def test_random_damage_is_refused_or_is_another_sound_trace(tmp_path, rounds=120):
    """No reader can tell a changed address from a true one. But whatever `info` passes must work."""
    generator, refused = random.Random(0), 0
    for _ in range(rounds):
        path = damaged_at_random(tmp_path / "damaged.cwt", generator)
        try:
            facts = summarise(trace := open_trace(path))
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            refused += 1
            continue
        assert simulate(trace, "content-directed+context")["instructions"] == facts["instructions"]
        if trace.symbols:
            trace.symbols().place_of(0x400004)
        save_trace(trace, tmp_path / "again.cwt")
    assert rounds / 3 < refused < rounds


@pytest.mark.parametrize(
    ("array", "field", "value", "cause"),
    [
        ("table", "loads", 5, "too many accesses"),
        ("table", "stores", 3, "do not match"),
        ("table", "taken", 2, "branch flag"),
        ("entries", ..., -1, "do not match"),
        ("entries", ..., 10**6, "do not match"),
        ("patches", "access", -1, "out of place"),
        ("patches", "access", 10**6, "out of place"),
        ("patches", "size", 9, "out of place"),
        ("patches", "value", 10**6, "out of place"),
    ],
)
def test_a_batch_that_cannot_be_gives_no_result(tmp_path, array, field, value, cause):
    opened = Opened()
    getattr(opened, array)[field] = value
    with pytest.raises(InputError, match=f"batch 1 is damaged: .*{cause}"):
        simulate(open_trace(opened.saved(tmp_path / "damaged.cwt")))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda index: index.update(offset=index["offset"] + 1), "do not make up the file"),
        (lambda index: index.update(symbols=index["image"]["pages"]), "do not make up the file"),
        (lambda index: index["parts"].remove("values"), "do not go together"),
        (lambda index: index.update(instructions=0), "instructions"),
        (lambda index: index["image"].update(initial=10**9), "pages are missing"),
    ],
)
def test_an_index_that_cannot_be_is_refused_at_once(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        open_trace(Opened().saved(tmp_path / "damaged.cwt", change))


@pytest.mark.parametrize("instructions", [1, "the first batch's", 2303, 2305, 10**12])
def test_a_wrong_length_gives_no_result(tmp_path, instructions):
    opened = Opened()
    opened.index["instructions"] = instructions if isinstance(instructions, int) else opened.counts[0][0]
    with pytest.raises(InputError, match="the index states another length"):
        simulate(open_trace(opened.saved(tmp_path / "damaged.cwt")))


def test_batches_that_have_changed_places_are_noticed(tmp_path):
    path = tmp_path / "swapped.cwt"
    whole = Opened().saved(path).read_bytes()

    def end_of(offset):
        return offset + HEADING.size + sum(HEADING.unpack_from(whole, offset)[4:]) + 4

    first, second, end = HEADER.size, end_of(HEADER.size), end_of(end_of(HEADER.size))
    path.write_bytes(whole[:first] + whole[second:end] + whole[first:second] + whole[end:])
    with pytest.raises(InputError, match="batch 1 is damaged: its checksum"):
        simulate(open_trace(path))


@pytest.mark.parametrize(
    "limits", [["cwt_format.MOST_JSON_ITEMS"], ["cwt.MOST_FRAME_BYTES", "cwt_writer.MOST_FRAME_BYTES"]]
)
def test_a_piece_past_its_limit_is_neither_written_nor_unpacked(tmp_path, monkeypatch, limits):
    trace = open_trace(FIXTURE)
    symbols = trace.symbols()
    for limit in limits:
        monkeypatch.setattr(f"corewise.traces.{limit}", 10)
    for attempt in (
        trace.symbols,
        lambda: open_trace(FIXTURE),
        lambda: save_trace(replace(trace, symbols=lambda: symbols), tmp_path / "large.cwt"),
    ):
        with pytest.raises(InputError, match="past the limit of 10 "):
            attempt()
    assert not list(tmp_path.iterdir())
