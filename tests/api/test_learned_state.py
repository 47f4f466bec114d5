"""Training on one trace and testing on another."""

import hashlib
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import cli, cli_json
from support import DATA, SQLITE

import corewise
from corewise import InputError, State, policy
from corewise.machine.prefetcher import Prefetcher
from corewise.traces import save_trace
from corewise.traces.synthetic import delta_cycle

SHORT = {"training_tasks": 300, "warmup_s": 1, "measured_s": 10}


@pytest.fixture(scope="module")
def cycle(tmp_path_factory):
    path = tmp_path_factory.mktemp("learned") / "cycle.cwt"
    save_trace(delta_cycle([5], loads=12_000), path)
    return path


@pytest.fixture(scope="module")
def stored(cycle):
    corewise.train(cycle, "sarsa:entries=16,reducer_entries=16").save(path := cycle.with_name("sarsa.state"))
    return path


class Counter(Prefetcher):
    learned = ("weights", "mean")

    def __init__(self, obedient: bool = True):
        self.weights, self.mean, self.frozen, self.obedient = {"w": np.zeros((2, 2))}, 0, False, obedient

    def on_access(self, access):
        if not (self.frozen and self.obedient):
            self.weights["w"][0, 1] += 1
            self.mean += 0.5


@pytest.mark.parametrize("name", ["sarsa", "context", "sarsa-dqn", "sarsa-dqn:fine=tables", "pythia"])
def test_what_was_learned_still_helps_when_frozen(name, cycle):
    state = corewise.train(cycle, name)
    _, untrained, trained = corewise.compare(
        cycle, [policy(name, frozen=True), policy(name, load=state, frozen=True)], instructions="50k"
    )
    assert trained["speedup"] > 1.05 * untrained["speedup"]


def test_an_infinite_default_does_not_stop_a_state_from_loading(cycle):
    class Clipped(Counter):
        def __init__(self, clip: float = np.inf):
            super().__init__()

    once = corewise.train(cycle, Clipped, instructions=2100)
    twice = corewise.train(cycle, policy(Clipped, load=once), instructions=2100)
    assert twice.arrays["mean"] == 2 * once.arrays["mean"] > 0


def test_training_goes_on_from_trace_to_trace_and_from_a_state(cycle):
    once = corewise.train(cycle, Counter, instructions=2100)
    twice = corewise.train([cycle, cycle], Counter, instructions=2100)
    assert (once.arrays["mean"], twice.arrays["mean"], twice.arrays["weights.w"][0, 1]) == (50, 100, 200)
    assert corewise.train(cycle, policy(Counter, load=once), instructions=2100).digest == twice.digest


def test_a_run_is_refused_if_a_frozen_learner_goes_on_learning(cycle):
    corewise.run(cycle, policy(Counter, frozen=True), instructions=1000)
    with pytest.raises(InputError, match="while frozen"):
        corewise.run(cycle, policy(Counter, frozen=True, obedient=False), instructions=1000)


def test_the_command_line_trains_and_loads_as_python_does(cycle, stored, tmp_path):
    command = "train", "prefetcher", "sarsa:entries=16,reducer_entries=16", cycle, "-o", "it.state"
    assert cli(*command, cwd=tmp_path).returncode == 0
    assert (tmp_path / "it.state").read_bytes() == stored.read_bytes()
    assert "exists already" in cli(*command, cwd=tmp_path).stderr
    typed = cli_json("run", cycle, "--l1d", "sarsa:load=it.state,frozen=true", cwd=tmp_path)
    assert typed["cycles"] == corewise.run(cycle, policy("sarsa", load=stored, frozen=True))["cycles"]
    assert typed["settings"]["prefetchers"][0]["entries"] == 16


