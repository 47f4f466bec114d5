import pytest
from in_process import cli_json
from support import cli_json as in_child
from support import mixed_program

from corewise.prefetchers import CATALOGUE
from corewise.traces import save_trace


@pytest.mark.parametrize(
    ("machine", "prefetchers"),
    [("champsim", list(CATALOGUE)), ("dpc4", ["next-line+ip-stride@l2+sms@llc", "sarsa-dqn:preset=literal"])],
)
def test_compiled_and_interpreted_runs_agree_exactly(tmp_path, machine, prefetchers):
    trace = tmp_path / "mixed.cwt"
    save_trace(mixed_program(2500).trace("mixed"), trace)
    arguments = ["compare", trace, "-m", machine, *(f"--prefetcher={name}" for name in prefetchers)]
    compiled = cli_json(*arguments)
    assert compiled == in_child(*arguments, NUMBA_DISABLE_JIT="1")
    assert len({run["cycles"] for run in compiled["runs"]}) > len(prefetchers) // 2
