"""A profile changes nothing, its accounts sum to the run's, and it blames the right load."""

from dataclasses import replace

import pytest
from support import build, machine_with, mixed_program, simulate

from corewise.machine.loading import load_machine
from corewise.machine.prefetcher import HOOKS, Prefetcher
from corewise.machine.profiling.causes import Traced
from corewise.machine.profiling.profile import load_ips, profile
from corewise.report.prefetching.explanation import print_explanation
from corewise.studies.prefetching.explanation import explain
from corewise.traces import open_trace, save_trace
from corewise.traces.program import CODE, Program
from corewise.traces.symbols import Place, Span, Symbols
from corewise.traces.synthetic import HEAP

STREAM, CHASE, STEPS = CODE + 4, CODE + 8, 1500


def stream_and_chase():
    program = Program()
    for step in range(STEPS):
        program.load(1, HEAP + 64 * step, into=1)
        program.load(2, 2 * HEAP + 4096 * (step * step % 10_007), into=2, using=2)
    return program.trace("stream and chase")


def profiled(trace, prefetcher="none", config=None, warmup=0):
    return profile(build(trace, prefetcher, config), trace, warmup, load_ips(trace))


@pytest.mark.parametrize(
    ("prefetcher", "preset"), [("none", "peled"), ("next-line+next-line@l2:degree=3", "champsim")]
)
def test_the_run_is_unchanged_and_the_accounts_sum(prefetcher, preset):
    trace, config = mixed_program(30_000).trace("mixed"), machine_with(preset, l2={"sets": 64})
    found = profiled(trace, prefetcher, config, warmup=9000)
    assert found.result == simulate(trace, prefetcher, config, warmup=9000)
    total, batch = found.account([0, *found.costliest_first()]), next(trace.batches())
    assert total["executions"] == batch.table["loads"][batch.entries[9000:]].sum()
    assert 0 < total["stall_cycles"] < found.result["cycles"]
    assert (total["served_by"]["llc"] > 0) == (preset == "champsim")
    for fate, count in total["triggered"].items():
        assert count == sum(each["fates"][fate] for each in found.result["prefetchers"].values())


def test_a_chase_is_all_stall():
    found = profiled(stream_and_chase())
    chase, stream = (found.account([number]) for number in found.costliest_first())
    assert chase["served_by"]["dram"] == chase["tlb_misses"]["stlb"] == STEPS
    assert 0.98 < (chase["stall_cycles"] + stream["stall_cycles"]) / found.result["cycles"] <= 1
    assert chase["stall_cycles"] > 50 * stream["stall_cycles"]


def test_a_request_from_a_fill_is_charged_to_the_load_that_began_the_chain():
    class TwoSteps(Prefetcher):
        def on_fill(self, fill):
            if fill.line < 2 * HEAP // 64 and fill.line % 4 < 2:
                fill.prefetch(fill.line + 1)

    program = Program()
    for step in range(100):
        program.load(1, HEAP + 256 * step, into=1, using=1)
        program.load(2, 2 * HEAP + 256 * step, into=1, using=1)
    found = profiled(program.trace("fills"), TwoSteps())
    first, second = (sum(found.account([number])["triggered"].values()) for number in (1, 2))
    assert (first, second) == (found.result["prefetchers"]["l1d"]["requested"], 0)
    assert first > 100


def test_every_hook_is_passed_on():
    assert set(HOOKS) <= vars(Traced).keys()


def test_explain_names_the_loads_and_bounds_the_gain(tmp_path, capsys):
    symbols = Symbols(
        objects=[(Span(CODE, CODE + 4096, "a.out"), CODE - 0x1000)],
        functions=[Span(CHASE - 2, CHASE + 4, "walk\x1b[2J")],
    )
    save_trace(replace(stream_and_chase(), symbols=lambda: symbols), tmp_path / "first.cwt")
    save_trace(open_trace(tmp_path / "first.cwt").head(2 * STEPS), tmp_path / "converted.cwt")
    found = explain(tmp_path / "converted.cwt", "next-line", load_machine(), warmup=0)
    chase, stream = found["loads"]
    assert [chase[key] for key in ("ip", *Place._fields)] == [CHASE, "a.out", 0x1008, "walk\x1b[2J", 2]
    assert (stream["ip"], stream["function"]) == (STREAM, None)
    assert chase["outcomes"]["miss_not_prefetched"] == STEPS
    assert chase["triggered"]["timely"] + chase["triggered"]["late"] == 0
    used = stream["triggered"]["timely"] + stream["triggered"]["late"]
    assert used == stream["outcomes"]["hit_prefetched"] + stream["outcomes"]["shorter_wait"] > 0.9 * STEPS
    none, cache, both = (each["cycles"] for each in found["references"].values())
    assert none == simulate(stream_and_chase())["cycles"] > cache > 10 * both
    assert both < 7 * STEPS + 2000  # A hit a step, after the first fetch.
    print_explanation(found)
    assert r"a.out+0x1008  walk\x1b[2J+0x2" in capsys.readouterr().out


def test_an_address_that_two_objects_held_has_no_name():
    symbols = Symbols(objects=[(Span(0, 20, "a"), 0), (Span(10, 30, "b"), 10)], functions=[Span(0, 20, "f")])
    assert [symbols.place_of(ip) for ip in (5, 15, 25)] == [("a", 5, "f", 5), Place(), ("b", 15, None, None)]
