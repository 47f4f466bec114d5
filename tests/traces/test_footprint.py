import numpy as np
import pytest
from support import mixed_program

from corewise.traces.footprint import first_touches


@pytest.mark.parametrize("warmup", [0, 1, 7000, 14_000, 33_333])
def test_first_touches_are_the_lines_that_the_warm_up_did_not_touch(warmup):
    def lines(trace):
        return len(np.unique(np.concatenate([batch.columns["address"] for batch in trace.batches()]) // 64))

    trace = mixed_program(30_000, lines=1 << 22).trace("scattered", batch_instructions=7000)
    assert first_touches(trace, warmup) == lines(trace) - (lines(trace.head(warmup)) if warmup else 0)
