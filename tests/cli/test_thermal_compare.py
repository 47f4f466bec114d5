import csv
import json
import re
import statistics

import pytest
from support import SQLITE, cli, cli_json, refusal

import corewise
from corewise.studies.scheduling.cases import Case

SHORT = "--set", "training_tasks=100,warmup_s=1,measured_s=10"


def compare(*arguments, **options):
    return cli_json("thermal", "compare", *arguments, **options)["runs"]


def test_the_table_has_the_controls_and_paired_intervals():
    arguments = "-s", "predictive:give_k=2", "--seed", "4-6", "--chip", "2x2", "--load", 0.5, *SHORT
    runs, table = compare(*arguments), cli("thermal", "compare", *arguments).stdout
    assert [(run["scheduler"], run["seed"]) for run in runs] == [
        (name, seed) for name in ("linux", "linux-capped", "predictive:give_k=2") for seed in (4, 5, 6)
    ]
    assert runs[-1]["settings"]["scheduler"]["give_k"] == 2
    assert len(runs[-1]["cores_c"]) == 4
    changes = [
        ours["mean_peak_c"] - linux["mean_peak_c"] for ours, linux in zip(runs[6:], runs, strict=False)
    ]
    margin = 4.303 * statistics.stdev(changes) / 3**0.5
    response_s = statistics.fmean(run["mean_response_s"] for run in runs[6:])
    assert re.search(
        rf"give_k=2 .* {statistics.fmean(changes):+.2f} ±{margin:.2f} .* {response_s:.3f} ", table
    )


def test_a_response_that_is_only_a_bound_is_marked():
    done = cli(
        "thermal",
        "compare",
        "-s",
        "linux",
        "--chip",
        "1x1",
        "--load",
        2,
        "--seed",
        0,
        "--set",
        "measured_s=900",
    )
    assert re.search(r"linux .* >\d+", done.stdout)
    assert "lower bound" in done.stdout


def test_a_floorplan_and_a_file_of_tasks(tmp_path):
    (tmp_path / "duo.flp").write_text(
        "Core_0 .003 .003 0 0\ncache .003 .003 .003 0\nCORE_1 .003 .003 .006 0\n"
    )
    (tmp_path / "tasks.csv").write_text("arrival_s,work_s,watts\n0,3,20\n0,1,2\n")
    arguments = "--chip", "duo.flp", "--tasks", "tasks.csv", "-s", "round-robin", "--seed", 0
    run = compare(*arguments, "--set", "variation=0", cwd=tmp_path)[-1]
    assert (run["responses"], run["mean_response_s"]) == (2, pytest.approx(2))
    assert run["cores_c"][0] > run["cores_c"][1] + 15
    assert "load" not in run["settings"]["scenario"]


def test_short_tasks_draw_the_power_of_long_ones_at_the_same_load(tmp_path):
    def run(work_s):
        rows = [f"{task * work_s / 2},{work_s},8\n" for task in range(round(20 / work_s))]
        (tmp_path / "tasks.csv").write_text("arrival_s,work_s,watts\n" + "".join(rows))
        return corewise.compare_schedulers(
            "linux", tasks=tmp_path / "tasks.csv", seeds=[0], training_tasks=0
        )[0]

    short, long = run(0.0023), run(0.53)
    assert short["mean_watts"] == pytest.approx(long["mean_watts"], rel=0.05)
    assert short["mean_response_s"] == pytest.approx(0.0023, rel=0.05)


def test_traces_of_one_name_are_different_scenarios():
    assert Case(traces=["a/run.cwt"]).title != Case(traces=["b/run.cwt"]).title


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ("place(self, view): return 0", "mine.py:3: place must take (self, view, task)"),
        ("place(self, view, task): return -1", "not allowed, in a run of mine.py:Mine"),
    ],
)
def test_a_faulty_hook_is_traced_to_its_scheduler(tmp_path, hook, message):
    (tmp_path / "mine.py").write_text(
        f"from corewise.thermal.scheduler import Scheduler\nclass Mine(Scheduler):\n    def {hook}\n"
    )
    assert message in refusal("thermal", "compare", "-s", "mine.py:Mine", "--seed", 0, *SHORT, cwd=tmp_path)


