"""Every later corewise must open this file. Never write it again: add another for a new version."""

import numpy as np
from support import DATA, simulate

from corewise.traces import open_trace
from corewise.traces.summary import summarise
from corewise.traces.symbols import Place
from corewise.traces.synthetic import HEAP
from corewise.traces.trace import NO_PAGE, Form

TRACE = DATA / "version-1.cwt"
# It goes twice round a list, counting in each node, with an indexed load and a branch for each.
NODES = [HEAP + 4096 * (n % 8) + 320 * (n // 8) for n in range(48)]


def test_its_content():
    trace = open_trace(TRACE)
    facts = summarise(trace)
    assert [facts[key] for key in ("instructions", "loads", "stores", "branches")] == [2304, 192, 96, 96]
    assert facts["parts"] == ["hints", "memory", "registers", "values"]
    first, second = trace.batches()
    assert {name: column[3:6].tolist() for name, column in first.columns.items()} == {
        "address": [NODES[1] + 8, HEAP + 0xF00 + 8, NODES[1]],
        "value": [0, 0, NODES[2]],
        "size": [8, 8, 8],
        "base": [NODES[1], HEAP + 0xF00, NODES[1]],
        "index": [0, 1, 0],
        "displacement": [8, 0, 0],
        "form": [Form.FIELD, Form.INDEXED, Form.POINTER],
        "site": [HEAP >> 32] * 3,
    }
    assert first.patches.tolist() == [(144, HEAP + 0xF00, 8, -5), (150, HEAP + 7 * 4096, 4096, NO_PAGE)]
    assert second.columns["value"][0::3].tolist() == [1] * 32
    assert trace.image.mappings == [(HEAP, HEAP + 8 * 4096)]
    words = np.frombuffer(trace.image.chunk(0), np.int64)
    assert [words[(node - HEAP) // 8] for node in NODES] == [*NODES[1:], NODES[0]]
    assert trace.symbols().place_of(0x400008) == Place("list", 0x1008, "walk", 8)


def test_its_results():
    """Only a change to the model may change these."""
    names = "none", "next-line", "content-directed"
    assert [simulate(open_trace(TRACE), name, warmup=100)["cycles"] for name in names] == [
        11540,
        11900,
        12069,
    ]
