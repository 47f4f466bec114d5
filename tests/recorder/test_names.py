import subprocess

import numpy as np
import pytest
from recording import recorded


@pytest.mark.parametrize("program", ["cases", "static"])
def test_symbols_agree_with_nm_and_cover_only_what_ran(programs, tmp_path, program):
    path = getattr(programs, program)
    _, trace = recorded(tmp_path, [path, "strings"], start_at="main", count=2000)
    listed = subprocess.run(["nm", "--defined-only", path], capture_output=True, text=True, check=True).stdout
    starts = {name: int(address, 16) for address, _, name in map(str.split, listed.splitlines())}
    symbols, batch = trace.symbols(), next(trace.batches())
    assert symbols.place_of(int(batch.table["ip"][batch.entries[0]])) == (program, starts["main"], "main", 0)
    places = [symbols.place_of(ip) for ip in np.unique(batch.table["ip"]).tolist()]
    assert all(place.object and "/" not in place.object for place in places)
    for place in places:
        if place.object == program and place.function:
            assert place.object_address == starts[place.function] + place.function_offset
    assert len(symbols.functions) < 100
