"""What must be true of any machine: a chase gives the latency, a stream the bandwidth."""

import pytest
from support import machine_with, simulate

from corewise.machine.bookings import Bus, Ports, Slots
from corewise.machine.memory.dram import Dram
from corewise.machine.memory.frames import Frames
from corewise.machine.memory.level import LOAD
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, linked_list, random_lines, strides

FREE_PAGES = {"paging": {"first_touch_cycles": 0}}


def sweep(lines, laps, dependent=False, stores=False):
    program = Program()
    for step in range(lines * laps):
        address = HEAP + 64 * (step % lines)
        if stores:
            program.store(1, address, 0)
        else:
            program.load(1, address, 1, dependent)
    return program.trace("sweep")


@pytest.mark.parametrize(
    ("lines", "changes", "cycles"),
    [
        (100, {}, 5),
        (100, {"l1d": {"lookup_cycles": 6}}, 9),
        (2000, {}, 14),
        (2000, {"l2": {"lookup_cycles": 15}}, 24),
        (2000, {"l2": None}, 19),
    ],
)
def test_a_chase_gives_the_latency(lines, changes, cycles):
    result = simulate(sweep(lines, 3, dependent=True), config=machine_with(**changes), warmup=2 * lines)
    assert result["cycles"] / lines == pytest.approx(cycles, rel=0.01)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_stream_gives_the_bus_bandwidth(channels):
    config = machine_with(dram={"burst_cycles": 80.0, "channels": channels}, l1d={"mshrs": 64}, **FREE_PAGES)
    result = simulate(sweep(20_000, 1), config=config, warmup=4000)
    # Refresh and page walks leave the bus idle for a little of the time.
    assert 1 <= result["cycles"] / result["dram"]["reads"] / (80 / channels) < 1.12


def test_mshrs_limit_the_misses_in_flight():
    def cycles(mshrs):
        return simulate(sweep(4000, 1), config=machine_with(l1d={"mshrs": mshrs}, **FREE_PAGES))["cycles"]

    assert cycles(1) / cycles(2) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("limit", ["registers", "rob_entries"])
def test_the_window_limits_them_too(limit):
    def cycles(entries):
        config = machine_with(core={"registers": 1024, limit: entries}, **FREE_PAGES)
        return simulate(random_lines(3000, lines=30_000, work=30), config=config)["cycles"]

    assert cycles(40) > 1.6 * cycles(160)


def test_dirty_lines_are_written_back_and_cost_time():
    config = machine_with(llc=None, **FREE_PAGES)
    loads, stores = (
        simulate(sweep(40_000, 1, stores=each), config=config, warmup=20_000) for each in (False, True)
    )
    assert loads["dram"]["writes"] == 0
    assert stores["dram"]["writes"] == pytest.approx(20_000, rel=0.03)
    assert stores["cycles"] > 1.3 * loads["cycles"]


def test_a_load_takes_its_data_from_a_store_in_the_queue():
    program = Program()
    for step in range(1000):
        program.store(1, HEAP + 8 * step, step)
        program.load(2, HEAP + 8 * step, 1)
    assert simulate(program.trace("forwarding"))["caches"]["l1d"]["accesses"] == 1000


def test_drrip_keeps_part_of_a_loop_that_lru_loses_whole():
    def misses(replacement):
        config = machine_with(l2=None, llc={"sets": 256, "ways": 8, "replacement": replacement})
        return simulate(sweep(4096, 30), config=config, warmup=4096 * 20)["caches"]["llc"]["misses"]

    assert misses("drrip") < 0.7 * misses("lru")


def test_the_perceptron_learns_a_pattern_that_counters_cannot():
    program = Program()
    for step in range(4000):
        program.branch(1, taken=step % 3 == 0)
        program.compute(9 if step % 3 == 0 else 2)
    rates = {
        name: simulate(program.trace("thirds"), config=machine_with(core={"predictor": name}), warmup=2000)
        for name in ("bimodal", "perceptron")
    }
    assert rates["bimodal"]["branch_mpki"] == pytest.approx(1000 / 6, rel=0.02)
    assert rates["perceptron"]["branch_mpki"] == 0


def test_useless_prefetches_cost_time():
    trace = strides([37], 4000)
    assert simulate(trace, "next-line:degree=16")["cycles"] > 1.3 * simulate(trace)["cycles"]


def test_more_pages_than_the_page_table_first_holds():
    result = simulate(strides([64], 20_000, work=0))
    assert result["tlbs"]["stlb"]["misses"] == 20_001


def test_the_seed_moves_the_pages():
    trace = linked_list(3000)
    assert simulate(trace, seed=1)["cycles"] != simulate(trace, seed=2)["cycles"]


def test_frames_are_a_permutation_that_keeps_the_offset():
    frames, lines = Frames(seed=3), range(1 << 35, (1 << 35) + 64 * 3000, 37)
    assert all(frames.virtual(frames.physical(line)) == line for line in lines)
    assert all(frames.physical(line) % 64 == line % 64 for line in lines)
    assert sum(frames.physical(line + 64) == frames.physical(line) + 64 for line in lines) == 0


def test_a_booking_far_ahead_does_not_block_an_earlier_one():
    ports, bus, slots = Ports(2), Bus(10), Slots(1)
    assert [ports.book(cycle) for cycle in (500, 500, 500, 3)] == [500, 500, 501, 3]
    assert [bus.book(cycle) for cycle in (500, 500, 20)] == [500, 510, 20]
    slots.book(500, 700)
    assert [slots.first_free(cycle) for cycle in (20, 600)] == [20, 700]
    dram = Dram(machine_with().dram)
    assert dram.read(0, 9000, LOAD) - 9000 == dram.read(0, 1000, LOAD) - 1000


def test_dram_rows_and_refresh():
    dram = Dram(machine_with().dram)
    same_bank_other_row = 1 << 12 | 1
    requests = [(0, 1000), (32, 2000), (same_bank_other_row, 3000), (0, 11_998)]
    closed, hit, conflict, refreshing = (dram.read(line, cycle, LOAD) - cycle for line, cycle in requests)
    assert (hit, closed, conflict, refreshing) == (72, 132, 192, 520 + 132)
