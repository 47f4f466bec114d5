"""The memory image predicts each load, and holds nothing that it should not."""

import pytest
from recording import Replay, needs_extension, recorded, steps_of
from support import simulate

from corewise.jit import component
from corewise.machine.prefetcher import Prefetcher, Value
from corewise.traces.trace import PAGE_BYTES

SECRET = "hunter2-0123456789"


@pytest.mark.parametrize(
    "case",
    ["strings", "repeats", "oddities", "avx2", "avx512", "kernel", "mappings", "faults", "execs", "plugins"],
)
def test_with_one_thread_no_load_needs_a_correction(tmp_path, programs, case):
    needs_extension(case)
    done, trace = recorded(tmp_path, [programs.cases, case, *programs.plugins], start_at="main")
    replay = Replay(trace)
    assert (done.corrections, replay.wrong) == (0, [])
    assert replay.loads > 500


def test_what_other_threads_write_is_corrected(tmp_path, programs):
    _, trace = recorded(tmp_path, [programs.static, "handoff"], start_at="handoff")
    assert Replay(trace).wrong == []
    assert sum(each.value == 0x5A for step in steps_of(trace) for each in step.accesses) > PAGE_BYTES


def test_what_another_thread_writes_shows_even_if_it_is_never_read(tmp_path, programs):
    _, trace = recorded(tmp_path, [programs.static, "unread"], start_at="unread")
    assert Replay(trace).read(0x200000800, 8) == 0x5A5A5A5A5A5A5A5A


def test_the_image_does_not_depend_on_what_the_window_goes_on_to_read(tmp_path, programs):
    def initial_pages(count):
        image = recorded(tmp_path, [programs.static, "heap"], start_at="walk", count=count)[1].image
        return set(image.pages[: image.initial].tolist())

    nodes = {
        each.address // PAGE_BYTES
        for step in steps_of(recorded(tmp_path, [programs.static, "heap"], start_at="walk", count=4000)[1])
        for each in step.accesses
    }
    assert len(nodes) > 5
    assert nodes < initial_pages(1)


def test_the_environment_is_left_out(tmp_path, programs):
    _, trace = recorded(tmp_path, [programs.cases, "inherited", "an-argument"], {"PASSWORD": SECRET})
    loaded = bytes(each.value & 255 for step in steps_of(trace) for each in step.accesses if each.size == 1)
    stored = Replay(trace).stored
    assert b"an-argument" in stored
    assert SECRET.encode() not in stored + loaded
    assert (tmp_path / "trace.cwt").stat().st_mode & 0o077 == 0


@component
class Auditor(Prefetcher):
    needs = frozenset({"values", "memory"})
    right: int
    wrong: int

    def __init__(self):
        pass

    def on_value(self, load: Value) -> None:
        read = load.machine.read(load.byte_address, 1)
        if read:
            self.right += read == load.value & 255
            self.wrong += read != load.value & 255


@pytest.mark.parametrize("case", ["kernel", "mappings"])
def test_the_machine_shows_a_prefetcher_what_the_program_loads(tmp_path, programs, case):
    auditor = Auditor()
    simulate(recorded(tmp_path, [programs.static, case], start_at=case)[1], auditor)
    # A value reaches it a little late, when a younger store may have replaced the byte.
    assert auditor.right > 10_000
    assert auditor.wrong < auditor.right / 200
