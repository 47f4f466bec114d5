"""Each run against the one without a prefetcher on the same trace, machine and seed."""

from corewise.machine.measurement import Result
from corewise.studies.policies.prefetchers import NO_PREFETCHER


def compare_with_baselines(runs: list[Result]) -> None:
    """Adds `speedup` and `relative_traffic` to every run that has a baseline."""
    baselines = {pairing_of(run): run for run in runs if run["prefetcher"] == NO_PREFETCHER}
    for run in runs:
        if baseline := baselines.get(pairing_of(run)):
            score = "harmonic_speedup" if "cores" in run else "ipc"
            run["speedup"] = run[score] / baseline[score]
            run["relative_traffic"] = relative_traffic([run], [baseline])


def relative_traffic(runs: list[Result], baselines: list[Result]) -> float | None:
    """A ratio of sums: a mean of ratios would be ruled by traces that hardly use the DRAM."""
    ours, theirs = (
        sum(run["dram"]["bytes"] / run["instructions"] for run in each) for each in (runs, baselines)
    )
    return ours / theirs if theirs else None


def pairing_of(run: Result) -> tuple[str, str, int]:
    return run["trace"], run["machine"], run["seed"]
