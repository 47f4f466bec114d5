import json
import shutil

import pytest
from host.trees import Tree
from support import DATA
from thermal_support import files_limited_to, survivors_of_damage

from corewise.errors import InputError
from corewise.host.log import Log
from corewise.host.results import read_results
from corewise.learning.state import load_state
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


def records(scheduler, version=1):
    begin = {"scheduler": scheduler, "settings": {}, "simulated": False, "sensor_of": [0, 0, 1, -1]}
    return [
        (0, "begin", begin | {"version": version}),
        (0.5, "readings", {"celsius": [99, 99]}),
        (1, "round", {"pair": 0, "scheduled": True}),
        (1, "start", {"job": 1}),
        (2, "start", {"job": 2}),
        (2, "readings", {"celsius": [50, 60]}),
        (3, "end", {"job": 2}),
        (4.5, "end", {"job": 1}),
        (5, "readings", {"celsius": [70, None]}),
        (6, "readings", {"celsius": [99, 99]}),
    ]


def test_a_round_is_weighted_by_time_and_holds_only_its_own_readings(tmp_path):
    (result,) = read_results(write_log(tmp_path / "log", records("releta")))
    assert (result["mean_peak_c"], result["max_peak_c"]) == ((60 + 3 * 70) / 4, 70)
    assert (result["cores_c"], result["mean_response_s"]) == ([65, 65, 60], (1 + 3.5) / 2)


def test_runs_in_one_log_are_paired_in_order(tmp_path):
    results = read_results(write_log(tmp_path / "log", *map(records, ["releta", "coolest", "releta"])))
    assert [(each["scheduler"], each["seed"]) for each in results] == [
        ("releta", 0),
        ("coolest", 0),
        ("releta", 1),
    ]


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
