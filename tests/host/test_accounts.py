import json
import shutil
import sys
from dataclasses import replace

import pytest
from host.trees import Tree
from support import DATA
from thermal_support import files_limited_to, survivors_of_damage

from corewise.errors import InputError
from corewise.host.log import Log
from corewise.host.plan import Plan
from corewise.host.results import read_results
from corewise.learning.state import load_state
from corewise.report.thermal.summary import ThermalSummary
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.view import Topology

claims = pytest.importorskip("corewise.host.placing.claims", reason="needs POSIX locks")


def write_log(path, *runs):
    lines = [
        json.dumps({"run": str(run), "s": seconds, "event": event, **facts}) + "\n"
        for run, records in enumerate(runs)
        for seconds, event, facts in records
    ]
    path.write_text("".join(lines) + '{"run": "0", "s": 9, "ev')
    return path


WHOLE = {"status": 0, "interrupted": False}


def beginning(scheduler, jobs="a", version=1):
    machine = {"simulated": False, "sensor_of": [0, 0, 1, -1]}
    return 0, "begin", {"version": version, "scheduler": scheduler, "settings": {}, "jobs": jobs, **machine}


def run_of(scheduler, *seconds, jobs="a", last=WHOLE, pins=True):
    """A round of one job for each of `seconds`: a plain run, or a warm-up and pairs. `last` may be None."""
    pairs = [(None, False), (0, False), (0, True), (1, True), (1, False)]
    events, now = [beginning(scheduler, jobs)], 0
    for (pair, scheduled), length in zip(pairs if seconds[1:] else [(0, True)], seconds, strict=False):
        events += [(now, "round", {"pair": pair, "scheduled": scheduled}), (now, "start", {"job": 1})]
        events += [(now, "pin", {"job": 1})] * (scheduled and pins)
        now += length
        events += [(now, "readings", {"celsius": [50, 60]}), (now, "end", {"job": 1}), (now, "finish", WHOLE)]
    return events[:-1] + [(now, "finish", last)] * bool(last)


def reported(folder, *runs):
    """Each table's rows of response time and its change, and the notes."""
    summary = ThermalSummary(read_results(write_log(folder / "log", *runs)))
    return [
        {
            name: tuple(table.estimate(name, "mean_response_s", change).mean for change in (False, True))
            for name in table.schedulers
        }
        for table in summary.tables
    ], summary.notes


def records(scheduler, version=1):
    return [
        beginning(scheduler, version=version),
        (0.5, "readings", {"celsius": [99, 99]}),
        (1, "round", {"pair": 0, "scheduled": True}),
        (1, "start", {"job": 1}),
        (2, "start", {"job": 2}),
        (2, "readings", {"celsius": [50, 60]}),
        (3, "end", {"job": 2}),
        (4.5, "end", {"job": 1}),
        (4.5, "finish", WHOLE),
        (5, "readings", {"celsius": [70, None]}),
        (6, "readings", {"celsius": [99, 99]}),
    ]


def test_a_round_is_weighted_by_time_and_holds_only_its_own_readings(tmp_path):
    (result,) = read_results(write_log(tmp_path / "log", records("releta")))
    assert (result["mean_peak_c"], result["max_peak_c"]) == ((60 + 3 * 70) / 4, 70)
    assert (result["cores_c"], result["mean_response_s"]) == ([65, 65, 60], (1 + 3.5) / 2)


def test_plain_runs_of_the_same_jobs_are_paired_in_order(tmp_path):
    runs = run_of("releta", 1), run_of("dsm", 9, jobs="b"), run_of("dsm", 2), run_of("releta", 5)
    assert reported(tmp_path, *runs) == (
        [{"releta": (1, 0), "dsm": (2, 100)}, {"dsm": (9, 0)}, {"releta": (5, 0)}],
        ["Changes are from each table's first row."],
    )


def test_pairs_are_pooled_only_with_pairs_of_the_same_scheduler_and_jobs(tmp_path):
    runs = [run_of("dsm", 9, 1, 2), run_of("dsm", 7), run_of("releta", 9, 4, 2), run_of("dsm", 9, 3, 6)]
    assert reported(tmp_path, *runs, run_of("dsm", 9, 8, 8, jobs="b")) == (
        [
            {"linux": (2, 0), "dsm": (4, 100)},
            {"dsm": (7, 0)},
            {"linux": (4, 0), "releta": (2, -50)},
            {"linux": (8, 0), "dsm": (8, 0)},
        ],
        ["Changes are from linux, or else from each table's first row. ± is the 95% interval over 2 seeds."],
    )


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (WHOLE | {"status": 3}, "a job failed"),
        (WHOLE | {"interrupted": True}, "the jobs were interrupted"),
        (None, "the scheduler failed"),
    ],
)
def test_a_spoilt_round_is_left_out_with_its_pair(tmp_path, last, cause):
    tables, notes = reported(tmp_path, run_of("dsm", 9, 2, 3, 3, 1, last=last))
    assert tables == [{"linux": (2, 0), "dsm": (3, 50)}]
    assert notes[1].startswith(f"Left out 1 pair of dsm: {cause}")


