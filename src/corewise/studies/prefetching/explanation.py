"""Why a prefetcher gains what it does on one trace, load by load. See docs/explain.md."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corewise.machine.loading import LoadedMachine
from corewise.machine.machine import Machine
from corewise.machine.measurement import Result, measure
from corewise.machine.profiling.profile import Profile, load_ips, profile
from corewise.studies.policies.prefetchers import Choice, installing, parse_choices
from corewise.studies.prefetching.jobs import Setup
from corewise.studies.prefetching.window import Window
from corewise.studies.running.job import versions
from corewise.studies.running.progress import Progress
from corewise.studies.running.threads import parallel
from corewise.traces.symbols import Place
from corewise.traces.trace import Trace


def explain(
    path: Path,
    prefetcher: str,
    machine: LoadedMachine,
    seed: int = 0,
    warmup: int | None = None,
    instructions: int | None = None,
    top: int = 10,
    progress: Progress | None = None,
    choices: list[Choice] | None = None,
) -> Result:
    """`prefetcher` is as typed, or only a label if there are `choices`. The result is `explain --json`'s."""

    def profiled(chosen: Sequence[Choice]) -> Profile:
        with installing(chosen, seed) as install:
            return profile(Machine(machine.config, trace, install(), seed), watched, warm, ips)

    def perfect(tlb_too: bool) -> Result:
        built = Machine(machine.config, trace, seed=seed)
        built.caches["l1d"].is_perfect, built.dtlb.is_perfect = True, tlb_too
        return measure(built, watched, warm)

    progress, choices = progress or Progress(), parse_choices(prefetcher) if choices is None else choices
    choices = [choice.on(machine) for choice in choices]
    setup, window = Setup(machine, prefetcher, choices, seed), Window(path, warmup, instructions)
    setup.check([window.open()])
    with window.opened(progress) as (trace, warm), parallel(None, progress) as each:
        ips, watched = load_ips(trace), progress.watched(trace)
        jobs = [partial(profiled, choices), partial(perfect, False), partial(perfect, True)]
        jobs += [partial(profiled, [])] if choices else []
        progress.begin("Simulating", len(jobs) * (trace.instructions or 0))
        chosen, perfect_cache, perfect_both, *others = each(lambda job: job(), jobs)
    baseline = others[0] if others else chosen
    runs = {"none": baseline.result, "perfect_cache": perfect_cache, "perfect_cache_and_tlb": perfect_both}
    return {
        **{"trace": trace.name, "prefetcher": prefetcher, "seed": seed, "warmup": warm},
        "run": chosen.result,
        "references": {name: {key: run[key] for key in ("cycles", "ipc")} for name, run in runs.items()},
        **_accounts(trace, ips, chosen, baseline, top),
        "settings": setup.settings,
        "versions": versions(),
    }


def _accounts(trace: Trace, ips: NDArray[np.int64], chosen: Profile, baseline: Profile, top: int) -> Result:
    def account(numbers: Sequence[int]) -> Result:
        return chosen.account(numbers) | {"stall_cycles_with_none": baseline.account(numbers)["stall_cycles"]}

    def named(number: int) -> Result:
        ip = int(ips[number - 1])
        return {"ip": ip, **(symbols.place_of(ip) if symbols else Place())._asdict(), **account([number])}

    order, symbols = chosen.costliest_first(), trace.symbols() if trace.symbols else None
    return {
        "loads": [named(number) for number in order[:top]],
        "other_loads": account(order[top:]),
        "all_loads": account(order),
        "triggered_otherwise": chosen.account([0])["triggered"],
    }