def test_a_loaded_scheduler_is_the_trained_one(tmp_path):
    corewise.train_scheduler("predictive", seed=2, **SHORT).save(path := tmp_path / "it.state")
    usual = corewise.compare_schedulers("predictive", seeds=2, **SHORT)[-1]
    untrained = SHORT | {"training_tasks": 0}
    loaded = corewise.compare_schedulers(f"predictive:load={path}", seeds=2, **untrained)[-1]
    assert loaded["mean_peak_c"] == usual["mean_peak_c"]
    with pytest.raises(InputError, match="other CPUs"):
        corewise.compare_schedulers(policy("predictive", load=path), cores_per_sensor=2, **SHORT)


def test_a_named_specimen_is_the_same_chip_under_every_seed(tmp_path):
    (tasks := tmp_path / "tasks.csv").write_text("arrival_s,work_s,watts\n0,1,10\n")

    def peaks_c(**scenario):
        runs = corewise.compare_schedulers(
            "round-robin", seeds=[1, 2], tasks=tasks, training_tasks=0, **scenario
        )
        return [run["mean_peak_c"] for run in runs[-2:]]

    first, second = peaks_c()
    assert first != second and peaks_c(specimen=2) == [second, second]


@given(st.data())
def test_any_damage_is_refused(stored, data):
    content = bytearray(stored.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    for damaged in content, stored.read_bytes()[:at], stored.read_bytes() + b"\n", pickle.dumps({}):
        (path := stored.with_name("damaged.state")).write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged\.state: (damaged|not a learner)"):
            corewise.load_state(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"state 1", b"state 2", "version"), (b"<i8", b"|O8", "header"), (b"[16]", b"[15]", "header")],
)
def test_a_checksum_alone_is_not_trusted(stored, tmp_path, old, new, message):
    content = stored.read_bytes()[:-32].replace(old, new, 1)
    (tmp_path / "odd").write_bytes(content + hashlib.sha256(content).digest())
    with pytest.raises(InputError, match=message):
        corewise.load_state(tmp_path / "odd")


@given(st.data())
def test_any_header_is_read_or_refused(stored, data):
    first, header, arrays = stored.read_bytes()[:-32].split(b"\n", 2)
    tokens = re.findall(rb'"[^"]*"|\d+|.', header)
    odd = st.sampled_from([b"-1", b"1e99", b"9" * 30, b"null", b"[]", b"{}", b'"<f2"', b"NaN", b"[" * 10_000])
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(odd)
    content = b"\n".join([first, b"".join(tokens), arrays])
    (path := stored.with_name("odd.state")).write_bytes(content + hashlib.sha256(content).digest())
    try:
        result = corewise.run(SQLITE, policy("sarsa", load=path), instructions=100)
    except InputError as error:
        assert re.match(r".*odd\.state|sarsa", str(error))
    else:
        assert result["instructions"] == 100


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"corewise state 1\n")
        file.truncate(1 << 36)
    with pytest.raises(InputError, match="at most 1,073,741,824 bytes"):
        corewise.load_state(tmp_path / "huge")


def test_a_state_of_version_1_still_loads(cycle):
    state = corewise.load_state(DATA / "version-1.state")
    assert (state.arrays["mean"], state.arrays["weights.w"].tolist()) == (50, [[0, 100], [0, 0]])
    assert corewise.train(cycle, policy(Counter, load=state), instructions=2100).arrays["mean"] == 100


def test_a_state_that_does_not_fit_is_refused(stored):
    state = corewise.load_state(stored)
    for chosen, message in [
        (policy("context", load=stored), "what Sarsa learned, not Context"),
        (policy("sarsa", load=stored, without="data"), "learned with without=, not data"),
        (policy("sarsa@l2", load=stored), "learned with level=l1d, not l2"),
        (policy("sarsa", load=replace(state, arrays={})), "is missing"),
        (policy("sarsa", load=replace(state, arrays=state.arrays | {"more": np.ones(1)})), "not learn more"),
        (policy("sarsa", load=State("Sarsa", {}, None, state.arrays)), "learned with entries=None"),
        ("sarsa:load=", "name of a file"),
        ("sarsa:frozen=perhaps", "frozen: "),
        ("next-line:frozen=true", "names no `learned` fields"),
    ]:
        with pytest.raises(InputError, match=message):
            corewise.run(SQLITE, chosen, instructions=100)