def test_a_plain_run_with_a_failed_job_is_shown_apart(tmp_path):
    tables, _ = reported(tmp_path, run_of("dsm", 1, last=WHOLE | {"status": 3}), run_of("releta", 2))
    assert tables == [{"dsm": (1, 0)}, {"releta": (2, 0)}]
    with pytest.raises(InputError, match="Left out 1 run of dsm: the scheduler failed"):
        reported(tmp_path, run_of("dsm", 1, last=None))


def test_half_a_pair_is_left_out(tmp_path):
    assert reported(tmp_path, run_of("dsm", 9, 2, 3, 7))[0] == [{"linux": (2, 0), "dsm": (3, 50)}]


def test_a_scheduler_that_placed_nothing_is_pointed_out(tmp_path):
    notes = reported(tmp_path, run_of("dsm", 1, 1, 1, pins=False))[1]
    assert notes[1:] == ["dsm placed no job in 1 of 1 rounds, so Linux ran those."]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_digest_tells_different_work_apart(tmp_path, monkeypatch):
    plan = Plan({1: ["a"], 2: ["b"]}, "dsm", None, print, parallel=2)
    same = replace(plan, jobs={3: ["a"], 4: ["b"]}, scheduler="releta", parallel=8, pairs=2)
    changes = {"jobs": {1: ["a"], 2: ["c"]}, "parallel": 1, "cpus_per_job": 1, "input_file": tmp_path}
    digests = [replace(plan, **{key: value}).digest for key, value in changes.items()] + [plan.digest]
    assert same.digest == plan.digest
    monkeypatch.chdir(tmp_path)
    assert len({*digests, plan.digest}) == 6


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (records("dsm", version=2), "log:1: a log of version 2"),
        (records("dsm")[1:], "damaged"),
        ([], "no run"),
    ],
)
def test_a_log_that_cannot_be_trusted_is_refused(tmp_path, run, cause):
    with pytest.raises(InputError, match=cause):
        read_results(write_log(tmp_path / "log", run))


def test_a_log_of_version_1_is_still_read():
    plain, scheduled = read_results(DATA / "live" / "version-1.jsonl")
    assert (plain["scheduler"], plain["responses"], scheduled["scheduler"]) == ("linux", 2, "predictive")
    assert scheduled["mean_response_s"] == pytest.approx(0.131, abs=0.001)


def test_what_version_1_learned_is_still_found():
    from corewise.host.placing.memory import Memory

    (path,) = (DATA / "live").glob("*.state")
    state, topology = load_state(path), Topology.plain(2)
    choice = parse_scheduler("predictive", more=state.settings)
    scheduler = choice.build(topology, seed=0)
    assert Memory(path.parent, scheduler, choice, topology, ["core0", "core1"]).recall()
    assert scheduler.budget.busy_s == state.arrays["budget.busy_s"] > 0


def test_what_a_user_s_scheduler_learns_goes_by_its_file_however_that_is_typed(tmp_path, monkeypatch):
    from corewise.host.placing.memory import Memory

    def kept_at(folder, typed):
        monkeypatch.chdir(tmp_path / folder)
        choice, topology = parse_scheduler(typed), Topology.plain(2)
        return Memory(tmp_path, choice.build(topology, seed=0), choice, topology, []).path

    for folder in "a", "b":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(
            "from corewise.thermal.scheduler import Scheduler\n"
            "class Mine(Scheduler):\n    def place(self, view, task): return 0\n"
        )
    assert kept_at("b", "../a/mine.py:Mine") == kept_at("a", "mine.py:Mine") != kept_at("b", "mine.py:Mine")


def test_a_damaged_log_gives_finite_figures_or_a_message(tmp_path):
    shutil.copy(DATA / "live" / "version-1.jsonl", path := tmp_path / "log")
    survivors = json.dumps(survivors_of_damage(path, lambda: read_results(path), tries=500))
    assert "mean_peak_c" in survivors and "NaN" not in survivors and "Infinity" not in survivors


def test_a_full_disk_leaves_no_half_line_in_a_log(tmp_path):
    log = Log(tmp_path / "log")
    log.write("round")
    whole = (tmp_path / "log").read_bytes()
    with pytest.raises(InputError, match="log: No space"), files_limited_to(len(whole) + 9):
        log.write("round")
    assert (tmp_path / "log").read_bytes() == whole


def test_a_job_keeps_distinct_usable_cpus_whatever_the_scheduler_does(tmp_path):
    from corewise.host.placing.placer import Placer
    from corewise.host.sensing.cpus import online_cpus
    from corewise.thermal.scheduler import Scheduler

    class PilesUp(Scheduler):
        def place(self, view, task):
            return min(cpu for cpu in range(view.cpus) if view.allowed[cpu])

        def adjust(self, view):
            for task in range(view.tasks):
                view.move(task, 1)

    for number in 0, 2, 5, 6, 7:
        Tree(tmp_path).cpu(number)
    placer = Placer(
        PilesUp(), Topology.plain(5), online_cpus(tmp_path), frozenset({2, 6, 7}), claims.Claims(tmp_path)
    )
    with placer.turn():
        placement = placer.place(2, 0.0)
        assert (placer.adjust(), placement.mask) == ({}, {2, 6})
        # Left to itself, it would put the next on CPU 2 as well.
        assert placer.place(1, 0.0).mask == {7}
