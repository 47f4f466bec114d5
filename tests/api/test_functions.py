"""The functions at the top of the package."""

import numpy as np
import pytest
from in_process import cli_json
from support import SQLITE, python

import corewise
from corewise import InputError, grid, policy
from corewise.machine.prefetcher import Prefetcher
from corewise.traces import save_trace
from corewise.traces.program import Program

SHORT = {"warmup": "10k", "instructions": 2e4}


def ahead(distance, name="Ahead"):
    return type(name, (Prefetcher,), {"on_access": lambda _, access: access.prefetch(access.line + distance)})


def test_importing_the_package_imports_nothing_else():
    done = python(
        "-c",
        "import sys; from corewise import errors; print([m for m in sys.modules if 'corewise' in m])",
    )
    assert done.stdout == "['corewise', 'corewise.errors']\n"
    assert all(callable(getattr(corewise, name)) for name in corewise.__all__)


def test_compare_gives_what_the_command_does():
    names = "ip-stride:degree=2+next-line@l2", "sms"
    typed = cli_json("compare", SQLITE, "-p", names[0], "-p", names[1], "--warmup=10k", "--instructions=20k")
    results = corewise.compare(SQLITE, [policy("ip-stride", degree=2) + "next-line@l2", "sms"], **SHORT)
    assert list(results) == typed["runs"]
    assert corewise.run(SQLITE, "sms", **SHORT)["cycles"] == results[2]["cycles"]


def test_the_rates_of_two_levels_are_those_of_both():
    results = corewise.compare(SQLITE, ["next-line@l2", "ip-stride+next-line@l2"], **SHORT)
    (_, lone, row), caches = results.to_frame().to_dict("records"), results[2]["caches"]
    used, covered = row["timely"] + row["late"], caches["l1d"]["covered"] + caches["l2"]["covered"]
    assert row["accuracy"] == used / (used + row["evicted_unused"] + row["pending"])
    assert row["timeliness"] == row["timely"] / used
    assert row["coverage"] == covered / (covered + caches["l2"]["misses"])
    assert lone["coverage"] == results[1]["prefetchers"]["l2"]["coverage"]


def test_means_need_no_baseline():
    results = corewise.compare(SQLITE, "next-line", **SHORT)
    rest = corewise.Results(results[1:])
    assert rest.means()["speedup"].equals(results.means()["speedup"])
    assert rest.means()["relative_traffic"].isna().all() and "next-line" in repr(rest)


def test_a_file_that_is_spelt_in_two_ways_counts_once(monkeypatch):
    monkeypatch.chdir(SQLITE.parent)
    assert len(corewise.compare([SQLITE, SQLITE.name], "next-line", **SHORT)) == 2


def test_a_mix_without_a_name_is_called_after_its_traces():
    (run,) = corewise.compare([], "none", mixes=[[SQLITE, SQLITE]], warmup=0, instructions=1000)
    assert run["trace"] == "sqlite + sqlite"


def test_a_sweep_becomes_a_frame_and_a_figure():
    sweep = grid("next-line", degree=np.array([1, 2]), level=("l1d", "l2"))
    results = corewise.compare(SQLITE, sweep, seeds=range(2), **SHORT)
    frame = results.to_frame()
    assert len(frame) == 10 and frame["ipc"].tolist() == [run["ipc"] for run in results]
    assert set(frame["prefetcher"]) == {"none", *map(str, sweep)}
    assert results.means()["speedup_margin"].notna().all()
    assert "next-line:degree=2,level=l2" in results.figure("speedups")._repr_svg_()


def test_several_traces_are_a_mix():
    run = corewise.run([SQLITE, SQLITE], ahead(1), **SHORT)
    results = corewise.compare([], ahead(1), mixes={"pair": [SQLITE, SQLITE]}, **SHORT)
    assert len(run["cores"]) == 2 and "harmonic" in repr(run) and "pair" in results._repr_html_()
    assert run.to_frame()["harmonic_speedup"][0] == results[1]["harmonic_speedup"]


