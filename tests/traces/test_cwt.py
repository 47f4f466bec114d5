import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import mixed_program

from corewise.errors import InputError
from corewise.traces import open_trace, save_trace, synthetic
from corewise.traces.summary import summarise


def patched_program():
    program = mixed_program(300)
    program.patch(synthetic.HEAP, -5)
    program.load(1, synthetic.HEAP)
    return program.trace("patched", batch_instructions=100)


@pytest.mark.parametrize(
    "trace",
    [
        synthetic.strides([1, -3], 200),
        synthetic.linked_list(5000),
        synthetic.tree_search(255, 40),
        synthetic.index_array(300),
        patched_program(),
    ],
    ids=lambda trace: trace.name,
)
def test_every_part_survives(tmp_path, trace):
    save_trace(trace, tmp_path / "trace.cwt")
    stored = open_trace(tmp_path / "trace.cwt")
    assert (stored.instructions, stored.parts) == (
        trace.instructions,
        {"values", "registers", "hints", "memory"},
    )
    for before, after in zip(trace.batches(), stored.batches(), strict=True):
        np.testing.assert_equal(vars(after) | {"columns": dict(after.columns)}, vars(before))
    assert stored.image.mappings == trace.image.mappings
    assert stored.image.pages.tolist() == trace.image.pages.tolist()
    assert all(stored.image.chunk(n) == trace.image.chunk(n) for n in range(trace.image.chunks))


def test_synthetic_patterns_repeat_from_their_seed():
    def addresses(seed):
        return next(synthetic.linked_list(100, seed=seed).batches()).columns["address"].tolist()

    assert addresses(1) == addresses(1) != addresses(2)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_trace_with_values_is_private(tmp_path):
    save_trace(synthetic.linked_list(10), tmp_path / "trace.cwt")
    assert (tmp_path / "trace.cwt").stat().st_mode & 0o077 == 0


def test_every_damaged_byte_and_every_cut_is_noticed(tmp_path):
    path = tmp_path / "trace.cwt"
    save_trace(synthetic.linked_list(8, work=1), path)
    whole = path.read_bytes()
    for place in range(len(whole)):
        for content in whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]:
            path.write_bytes(content)
            with pytest.raises(InputError):
                summarise(open_trace(path))


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak_bytes(batches):
        trace = synthetic.linked_list(8)
        (batch,) = trace.batches()
        tracemalloc.start()
        save_trace(replace(trace, batches=lambda: (batch for _ in range(batches))), tmp_path / "trace.cwt")
        assert summarise(open_trace(tmp_path / "trace.cwt"))["instructions"] == batches * len(batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    # Growth shows every time, while the interpreter's own tables and free lists grow only now and then.
    short, long = (min(peak_bytes(batches) for _ in range(3)) for batches in (300, 1300))
    assert long - short < 30_000


def test_a_later_version_is_refused_by_number(tmp_path):
    path = tmp_path / "trace.cwt"
    save_trace(synthetic.linked_list(8), path)
    path.write_bytes(path.read_bytes()[:8] + b"\x09" + path.read_bytes()[9:])
    with pytest.raises(InputError, match="format version 9"):
        open_trace(path)


def test_a_failed_write_leaves_what_was_there(tmp_path):
    def failing():
        yield from synthetic.linked_list(8).batches()
        raise InputError("cut short")

    path = tmp_path / "trace.cwt"
    path.write_text("precious")
    with pytest.raises(InputError):
        save_trace(replace(synthetic.linked_list(8), batches=failing), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("trace.cwt", "precious")]
