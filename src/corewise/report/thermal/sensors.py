"""A survey of a machine's sensors, for the terminal."""

from collections import defaultdict
from typing import Any

from rich.columns import Columns
from rich.console import Group
from rich.text import Text

from corewise.errors import printable
from corewise.report.table import print_table

Survey = dict[str, Any]

BAR_CELLS, BAR_FROM_C, BAR_TO_C = 20, 20, 100
WARM_C, HOT_C = 60, 80
_FINENESS = {
    "core": "a sensor for their core",
    "chiplet": "only a sensor for their chiplet",
    "cluster": "only a sensor for their cluster",
    "package": "only a sensor for their whole package",
    "mapped": "the sensor that your map gives",
    None: "no sensor that is known to cover them",
}


def print_survey(survey: Survey) -> None:
    rows = [
        [*(str(cpu[key]) for key in ("cpu", "package", "core")), _degrees(cpu), cpu["sensor"] or "-"]
        for cpu in survey["cpus"]
    ]
    print_table(["cpu", "package", "core", "C", "sensor"], [rows], numbers=False)
    if others := survey["other_sensors"]:
        print_table(["other sensors", "C"], [[[each["sensor"], _degrees(each)] for each in others]])
    print(*_remarks(survey), sep="\n")


def gauges(survey: Survey) -> Group:
    """A bar for each sensor, beside the CPUs that share it."""
    sharing = defaultdict(list)
    for cpu in survey["cpus"]:
        if cpu["sensor"]:
            sharing[cpu["sensor"]].append(cpu)
    width, bars = max((len(_runs(cpus)) for cpus in sharing.values()), default=0), []
    for cpus in sharing.values():
        celsius = cpus[0]["celsius"] or BAR_FROM_C
        filled = min(max(round(BAR_CELLS * (celsius - BAR_FROM_C) / (BAR_TO_C - BAR_FROM_C)), 0), BAR_CELLS)
        colour = "red" if celsius >= HOT_C else "yellow" if celsius >= WARM_C else "green"
        label = f"cpu {_runs(cpus):<{width}} {_degrees(cpus[0]):>5} C "
        bars.append(Text.assemble(label, ("|" * filled, colour), ("." * (BAR_CELLS - filled), "dim")))
    return Group(Columns(bars, padding=(0, 3), column_first=True), Text("\n".join(["", *_remarks(survey)])))


def _remarks(survey: Survey) -> list[str]:
    about = defaultdict(list)
    for cpu in survey["cpus"]:
        remarks = [
            _FINENESS[cpu["covers"]] + ", which changes about once a second" * bool(cpu["period_s"]),
            cpu["caveat"],
            cpu["sensor"] and cpu["celsius"] is None and "the sensor gives no plausible reading",
            not cpu["allowed"] and "outside this process's affinity or cpuset",
            cpu["slow"] and "slower cores, which jobs are not narrowed to",
        ]
        for remark in filter(None, remarks):
            about[remark].append(cpu)
    return [printable(f"CPUs {_runs(cpus)}: {remark}.") for remark, cpus in about.items()]


def _degrees(reading: dict[str, Any]) -> str:
    return "-" if reading["celsius"] is None else f"{reading['celsius']:.1f}"


def _runs(cpus: list[dict[str, Any]]) -> str:
    """As in 0-3,8."""
    numbers = {cpu["cpu"] for cpu in cpus}
    firsts, lasts = (sorted(each for each in numbers if each + step not in numbers) for step in (-1, 1))
    return ",".join(
        f"{first}" + f"-{last}" * (last > first) for first, last in zip(firsts, lasts, strict=True)
    )