def test_a_prefetcher_makes_tasks_shorter_and_hotter():
    arguments = "--trace", SQLITE, "-s", "linux", "--seed", 0, "--set", "arrivals=serial,training_tasks=0"
    plain, prefetching = compare(*arguments)[0], compare(*arguments, "-p", "next-line")[0]
    assert prefetching["mean_response_s"] < 0.99 * plain["mean_response_s"]
    assert prefetching["max_peak_c"] > plain["max_peak_c"]


def test_useless_prefetches_cost_energy():
    none, wasteful = cli_json("compare", SQLITE, "-p", "next-line:degree=32", "--instructions", "200k")[
        "runs"
    ]
    assert none["energy"]["prefetching"] == 0 < wasteful["energy"]["prefetching"]
    assert wasteful["energy"]["total"] > 1.1 * none["energy"]["total"]


def test_a_new_scheduler_runs_compiled_and_interpreted(tmp_path):
    cli("new", "scheduler", "steady", cwd=tmp_path)
    source = (tmp_path / "steady.py").read_text()
    (tmp_path / "plain.py").write_text(source.replace("@component", ""))
    choices = "-s", "steady.py:Steady:memory_s=2", "-s", "plain.py:Steady:memory_s=2"
    *_, quick, slow = compare(*choices, "--seed", 1, *SHORT, cwd=tmp_path)
    assert (quick["mean_peak_c"], quick["learning_curve"]) == (slow["mean_peak_c"], slow["learning_curve"])


def test_the_shipped_schedulers_run_under_a_debugger_as_they_do_compiled():
    arguments = "-s", "releta", "-s", "dsm", "-s", "predictive", "--chip", "2x2", "--seed", 0
    arguments += "--set", "training_tasks=10,warmup_s=0,measured_s=3"
    for quick, slow in zip(compare(*arguments), compare(*arguments, NUMBA_DISABLE_JIT="1"), strict=True):
        assert slow["mean_peak_c"] == pytest.approx(quick["mean_peak_c"], abs=1e-6)


def test_a_study_pools_named_cases_and_keeps_names_as_text(tmp_path):
    name = "=1+1 <img src=x> $a^$"
    (tmp_path / "mine.toml").write_text(
        f'schedulers = ["releta"]\nseeds = [1, 2]\n[[scenarios]]\nname = "{name}"\nchip = ["2x1", "2x2"]\n'
        "measured_s = 10\ntraining_tasks = 50\nfrequency_control = false\n"
    )
    done = cli("study", "mine.toml", "-o", "out", cwd=tmp_path)
    runs = json.loads((tmp_path / "out" / "results.json").read_text())["runs"]
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines()))
    assert [(row["scenario"], row["chip"], row["scheduler"]) for row in rows[::2]] == [
        (f"'{name}", chip, scheduler) for chip in ("2x1", "2x2") for scheduler in ("linux", "releta")
    ]
    pooled_c = statistics.fmean(run["mean_peak_c"] for run in runs if run["scheduler"] == "releta")
    assert re.search(rf"releta +{pooled_c:.1f} ", done.stdout)
    page = (tmp_path / "out" / "report.html").read_text()
    assert re.findall(r'<figure id="(\w+)_1"', page) == [
        "trade_off",
        "timelines",
        "heat_maps",
        "learning_curves",
    ]
    assert "<img src=x>" not in page
    assert "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "relta"], "did you mean 'releta'"),
        (["-s", "releta:gama=0.5"], "did you mean 'gamma'"),
        (["--chip", "17x2"], "1 to 16 cores a side"),
        (["--chip", "eight"], "neither a size"),
        (["--load", "60"], "load: Input should be less than or equal to 2"),
        (["--load", "0.3", "--set", "load=0.4"], "given twice"),
        (["--tasks", "tasks.csv", "--load", "0.3"], "load has no effect"),
        (["--seed", "9-0"], "expected a seed"),
        (["--set", "measured_s=1e6"], "past the limit"),
        (["-o", "tasks.csv"], "must end in .html"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, message):
    assert message in refusal("thermal", "compare", *arguments, cwd=tmp_path)
