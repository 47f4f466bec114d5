"""The eight attributes of the paper's table 1."""

import random
from dataclasses import replace

import numpy as np
import pytest
from support import DEMO_TRACES, build, simulate

from corewise.errors import InputError
from corewise.prefetchers.parts.history import ATTRIBUTES
from corewise.traces import open_trace
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, SECOND_HEAP

LEARNERS = "context", "sarsa", "sarsa-dqn"
FROM_THE_RECORDER = "data/registers/type/offset/form"


def behaviour(trace, prefetcher):
    result = simulate(trace, prefetcher)
    return result["cycles"], result["prefetchers"]["l1d"]["shadows"]


@pytest.fixture(scope="module")
def recorded():
    return open_trace(DEMO_TRACES[0]).head(400_000)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_attribute_counts_and_can_be_switched_off(recorded, name):
    # With a reducer the later attributes count only once it has got to them.
    typed = f"{name}:" if name == "sarsa-dqn" else f"{name}:levels=5,"
    whole = behaviour(recorded, f"{typed}without=")
    assert [each for each in ATTRIBUTES if behaviour(recorded, f"{typed}without={each}") == whole] == []


@pytest.mark.parametrize("name", LEARNERS)
def test_switching_off_is_like_a_trace_that_lacks_them(recorded, name):
    switched_off = simulate(recorded, f"{name}:without={FROM_THE_RECORDER}")
    assert switched_off == simulate(replace(recorded, parts=frozenset()), name)
    assert switched_off["prefetchers"]["l1d"]["attributes"] == []
    assert simulate(recorded, name)["prefetchers"]["l1d"]["attributes"] == ["hints", "registers", "values"]


def test_an_unknown_attribute_is_refused():
    with pytest.raises(InputError, match="registers"):
        build(open_trace(DEMO_TRACES[0]), "sarsa-dqn:without=data/regsiters")


def tagged_records(count):
    """A tag, loaded just before, says how far behind each scattered record its partner lies."""
    generator = random.Random(0)
    program = Program({SECOND_HEAP: 1, SECOND_HEAP + 8: 2})
    for _ in range(count):
        tag, record = generator.randrange(2), HEAP + 64 * generator.randrange(1 << 22)
        program.load(1, SECOND_HEAP + 8 * tag, into=1, using=2)
        program.load(2, record, into=2, using=1)
        program.compute(3, 2, 2, times=30)
        program.load(4, record + 64 * (9, -21)[tag], into=2, using=2)
    return program.trace("tagged")


@pytest.mark.parametrize("prefetcher", ["sarsa-dqn:preset=peled,", "context:levels=4,adapt=false,"])
def test_loaded_data_tell_what_addresses_cannot(prefetcher):
    def usefulness(without):
        account = simulate(trace, f"{prefetcher}without={without}", warmup=200_000)["prefetchers"]["l1d"]
        return account["coverage"] * (account["accuracy"] or 0)

    trace = tagged_records(12_000)
    assert usefulness("addresses") > 1.4 * usefulness("addresses/data")


def living_units(prefetcher):
    """The hidden units that still fire in the last of five laps of a real trace."""
    trace = open_trace(DEMO_TRACES[0])
    machine, batches = build(trace, prefetcher), list(trace.batches())
    network = machine.installed[0].prefetcher.fine.network
    for _ in range(5):
        fired = np.zeros(len(network.second.outputs), bool)
        for batch in batches:
            machine.start(batch)
            while machine.left_in_batch:
                machine.run(min(machine.left_in_batch, 2000))
                fired |= network.second.outputs.values > 0
                assert np.abs(network.values.values).max() < 5
    return fired.sum()


def test_sarsa_dqn_neither_dies_nor_diverges():
    """The short form of benchmarks/stability.py. Every decision trains the network, to age it faster."""
    assert living_units("sarsa-dqn:train_every=1") > 115 > living_units("sarsa-dqn:train_every=1,pull=0")
