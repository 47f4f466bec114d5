"""Recording in tests, and reading a trace back in plain Python."""

import os
from collections import namedtuple
from pathlib import Path

import pytest

from corewise.recorder.process.launch import Command
from corewise.recorder.recording import record
from corewise.recorder.window import Bounds
from corewise.traces import open_trace
from corewise.traces.trace import CHUNK_PAGES, NO_PAGE, PAGE_BYTES, columns_of

Access = namedtuple("Access", ["is_store", *columns_of(frozenset({"values", "registers", "hints"}))])
Step = namedtuple("Step", "ip taken accesses")


def needs_extension(case):
    flag = {"avx2": "avx2", "avx512": "avx512bw"}.get(case)
    if flag and flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {flag}")


def quietly(arguments, environment=None):
    return Command(arguments, environment or {}, streams={1: os.open(os.devnull, os.O_WRONLY)})


def recorded(folder, arguments, environment=None, **bounds):
    done = record(quietly(arguments, environment), folder / "trace.cwt", Bounds(**bounds))
    done.program.join()
    return done, open_trace(folder / "trace.cwt")


def accesses_of(batch):
    rows = batch.table[["loads", "stores"]].tolist()
    kinds = (
        is_store
        for entry in batch.entries.tolist()
        for is_store in (False,) * rows[entry][0] + (True,) * rows[entry][1]
    )
    return map(Access, kinds, *(batch.columns[name].tolist() for name in Access._fields[1:]), strict=True)


def steps_of(trace):
    steps = []
    for batch in trace.batches():
        rows, accesses = batch.table[["ip", "taken", "loads", "stores"]].tolist(), accesses_of(batch)
        for ip, taken, loads, stores in (rows[entry] for entry in batch.entries.tolist()):
            steps.append(Step(ip, taken, [next(accesses) for _ in range(loads + stores)]))
    return steps


class Replay:
    """Memory as docs/traces.md defines it. `wrong` has the loads that it did not predict."""

    def __init__(self, trace):
        image = trace.image
        self.stored = b"".join(image.chunk(n) for n in range(-(-len(image.pages) // CHUNK_PAGES)))
        self.pages, self.wrong, self.loads = {}, [], 0
        for place, page in enumerate(image.pages[: image.initial].tolist()):
            self._patch(page * PAGE_BYTES, PAGE_BYTES, place)
        for batch in trace.batches():
            patches = batch.patches.tolist()[::-1]
            for number, access in enumerate(accesses_of(batch)):
                while patches and patches[-1][0] <= number:
                    self._patch(*patches.pop()[1:])
                size = min(access.size, 8)
                if access.is_store:
                    self._patch(access.address, size, access.value)
                else:
                    self.loads += 1
                    self.wrong += [access] * (self.read(access.address, size) != access.value % (1 << 64))

    def read(self, address, size):
        places = (divmod(address + offset, PAGE_BYTES) for offset in range(size))
        return int.from_bytes(
            bytes(self.pages[page][at] if page in self.pages else 0 for page, at in places), "little"
        )

    def _patch(self, address, size, value):
        if size < PAGE_BYTES:
            for offset in range(size):
                page, at = divmod(address + offset, PAGE_BYTES)
                self.pages[page][at] = value >> 8 * offset & 255
        elif value == NO_PAGE:
            del self.pages[address // PAGE_BYTES]
        else:
            self.pages[address // PAGE_BYTES] = bytearray(
                self.stored[value * PAGE_BYTES : (value + 1) * PAGE_BYTES]
            )
