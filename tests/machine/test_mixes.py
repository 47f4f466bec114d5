"""Cores share the LLC and DRAM, and nothing else."""

import json

import pytest
from support import machine_with, mixed_program, simulate

from corewise.cli.run import run
from corewise.errors import InputError
from corewise.machine.machine import Installed
from corewise.machine.multicore.mix import Mix, measure_mix
from corewise.machine.prefetcher import Placement, Prefetcher
from corewise.studies.policies.prefetchers import parse_choices
from corewise.traces import save_trace
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP

SMALL = machine_with(l1d={"sets": 4}, l2={"sets": 8}, llc={"sets": 32})
SHARE_LINES = 32 * 16
MIXED = mixed_program(5000, lines=2000)


def mix_of(traces, prefetcher="none", config=SMALL):
    return Mix(config, traces, lambda: [choice.install(0) for choice in parse_choices(prefetcher)])


def laps(lines, count, work=0):
    program = Program()
    for step in range(lines * count):
        program.load(1, HEAP + 64 * (step % lines))
        program.compute(2, 1, 1, work)
    return program.trace("laps")


def test_a_mix_of_one_is_the_single_core_run():
    trace = MIXED.trace("mixed")
    (core,) = measure_mix(mix_of([trace], "next-line"), 0)["cores"]
    single = simulate(trace, "next-line", SMALL)
    assert all(core[key] == single[key] for key in single.keys() - {"curve"})
    assert core["alone_ipc"] == simulate(trace, config=SMALL)["ipc"]


def test_cores_on_one_trace_share_no_line():
    config = machine_with()
    for core in measure_mix(mix_of([laps(3000, 1)] * 4, config=config), 0, 2000)["cores"]:
        assert core["caches"]["llc"]["misses"] == core["caches"]["llc"]["accesses"] >= 2000


def test_streams_divide_the_bandwidth():
    config = machine_with(dram={"burst_cycles": 100})
    result = measure_mix(mix_of([laps(9000, 1)] * 4, config=config), 1000, 4000)
    for core in result["cores"]:
        assert core["cycles"] / core["dram"]["reads"] == pytest.approx(4 * 100, rel=0.1)
    ipcs = [core["ipc"] for core in result["cores"]]
    assert max(ipcs) < 1.03 * min(ipcs)
    assert result["weighted_speedup"] == pytest.approx(1, rel=0.1)
    assert result["harmonic_speedup"] == pytest.approx(0.25, rel=0.1)


def test_a_core_can_fill_the_whole_llc_until_another_wants_it():
    def misses(neighbour):
        mix = mix_of([laps(SHARE_LINES * 5 // 4, 12), neighbour])
        mix.warm_up([2000, 2000])
        return mix.measure(2000)[0]["caches"]["llc"]["misses"]

    assert misses(laps(1, 60_000)) < 200 < 1500 < misses(laps(20_000, 1))


def test_a_core_runs_on_after_its_window_and_all_stop_when_a_trace_ends():
    slow, mix = laps(9000, 1), mix_of([laps(1, 30_000), laps(9000, 1)])
    assert [core["instructions"] for core in measure_mix(mix, 100, 200)["cores"]] == [200, 200]
    assert mix.cores[0].instructions > 2000
    quick, cut = measure_mix(mix_of([laps(1, 8000), slow]), 100, 5000)["cores"]
    assert quick["instructions"] == 5000 > cut["instructions"] > 0
    assert cut["speedup_over_alone"] == pytest.approx(1, rel=0.05)


def test_each_cores_accounts_sum_whatever_the_batches():
    prefetcher = "next-line:degree=4+next-line@llc:degree=8"
    whole, pieces = (
        measure_mix(mix_of([MIXED.trace("mixed", size)] * 3, prefetcher), 3000, 6000) for size in (10**5, 333)
    )
    assert whole == pieces
    for core in whole["cores"]:
        for account in core["prefetchers"].values():
            assert sum(account["fates"].values()) == account["requested"]
            assert account["fates"]["evicted_unused"] > 0 < account["fates"]["pending"]


def test_an_llc_prefetcher_sees_its_own_cores_lines_and_reserves_its_share():
    class Watcher(Prefetcher):
        reserved_ways = 4

        def __init__(self):
            self.accessed, self.evicted = set(), set()

        def on_access(self, access):
            self.accessed.add(access.line)

        def on_evict(self, eviction):
            self.evicted.add(eviction.line)

    traces = [laps(3000, 1), laps(100, 1, work=200)]
    mix = Mix(SMALL, traces, lambda: [Installed("watcher", Watcher(), Placement("llc"))])
    mix.measure(None)
    assert len(mix.cores[1].caches["llc"].flags) == 2 * SHARE_LINES * 12 // 16
    for core in mix.cores:
        watcher = core.installed[0].prefetcher
        assert watcher.evicted and watcher.evicted <= watcher.accessed
    assert len(watcher.accessed) < 110


def test_without_an_llc_only_dram_is_shared():
    mix = mix_of([MIXED.trace("mixed")] * 2, config=machine_with("peled"))
    assert 1 < measure_mix(mix, 1000)["weighted_speedup"] < 2.05
    assert mix.cores[0].caches["l2"].tags is not mix.cores[1].caches["l2"].tags


def test_refusals():
    with pytest.raises(InputError, match="at most 8 traces, not 9"):
        mix_of([laps(1, 1)] * 9)
    for warmup, instructions in (200, None), (50, 60):
        with pytest.raises(InputError, match="has 100 instructions"):
            measure_mix(mix_of([laps(100, 1), laps(1, 50_000)]), warmup, instructions)


def test_run_takes_a_mix_in_either_format(tmp_path, capsys):
    ours, theirs = tmp_path / "ours.cwt", tmp_path / "theirs.champsimtrace"
    save_trace(MIXED.trace("mixed"), ours)
    save_trace(MIXED.trace("mixed").head(10_000), theirs)
    run([ours, theirs], l1d="next-line", as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["warmup"], result["cores"][1]["instructions"]) == (2000, 8000)
    run([ours, theirs], l1d="next-line")
    assert f"weighted speed-up  {result['weighted_speedup']:.3f}" in capsys.readouterr().out
