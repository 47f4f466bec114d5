"""`run`, `compare`, `explain` and `train`."""

from collections.abc import Iterable, Mapping

from corewise.api.arguments import (
    Count,
    File,
    Seeds,
    count_of,
    path_of,
    paths_of,
    seed_of,
    seeds_of,
    several,
    workers_of,
)
from corewise.api.policies import Policies, PolicyLike, by_label, label_of, prefetchers_of
from corewise.api.results import Explanation, Results, Run
from corewise.errors import InputError
from corewise.learning.state import State
from corewise.machine.config import LEVELS
from corewise.machine.loading import DEFAULT_PRESET, load_machine
from corewise.studies.policies.prefetchers import NO_PREFETCHER, own_choices
from corewise.studies.policies.user_files import running_files_afresh
from corewise.studies.prefetching import explanation
from corewise.studies.prefetching.runner import Plan, run_plan, run_together
from corewise.studies.prefetching.trace_sets import mixes_of
from corewise.studies.running.progress import Progress
from corewise.studies.training import trained_prefetcher


@running_files_afresh()
def run(
    trace: File | Iterable[File],
    prefetcher: PolicyLike = NO_PREFETCHER,
    *,
    machine: File = DEFAULT_PRESET,
    warmup: Count = None,
    instructions: Count = None,
    seed: int = 0,
) -> Run:
    """Simulate one trace, or a mix with a trace for each core.

    A prefetcher that a ChampSim configuration names runs too, unless its level is taken.
    """
    loaded, choices = load_machine(str(machine)), prefetchers_of(prefetcher)
    taken = {choice.placement.level for choice in choices}
    own = [choice for level in LEVELS if level not in taken for choice in own_choices(loaded, level)]
    labels = [label_of(prefetcher)] * bool(choices) + [f"{each.name}@{each.placement.level}" for each in own]
    chosen = {"+".join(labels) or NO_PREFETCHER: choices + own}
    plan = Plan(paths_of(trace), chosen, loaded, [seed_of(seed)], *_window(warmup, instructions))
    return Run(run_together(plan))


@running_files_afresh()
def compare(
    traces: File | Iterable[File],
    prefetchers: Policies,
    *,
    mixes: Mapping[str, Iterable[File]] | Iterable[Iterable[File]] | None = None,
    machine: File | Iterable[File] = DEFAULT_PRESET,
    warmup: Count = None,
    instructions: Count = None,
    seeds: Seeds = 0,
    workers: int | None = None,
) -> Results:
    """Run every trace and mix with every prefetcher and with none, on every machine and seed."""
    machines = [load_machine(name) for name in dict.fromkeys(map(str, several(machine, "machine")))]
    chosen, window = by_label(prefetchers, prefetchers_of), _window(warmup, instructions)
    mixed = mixes_of(mixes or (), paths_of)
    alone = [] if mixed and not traces else paths_of(traces)
    plan = Plan(alone, chosen, machines, seeds_of(seeds), *window, mixes=mixed)
    return Results(run_plan(plan.with_baseline(), workers=workers_of(workers)))


@running_files_afresh()
def explain(
    trace: File,
    prefetcher: PolicyLike = NO_PREFETCHER,
    *,
    machine: File = DEFAULT_PRESET,
    warmup: Count = None,
    instructions: Count = None,
    seed: int = 0,
    top: int = 10,
) -> Explanation:
    """The `top` loads that stall a run most, and what the prefetcher did for them."""
    if top < 1:
        raise InputError(f"top is at least 1, not {top}")
    result = explanation.explain(
        path_of(trace),
        label_of(prefetcher),
        load_machine(str(machine)),
        seed_of(seed),
        *_window(warmup, instructions),
        top,
        choices=prefetchers_of(prefetcher),
    )
    return Explanation(result)


@running_files_afresh()
def train(
    traces: File | Iterable[File],
    prefetcher: PolicyLike,
    *,
    machine: File = DEFAULT_PRESET,
    instructions: Count = None,
    seed: int = 0,
) -> State:
    """Train a prefetcher on each trace in turn. `policy(prefetcher, load=state, frozen=True)` tests it."""
    choices, loaded = prefetchers_of(prefetcher), load_machine(str(machine))
    if len(choices) != 1:
        raise InputError(f"{label_of(prefetcher)}: name one prefetcher here")
    count = count_of(instructions, "instructions")
    return trained_prefetcher(choices[0], paths_of(traces), loaded, count, seed_of(seed), Progress())


def _window(warmup: Count, instructions: Count) -> tuple[int | None, int | None]:
    return count_of(warmup, "warmup"), count_of(instructions, "instructions")