def test_a_study_gives_its_runs_and_writes_its_folder_when_anything_differs(tmp_path, monkeypatch):
    def study(**window):
        return corewise.study(tmp_path / "it.toml", tmp_path / "out", traces=SQLITE, workers=1, **window)

    pages = []
    monkeypatch.setattr(
        "corewise.report.prefetching.page.drawings_of", lambda summary: pages.append(summary) or {}
    )
    (tmp_path / "it.toml").write_text("prefetchers = ['next-line']\ntraces = 'replaced'")
    assert study(**SHORT).to_frame()["cycles"][1] == corewise.run(SQLITE, "next-line", **SHORT)["cycles"]
    study(**SHORT)
    assert len(pages) == 1
    (tmp_path / "out" / "report.html").unlink()
    study(**SHORT)
    assert (tmp_path / "out" / "report.html").exists()
    (tmp_path / "it.toml").write_text("prefetchers = [{ name = 'next-line', label = 'renamed' }]")
    study(**SHORT)
    assert "renamed" in (tmp_path / "out" / "report.html").read_text()


def test_two_classes_of_one_name_stay_apart():
    one = ahead(1)
    results = corewise.compare(SQLITE, [one, ahead(-3), one], **SHORT)
    assert [run["prefetcher"] for run in results] == ["none", "Ahead", "Ahead (2)"]
    assert results[1]["cycles"] != results[2]["cycles"]


def test_names_stay_text_in_a_notebook(tmp_path):
    (trace := tmp_path / "<i>trace.cwt").symlink_to(SQLITE)
    page = corewise.compare(trace, ahead(1, "<script>"), **SHORT)._repr_html_()
    page += corewise.compare_schedulers(
        "coolest", seeds=0, name="<b>case", training_tasks=0, measured_s=2
    )._repr_html_()
    for name in "i>trace", "script>", "b>case":
        assert f"<{name}" not in page and f"&lt;{name.replace('>', '&gt;')}" in page


def test_explain_takes_a_class():
    explanation = corewise.explain(SQLITE, ahead(1), top=3, **SHORT)
    assert explanation["run"]["cycles"] == corewise.run(SQLITE, ahead(1), **SHORT)["cycles"]
    assert explanation.to_frame()["stall_cycles"].is_monotonic_decreasing
    assert "gap closed" in repr(explanation)


def test_batches_give_each_access_its_instruction(tmp_path):
    program = Program({64: 7})
    program.compute(0, times=2)
    program.load(1, 64)
    program.branch(2, True)
    program.store(3, 128, 9)
    save_trace(program.trace("tiny", batch_instructions=3), path := tmp_path / "tiny.cwt")

    def column(name, of="accesses"):
        return np.concatenate([batch[name] for batch in corewise.batches(path, of)]).tolist()

    assert (column("instruction"), column("is_store")) == ([2, 4], [False, True])
    assert (column("address"), column("value"), column("ip")) == ([64, 128], [7, 9], [0x400004, 0x40000C])
    assert (column("instruction", "instructions"), column("taken", "instructions")) == (
        [*range(5)],
        [0, 0, 0, 1, 0],
    )


def test_batches_agree_with_info_on_a_real_program():
    stores = np.concatenate([batch["is_store"] for batch in corewise.batches(SQLITE)])
    facts = corewise.info(SQLITE)
    assert (stores.sum(), len(stores)) == (facts["stores"], facts["loads"] + facts["stores"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: corewise.compare([], "sms"), "no trace"),
        (lambda: corewise.compare(SQLITE, []), "no policy"),
        (lambda: corewise.compare(SQLITE, "sms", seeds=[-1]), "a seed is"),
        (lambda: corewise.compare([], "sms", mixes={"m": [SQLITE]}), "m: a mix has 2 to 8 traces"),
        (lambda: corewise.compare(SQLITE, "sms", mixes={str(SQLITE): [SQLITE] * 2}), "its own name"),
        (lambda: corewise.run(SQLITE, warmup="lots"), "warmup: 'lots' is not a count"),
        (lambda: corewise.run(SQLITE, policy("next-line", degre=2)), "did you mean 'degree'"),
        (lambda: corewise.compare_schedulers("coolest", lod=0.5), "did you mean 'load'"),
        (lambda: corewise.batches("missing.cwt"), "missing.cwt"),
        (lambda: corewise.train(SQLITE, "sarsa+context"), "one prefetcher"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
