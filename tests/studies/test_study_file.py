import csv
import io
import re
import shutil
import statistics
from xml.etree import ElementTree

import pytest
from study_support import plan_of, study, write_study
from support import POCKETSPHINX

from corewise.errors import InputError
from corewise.report import folder
from corewise.report.prefetching import page
from corewise.report.prefetching.page import drawings_of
from corewise.report.prefetching.rows import results_rows, summary_rows
from corewise.report.prefetching.summary import Summary
from corewise.report.spreadsheet import as_csv

NAME = "=1+1 <img src=x> $a^$"
SWEEP = f"""
traces = ["c.cwt"]
prefetchers = [{{ name = "next-line", label = "{NAME}", degree = [1, 4] }}]
machines = [{{ dram.burst_cycles = [10, 60] }}]
seeds = [0, 1, 2]
[simpoints.mixed]
"a.cwt" = 3
"b.cwt" = 1
[groups]
"{NAME}" = ["mixed"]
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    write_study(root, SWEEP)
    for name in "b.cwt", "c.cwt":
        shutil.copy(POCKETSPHINX, root / name)
    return study(root, store=None)


def chosen(runs, degree, burst):
    prefetcher = f"{NAME}:degree={degree}" if degree else "none"
    return [
        run
        for run in runs
        if (run["prefetcher"], run["machine"]) == (prefetcher, f"champsim:dram.burst_cycles={burst}")
    ]


def test_every_combination_runs_against_its_own_baseline(runs):
    assert len(runs) == 3 * 3 * 2 * 3
    for ours, slow, fast in zip(chosen(runs, 4, 60), chosen(runs, 0, 60), chosen(runs, 0, 10), strict=True):
        assert ours["speedup"] == ours["ipc"] / slow["ipc"]
        assert ours["relative_traffic"] == pytest.approx(ours["dram"]["bytes"] / slow["dram"]["bytes"])
        assert slow["ipc"] < fast["ipc"]
    rows = results_rows(runs)
    assert {(row.get("prefetcher.degree"), row["machine.dram.burst_cycles"]) for row in rows} == {
        (degree, burst) for degree in (None, 1, 4) for burst in (10, 60)
    }


def test_simpoints_weight_cycles_and_not_ipc(runs):
    def weighted(degree, seed, count):
        slices = [run for run in chosen(runs, degree, 60) if run["seed"] == seed and "program" in run]
        return sum(count(run) * (0.75 if run["trace"].endswith("a.cwt") else 0.25) for run in slices)

    def totals(degree, count):
        return [weighted(degree, seed, count) for seed in range(3)]

    cycles = [totals(degree, lambda run: run["cycles"]) for degree in (0, 4)]
    traffic = [sum(totals(degree, lambda run: run["dram"]["bytes"])) for degree in (0, 4)]
    speedups = [none / ours for none, ours in zip(*cycles, strict=True)]
    rows = [
        row
        for row in summary_rows(Summary(runs))
        if (row["prefetcher.degree"], row["machine.dram.burst_cycles"]) == (4, 60)
    ]
    own_group, program = (next(row for row in rows if row["name"] == name) for name in (NAME, "mixed"))
    for row in own_group, program:
        assert row["speedup"] == pytest.approx(statistics.geometric_mean(speedups))
        assert row["speedup_margin"] == pytest.approx(4.303 * statistics.stdev(speedups) / 3**0.5, rel=1e-3)
        assert row["relative_traffic"] == pytest.approx(traffic[1] / traffic[0])
    every, lone = (next(row for row in rows if row["name"].endswith(end)) for end in ("all traces", "c.cwt"))
    assert every["speedup"] == pytest.approx((program["speedup"] * lone["speedup"]) ** 0.5)


def test_a_program_without_one_of_its_simpoints_has_no_mean(runs):
    lost = next(run for run in chosen(runs, 4, 60) if "program" in run)
    table = Summary([run for run in runs if run is not lost]).overall()
    assert [row[0].strip() for row in table if row[1] == "incomplete"] == [f"{NAME}:degree=4"] * 2


def test_names_stay_text_in_the_page_the_figures_and_the_spreadsheets(runs, tmp_path, monkeypatch):
    def save(figure):
        monkeypatch.setattr(page, "drawings_of", lambda summary: {figure: drawings_of(summary)[figure]})
        folder.save_study(tmp_path, runs)
        return sorted(path.name for path in (tmp_path / "figures").glob("[!.]*"))

    assert save("sweep_prefetcher_degree") == ["sweep_prefetcher_degree.pdf", "sweep_prefetcher_degree.svg"]
    (tmp_path / "figures" / "mine.pdf").touch()
    assert save("means") == ["means.pdf", "means.svg", "mine.pdf"]
    assert f"{NAME}:degree=4" in "".join(
        ElementTree.parse(tmp_path / "figures" / "means.svg").getroot().itertext()
    )
    pdf = (tmp_path / "figures" / "means.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf
    html = (tmp_path / "report.html").read_text()
    assert "<img" not in html
    assert re.search(r"<td>\d\.\d{3} ±\d\.\d{3}</td>", html)
    for name in "results.csv", "summary.csv":
        cells = {cell for row in csv.reader(io.StringIO((tmp_path / name).read_text())) for cell in row}
        assert f"'{NAME}:degree=4" in cells
        assert not [cell for cell in cells if cell.startswith("=")]
    assert as_csv([{"change": -1.5}]).split() == ["change", "-1.5"]


def test_a_large_sweep_shows_its_best(runs):
    baseline, example = chosen(runs, 0, 10)[0], chosen(runs, 1, 10)[0]
    many = [example | {"prefetcher": f"p{number}", "speedup": 1 + number / 1e4} for number in range(2500)]
    summary = Summary([baseline, *many])
    assert [row[0].strip() for row in summary.overall()[2:4]] == ["p2499", "p2498"]
    assert summary.best(2).prefetchers == ["p2498", "p2499"]
    assert len(page.page_of(summary, {}, ())) < 50_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prefetchers = [{ degree = [1, 2] }]", "needs one name"),
        ("prefetchers = [3]", "expected a name or a table"),
        ('prefetchers = [{ name = "sms", degre = [1] }]', "did you mean 'degree'"),
        ('prefetchers = [{ name = "sms", degree = [] }]', "1 to 10,000 cases"),
        ('prefetchers = [{ name = "sms", label = "none" }]', "a baseline's"),
        ('prefetchers = ["bop", { name = "sms", label = "bop" }]', "label of both"),
        ('prefetchers = ["sms"]\nmachine = { dram.burst_cycle = 60 }', "did you mean 'burst_cycles'"),
        ('prefetchers = ["sms"]\nmachine = { base = "champsin" }', "did you mean 'champsim'"),
        ('prefetchers = ["sms"]\nmachines = ["dpc4", "dpc4"]', "given twice"),
        ('prefetchers = ["sms"]\n[groups]\ng = ["absent"]', "groups: g: unknown trace 'absent'"),
        ('prefetchers = ["sms"]\n[simpoints.p]\n"a.cwt" = 0', "greater than 0"),
        ('prefetchers = ["sms"]\n[simpoints.p]\na.cwt = 1', "in quotes"),
        ('prefetchers = ["sms"]\n[simpoints]\np = { "a.cwt" = 1 }\nq = { "a.cwt" = 1 }', "no other weight"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    write_study(tmp_path, f'traces = ["a.cwt"]\n{text}')
    with pytest.raises(InputError, match=re.escape(cause)):
        plan_of(tmp_path)


def test_a_trace_has_one_weight_however_it_is_spelt(tmp_path):
    weights = f'p = {{ "a.cwt" = 1 }}\nq = {{ "../{tmp_path.name}/a.cwt" = 1 }}'
    write_study(tmp_path, f'prefetchers = ["sms"]\n[simpoints]\n{weights}')
    with pytest.raises(InputError, match="no other weight"):
        plan_of(tmp_path)


def test_a_pattern_for_traces_catches_no_mix(tmp_path):
    groups = '[groups]\nalone = ["a*"]\nnamed = ["a + a"]\nmatched = ["* + *"]'
    write_study(
        tmp_path, f'traces = ["a.cwt"]\nprefetchers = ["sms"]\nmixes = [["a.cwt", "a.cwt"]]\n{groups}'
    )
    assert plan_of(tmp_path).groups == {
        tmp_path / "a.cwt": ["alone", "all traces"],
        "a + a": ["named", "matched"],
    }


def test_a_mix_is_scored_by_its_harmonic_speed_up_and_averaged_apart(tmp_path):
    write_study(tmp_path, 'traces = ["a.cwt"]\nprefetchers = ["next-line"]\nmixes = [["a.cwt", "b.cwt"]]')
    shutil.copy(POCKETSPHINX, tmp_path / "b.cwt")
    *_, none, ours = runs = study(tmp_path)
    assert runs == study(tmp_path, store=None)
    assert ours["speedup"] == ours["harmonic_speedup"] / none["harmonic_speedup"]
    assert ours["dram"]["reads"] == sum(core["dram"]["reads"] for core in ours["cores"])
    row, summary = results_rows(runs)[-1], Summary(runs)
    assert row["trace"] == "a + b"
    assert row["weighted_speedup"] == sum(row[f"core{n}_ipc"] / row[f"core{n}_alone_ipc"] for n in (0, 1))
    assert summary.groups == {"all traces": ["a"], "mixes of 2": ["a + b"]}
    assert f"<td>{ours['weighted_speedup']:.3f}</td>" in page.page_of(summary, {}, ())
