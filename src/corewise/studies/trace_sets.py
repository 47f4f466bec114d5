"""Which traces a study names, and how it groups and weights them."""

import glob
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from corewise.errors import InputError
from corewise.settings import unknown
from corewise.studies.runner import SimPoint
from corewise.studies.window import short_name
from corewise.workloads.store import chosen, path_of
from corewise.workloads.suite import GROUPS

EVERY_TRACE = "all traces"


def matches(pattern: str, folder: Path) -> list[Path]:
    written = Path(pattern).expanduser()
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
    simpoints = {}
    for program, weights in programs.items():
        for pattern, weight in weights.items():
            path, *more = found(pattern, folder, f"simpoints: {program}")
            if more or path in simpoints:
                raise InputError(
                    f"simpoints: {program}: {pattern!r} must name one trace that has no other weight"
                )
            simpoints[path] = SimPoint(program, weight / sum(weights.values()))
    return simpoints


def members(
    entry: str, traces: Sequence[Path], simpoints: Mapping[Path, SimPoint], folder: Path
) -> set[Path]:
    """`entry` is a group of the suite, or a pattern for a path, a trace's name or a program's."""
    paths = [*matches(entry, folder), *map(path_of, chosen([entry] if entry in GROUPS else []))]
    resolved = {path.resolve() for path in paths}

    def is_named(trace: Path) -> bool:
        names = [trace.name, short_name(trace), *simpoints.get(trace, ())[:1]]
        return any(name == entry or fnmatchcase(name, entry) for name in names)

    named = {trace for trace in traces if is_named(trace) or trace.resolve() in resolved}
    programs = {simpoints[trace].program for trace in named & simpoints.keys()}
    return named | {trace for trace, simpoint in simpoints.items() if simpoint.program in programs}


def grouped(
    groups: Mapping[str, Sequence[str]],
    traces: Sequence[Path],
    simpoints: Mapping[Path, SimPoint],
    folder: Path,
    strict: bool,
) -> dict[Path, list[str]]:
    """Each trace's groups. If `strict`, an entry that names none of `traces` is a mistake."""
    result: dict[Path, list[str]] = {trace: [] for trace in traces}
    for group, entries in groups.items():
        sets = {entry: members(entry, traces, simpoints, folder) for entry in entries}
        for entry, named in sets.items():
            if strict and not named:
                raise InputError(f"groups: {group}: {unknown('trace', entry, map(short_name, traces))}")
        for trace in set().union(*sets.values()):
            result[trace].append(group)
    return result
