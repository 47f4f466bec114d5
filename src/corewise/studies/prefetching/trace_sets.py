"""Which traces a study names, and how it groups and weights them."""

import glob
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from corewise.errors import InputError
from corewise.machine.config import MOST_CORES
from corewise.settings import unknown
from corewise.studies.prefetching.runner import Plan, SimPoint
from corewise.studies.prefetching.window import short_name
from corewise.workloads.store import chosen, path_of
from corewise.workloads.suite import GROUPS, WORKLOADS

EVERY_TRACE = "all traces"


def matches(pattern: str, folder: Path) -> list[Path]:
    written = Path(os.path.expanduser(pattern))
    if (folder / written).exists():
        return [folder / written]
    # Path.glob refuses absolute patterns.
    found = glob.glob(str(written), root_dir=folder, recursive=True)  # noqa: PTH207
    return [folder / name for name in sorted(found)]


def found(pattern: str, folder: Path, place: str) -> list[Path]:
    if paths := matches(pattern, folder):
        return paths
    raise InputError(f"{place}: nothing matches {pattern!r}")


def simpoints_of(programs: Mapping[str, Mapping[str, float]], folder: Path) -> dict[Path, SimPoint]:
    """A program's weights are scaled to sum to 1."""
    simpoints, weighted = {}, set()
    for program, weights in programs.items():
        for pattern, weight in weights.items():
            path, *more = found(pattern, folder, f"simpoints: {program}")
            if more or path.resolve() in weighted:
                raise InputError(
                    f"simpoints: {program}: {pattern!r} must name one trace that has no other weight"
                )
            weighted.add(path.resolve())
            simpoints[path] = SimPoint(program, weight / sum(weights.values()))
    return simpoints


def cores_of(entries: Sequence[str], folder: Path) -> list[Path]:
    """A core is a workload of the suite or a path, and a pattern gives a core to each match."""
    return [
        path
        for entry in entries
        for path in ([path_of(WORKLOADS[entry])] if entry in WORKLOADS else found(entry, folder, "mixes"))
    ]


def mixes_of[Cores](
    mixes: Mapping[str, Cores] | Iterable[Cores], paths_of: Callable[[Cores], list[Path]]
) -> dict[str, list[Path]]:
    """One that has no name is called after its traces."""
    result: dict[str, list[Path]] = {}
    for given, cores in mixes.items() if isinstance(mixes, Mapping) else (("", each) for each in mixes):
        paths = paths_of(cores)
        name = str(given) or " + ".join(map(short_name, paths))
        if not 2 <= len(paths) <= MOST_CORES:
            raise InputError(f"mixes: {name}: a mix has 2 to {MOST_CORES} traces, not {len(paths)}")
        if result.setdefault(name, paths) != paths:
            raise InputError(f"mixes: two would be called {name!r}; give them names")
    return result


def _members(
    entry: str, traces: Sequence[Path], simpoints: Mapping[Path, SimPoint], folder: Path
) -> set[Path]:
    """`entry` is a group of the suite, or a pattern for a path, a trace's name or a program's."""
    paths = [*matches(entry, folder), *map(path_of, chosen([entry] if entry in GROUPS else []))]
    resolved = {path.resolve() for path in paths}

    def is_named(trace: Path) -> bool:
        names = [trace.name, short_name(trace), *simpoints.get(trace, ())[:1]]
        return any(_is_called(name, entry) for name in names)

    named = {trace for trace in traces if is_named(trace) or trace.resolve() in resolved}
    programs = {simpoints[trace].program for trace in named & simpoints.keys()}
    return named | {trace for trace, simpoint in simpoints.items() if simpoint.program in programs}


def grouped(
    groups: Mapping[str, Sequence[str]], plan: Plan, folder: Path, strict: bool
) -> dict[Path | str, list[str]]:
    """The groups of each trace and mix. If `strict`, an entry that names none of them is a mistake."""
    subjects: list[Path | str] = [*plan.traces, *plan.mixes]
    result: dict[Path | str, list[str]] = {each: [] for each in subjects}
    for group, entries in groups.items():
        for entry in entries:
            named = _named_by(entry, plan, folder)
            if strict and not named:
                known = [*map(short_name, plan.traces), *plan.mixes]
                raise InputError(f"groups: {group}: {unknown('trace', entry, known)}")
            for each in named:
                result[each] += [group] * (group not in result[each])
    return result


def _named_by(entry: str, plan: Plan, folder: Path) -> Collection[Path | str]:
    """Traces or mixes, never both: a mix is called after its traces, so their patterns would catch it."""
    if entry in plan.mixes:
        return [entry]
    traces = _members(entry, plan.traces, plan.simpoints, folder)
    return traces or [mix for mix in plan.mixes if _is_called(mix, entry)]


def _is_called(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
