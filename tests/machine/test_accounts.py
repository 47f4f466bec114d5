"""Rules 2 and 4: fates and outcomes sum, and a run repeats exactly."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import build, machine_with, mixed_program, simulate

from corewise.machine.measurement import measure
from corewise.machine.prefetcher import Prefetcher
from corewise.prefetchers import CATALOGUE
from corewise.traces.program import Program
from corewise.traces.summary import summarise
from corewise.traces.synthetic import HEAP

LINE = HEAP >> 6
# Triangel reserves more ways than the smallest of these caches have.
NAMES = [name for name in CATALOGUE if name != "triangel"]


def placed_among(levels):
    return st.builds("{}@{}".format, st.sampled_from(NAMES), st.sampled_from(list(levels)))


def among(**choices):
    return st.fixed_dictionaries({key: st.sampled_from(values) for key, values in choices.items()})


WIDTHS, ENTRIES, QUEUES, CYCLES = [4, 1, 64], [64, 1, 4096], [64, 8, 4096], [2, 0, 1000]
TABLE = {
    "sets": [64, 4, 1],
    "ways": [3, 1, 20],
    "mshrs": [16, 1],
    "lookup_cycles": CYCLES,
    "fill_cycles": CYCLES,
}
caches = among(
    **TABLE, lookups_per_cycle=[1, 0.01, 64], prefetch_queue_entries=[16, 2, 0], replacement=["lru", "drrip"]
)
cores = among(
    **{f"{stage}_width": WIDTHS for stage in ("fetch", "dispatch", "execute", "load", "retire")},
    **{f"{part}_entries": ENTRIES for part in ("front_end", "rob", "write_buffer")},
    **dict.fromkeys(("load_queue_entries", "store_queue_entries", "registers"), QUEUES),
    **{f"{step}_cycles": CYCLES for step in ("decode", "execute", "mispredict")},
    predictor=["bimodal", "perceptron"],
)
memories = among(
    **{f"{step}_cycles": CYCLES for step in ("column", "activate", "turnaround", "refresh")},
    channels=[1, 8],
    banks=[32, 1],
    row_lines=[128, 1],
    burst_cycles=[10, 0.1, 1000],
    write_queue_entries=QUEUES,
)
machines = st.builds(
    machine_with,
    **dict.fromkeys(("l1i", "l1d"), caches),
    **dict.fromkeys(("l2", "llc"), caches | st.none()),
    **dict.fromkeys(("dtlb", "stlb"), among(**TABLE)),
    core=cores,
    dram=memories,
)


def accesses_in(trace):
    facts = summarise(trace)
    return facts["loads"] + facts["stores"]


@given(st.data(), machines, st.integers(0, 99), st.integers(1, 6000))
def test_fates_and_outcomes_sum(data, config, seed, warmup):
    prefetchers = data.draw(st.lists(placed_among(config.data_caches), min_size=1, max_size=3))
    trace = mixed_program(4000, seed, lines=2000).trace("mixed")
    result = simulate(trace, "+".join(prefetchers), config, warmup, seed)
    for level in result["prefetchers"].values():
        for account in level, *level.get("members", []):
            assert sum(account["fates"].values()) == account["requested"]
            assert min(account["fates"].values()) >= 0
    outcomes = result["outcomes"]
    assert min(outcomes.values()) >= 0
    demands = accesses_in(trace) - accesses_in(trace.head(warmup))
    assert sum(outcomes.values()) - outcomes["prefetch_never_hit"] == demands
    l1d = result["caches"]["l1d"]
    assert demands - outcomes["hit_older_demand"] == l1d["misses"] + l1d["covered"]


@given(placed_among(["l1d", "l2", "llc"]), st.integers(1, 3000))
def test_the_size_of_the_batches_changes_nothing(prefetcher, batch_instructions):
    program = mixed_program(1200)
    whole, pieces = program.trace("mixed"), program.trace("mixed", batch_instructions)
    assert simulate(whole, prefetcher, warmup=500) == simulate(pieces, prefetcher, warmup=500)


def test_a_pickled_machine_resumes_exactly():
    trace = mixed_program(6000).trace("mixed")
    machine = build(trace, "sarsa-dqn+sms@l2")
    machine.start(next(trace.batches()))
    machine.run(7001)
    twin = pickle.loads(pickle.dumps(machine))
    for each in machine, twin:
        each.run(each.left_in_batch)
    assert twin.cycles == machine.cycles == measure(build(trace, "sarsa-dqn+sms@l2"), trace, 0)["cycles"]


class Once(Prefetcher):
    def __init__(self, action):
        self.action = action

    def on_access(self, access):
        if access.line == LINE:
            self.action(access)


def after_one_trigger(action, wait, uses, config=None):
    program = Program()
    program.load(1, HEAP + 64 * 9, 1)  # Takes the page's first touch.
    program.compute(2, 1, 1)
    program.load(1, HEAP, 0, 1)
    program.compute(2, 1, 1, times=wait)
    for line in uses:
        program.load(1, HEAP + 64 * line, 1, 1)
    result = simulate(program.trace("once"), Once(action), config)
    fates = {fate: count for fate, count in result["prefetchers"]["l1d"]["fates"].items() if count}
    outcomes = {outcome for outcome, count in result["outcomes"].items() if count}
    return fates, outcomes - {"miss_not_prefetched", "hit_older_demand"}


@pytest.mark.parametrize(
    ("action", "wait", "uses", "fates", "outcomes"),
    [
        (lambda access: access.prefetch(LINE + 1), 900, [1, 1], {"timely": 1}, {"hit_prefetched"}),
        (lambda access: access.prefetch(LINE + 1), 30, [1], {"late": 1}, {"shorter_wait"}),
        (lambda access: access.prefetch(LINE + 1), 0, [1], {"redundant": 1}, {"non_timely"}),
        (lambda access: access.prefetch(LINE + 1, 1), 900, [1], {"timely": 1}, {"shorter_wait"}),
        (lambda access: access.prefetch(LINE + 9), 900, [9], {"redundant": 1}, set()),
        (lambda access: access.prefetch(LINE + 1), 900, [], {"pending": 1}, {"prefetch_never_hit"}),
        (
            lambda access: access.prefetch(LINE + 1),
            900,
            range(65, 900, 64),
            {"evicted_unused": 1},
            {"prefetch_never_hit"},
        ),
        (lambda access: access.shadow(LINE + 1), 900, [1], {}, {"non_timely"}),
    ],
)
def test_each_fate_and_outcome(action, wait, uses, fates, outcomes):
    assert after_one_trigger(action, wait, uses) == (fates, outcomes)


def test_a_request_with_no_room_is_dropped():
    config = machine_with(l1d={"prefetch_queue_entries": 0})
    assert after_one_trigger(lambda access: access.prefetch(LINE + 1), 900, [1], config) == (
        {"dropped": 1},
        {"non_timely"},
    )
