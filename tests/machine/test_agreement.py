"""Against figures that ChampSim's default machine gave on the same traces."""

import csv

import pytest
from support import DATA, POCKETSPHINX, SQLITE, simulate

from corewise.traces import open_trace

with (DATA / "micro" / "champsim.tsv").open() as file:
    MICRO = list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("row", MICRO, ids=lambda row: row["name"])
def test_micro_traces(row):
    warmup = int(row["warmup"])
    trace = open_trace(DATA / "micro" / f"{row['name']}.champsimtrace.xz").head(warmup + int(row["sim"]))
    assert simulate(trace, warmup=warmup)["cycles"] == pytest.approx(int(row["cycles"]), rel=0.1)


@pytest.mark.parametrize(
    ("path", "prefetcher", "ipc", "branch_mpki", "l1d_misses", "llc_misses"),
    [
        (SQLITE, "none", 0.77069, 9.4145, 10667, 6001),
        (SQLITE, "next-line", 0.81651, 9.4145, 8299, 4040),
        (SQLITE, "ip-stride", 0.77605, 9.4145, 10714, 5833),
        (POCKETSPHINX, "none", 0.67791, 14.1335, 28599, 7409),
        (POCKETSPHINX, "next-line", 0.69026, 14.1335, 32781, 5730),
        (POCKETSPHINX, "ip-stride", 0.68199, 14.1335, 28153, 7230),
    ],
)
def test_real_programs(path, prefetcher, ipc, branch_mpki, l1d_misses, llc_misses):
    result = simulate(open_trace(path).head(3_000_000), prefetcher, warmup=1_000_000)
    assert result["ipc"] == pytest.approx(ipc, rel=0.05)
    assert result["branch_mpki"] == pytest.approx(branch_mpki, rel=0.01)
    assert result["caches"]["l1d"]["misses"] == pytest.approx(l1d_misses, rel=0.05)
    assert result["caches"]["llc"]["misses"] == pytest.approx(llc_misses, rel=0.05)
