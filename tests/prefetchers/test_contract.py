"""What holds for every prefetcher in the catalogue."""

import pickle

import numpy as np
import pytest
from support import POCKETSPHINX, SQLITE, build, mixed_program, simulate

from corewise.authoring.prefetcher_contract import check_prefetcher
from corewise.jit import storage_bits
from corewise.machine.measurement import measure
from corewise.prefetchers import CATALOGUE
from corewise.prefetchers.parts.bell import Bell
from corewise.prefetchers.parts.table import Table
from corewise.studies.policies.prefetchers import parse_choice, parse_choices
from corewise.traces import open_trace

VARIANTS = [
    *CATALOGUE,
    *(f"{name}:preset={preset}" for name in CATALOGUE for preset in parse_choices(name)[0].kind.presets),
]
MIXED = mixed_program(6000, lines=3000).trace("mixed")


@pytest.mark.parametrize("name", VARIANTS)
def test_it_keeps_the_contract(name):
    findings = list(check_prefetcher(parse_choice(name)))
    assert "ok: a run repeats from its seed" in findings
    assert not any("learned nothing" in finding for finding in findings)


@pytest.mark.parametrize("name", CATALOGUE)
def test_what_it_has_learned_can_be_pickled(name):
    machine = build(MIXED, name)
    measure(machine, MIXED, 0)
    learned = machine.installed[0].prefetcher
    twin = pickle.loads(pickle.dumps(learned))
    assert simulate(MIXED, twin) == simulate(MIXED, learned)


def test_storage_follows_the_tables():
    def bits(typed):
        return storage_bits(parse_choices(typed)[0].install(0).prefetcher)

    assert bits("next-line") == 0
    tag, valid, age, line, stride = 24, 1, 2, 42, 16
    assert bits("ip-stride:entries=64") == 64 * (tag + valid + age + line + stride)
    assert bits("sarsa-dqn") > 32 * (3 * 128 * 128 + 10 * 128 * 16)


@pytest.mark.parametrize("path", [SQLITE, POCKETSPHINX])
def test_the_network_stays_alive_on_a_real_program(path):
    trace = open_trace(path)
    machine = build(trace, "sarsa-dqn")
    measure(machine, trace, 0)
    network = machine.installed[0].prefetcher.fine.network
    assert np.isfinite(network.last.weights.values).all()
    assert network.last.active_count > 8


def test_the_bell():
    rewards = Bell(10, 30, 90, floor=0.0, early=-0.5).rewards
    assert [rewards[distance] for distance in (9, 10, 20, 30, 60, 90)] == [-0.5, 0, 0.75, 1, 0.75, 0]


def test_a_table_replaces_the_least_recently_used():
    table = Table(entries=4, ways=4, tag_bits=8)
    for key in 1, 2, 3, 4, 1, 5:
        table.use_or_insert(key)
    assert [key for key in range(7) if table.find(key) >= 0] == [1, 3, 4, 5]
