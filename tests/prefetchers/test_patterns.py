"""Each prefetcher on the patterns that it exists for, measured over the second half."""

import random
from functools import cache

import pytest
from support import simulate

from corewise.traces import synthetic
from corewise.traces.program import Program

LOADS = 20_000


def footprints(laps=1):
    """Regions in random order, each used in the same irregular way."""
    program, regions = Program(), random.Random(0).sample(range(1 << 14), 3000 // laps)
    for region in regions * laps:
        for step, offset in enumerate((1, 6, 3, 4)):
            program.load(1 + step, synthetic.HEAP + 2048 * region + 64 * offset, 1, 1)
            program.compute(9, 1, 1, times=20)
    return program.trace("footprints")


PATTERNS = {
    "stream": lambda: synthetic.strides([1], LOADS),
    "stride 3": lambda: synthetic.strides([3], LOADS),
    "stride 1001": lambda: synthetic.strides([1001], LOADS),
    "four strides": lambda: synthetic.strides([1, 3, -7, 100], LOADS),
    "cycle of deltas": lambda: synthetic.delta_cycle([1, 5, -2, 9, 3, 13, 7], LOADS),
    "branch": lambda: synthetic.branch_directed([33, 47], LOADS),
    "unseen loads, one range": lambda: synthetic.branch_directed([33, 38], LOADS, fresh_ips=True),
    "unseen loads, four ranges": lambda: synthetic.branch_directed([9, 21, 34, 47], LOADS, fresh_ips=True),
    "xor": lambda: synthetic.branch_directed([33, 38, 38, 33], 5 * LOADS, lag=5),
    "random": lambda: synthetic.random_lines(LOADS),
    "repeated list": lambda: synthetic.linked_list(2000, laps=10),
    "footprints": footprints,
    "repeated footprints": lambda: footprints(laps=5),
}


@cache
def pattern(name):
    return PATTERNS[name]()


def account(prefetcher, name):
    return simulate(pattern(name), prefetcher, warmup=pattern(name).instructions // 2)["prefetchers"]["l1d"]


@pytest.mark.parametrize(
    ("prefetcher", "name", "coverage", "accuracy"),
    [
        ("next-line:degree=4", "stream", 0.85, 0.9),
        ("ip-stride", "stride 3", 0.6, 0.95),
        ("ip-stride:preset=tuned", "stride 1001", 0.9, 0.95),
        ("markov", "repeated list", 0.95, 0.95),
        ("sms", "footprints", 0.7, 0.95),
        ("stems", "footprints", 0.7, 0.9),
        ("stems:preset=paper", "repeated footprints", 0.9, 0.9),
        ("context", "stride 3", 0.9, 0.95),
        ("context", "four strides", 0.9, 0.95),
        ("context", "cycle of deltas", 0.9, 0.6),
        ("context:preset=paper", "stride 3", 0.8, 0.95),
        ("sarsa", "stride 3", 0.85, 0.95),
        ("sarsa:target=q-learning", "four strides", 0.85, 0.95),
        ("sarsa-dqn", "stride 3", 0.95, 0.95),
        ("sarsa-dqn", "stride 1001", 0.95, 0.95),
        ("sarsa-dqn", "four strides", 0.95, 0.95),
        ("sarsa-dqn", "cycle of deltas", 0.95, 0.95),
        ("sarsa-dqn", "branch", 0.95, 0.85),
        ("sarsa-dqn", "unseen loads, one range", 0.95, 0.9),
        ("sarsa-dqn", "unseen loads, four ranges", 0.95, 0.9),
        ("sarsa-dqn", "xor", 0.95, 0.85),
        ("sarsa-dqn:target=q-learning", "branch", 0.95, 0.85),
        ("sarsa-dqn:preset=literal", "four strides", 0.8, 0.9),
        ("sarsa-dqn:preset=tables-only", "four strides", 0.95, 0.95),
        ("sarsa-dqn:preset=network-only", "cycle of deltas", 0.95, 0.95),
    ],
)
def test_it_learns_its_pattern(prefetcher, name, coverage, accuracy):
    result = account(prefetcher, name)
    assert result["coverage"] >= coverage
    assert result["accuracy"] >= accuracy


@pytest.mark.parametrize("name", ["xor", "unseen loads, one range"])
def test_tables_cannot_do_what_the_network_does(name):
    assert (account("sarsa-dqn:preset=tables-only", name)["accuracy"] or 0) < 0.7


@pytest.mark.parametrize("prefetcher", ["ip-stride", "context", "sarsa", "sarsa-dqn"])
def test_it_stays_quiet_on_random_accesses(prefetcher):
    assert account(prefetcher, "random")["requested"] < LOADS / 2 / 1000
