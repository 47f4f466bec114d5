import inspect
import textwrap
from typing import Any

from corewise.cli.options import AsJson
from corewise.cli.output import print_json
lazy from corewise import prefetchers, schedulers
lazy from corewise.jit import storage_bytes
lazy from corewise.machine.loading import PRESETS
lazy from corewise.machine.prefetcher import Prefetcher
lazy from corewise.studies.files import NAMED
lazy from corewise.studies.policies.finding import installed
lazy from corewise.studies.policies.prefetchers import parse_choices
lazy from corewise.studies.policies.schedulers import parse_scheduler
lazy from corewise.thermal.scheduler import Scheduler
lazy from corewise.thermal.simulator.scenario import Scenario


def listing(as_json: AsJson = False) -> None:
    """List prefetchers, schedulers, their settings, machines and studies."""
    listed: dict[str, Any] = {
        "prefetchers": [
            _facts(choice)
            | {"storage_bytes": storage_bytes(choice.install(seed=0).prefetcher)}
            | {"presets": choice.kind.presets}
            for name in prefetchers.CATALOGUE
            for choice in parse_choices(name)
        ],
        "schedulers": [_facts(parse_scheduler(name)) for name in schedulers.CATALOGUE],
        # Not imported, so that a broken or a heavy package costs nothing here.
        "installed": {
            kind: {name: point.value for name, point in installed(base).items() if name not in catalogue}
            for kind, base, catalogue in [
                ("prefetchers", Prefetcher, prefetchers.CATALOGUE),
                ("schedulers", Scheduler, schedulers.CATALOGUE),
            ]
        },
        "scenario": Scenario.model_validate({}).model_dump(),
        "machines": list(PRESETS),
        "studies": list(NAMED),
    }
    if as_json:
        print_json(listed)
        return
    print("PREFETCHERS")
    for each in listed["prefetchers"]:
        presets = f"presets: {', '.join(each['presets'])}" if each["presets"] else ""
        _print_entry(
            f"{each['name']} ({each['storage_bytes']:,} bytes)",
            each["summary"],
            _typed(each["settings"]),
            presets,
        )
    print("\nSCHEDULERS")
    for each in listed["schedulers"]:
        _print_entry(each["name"], each["summary"], _typed(each["settings"]))
    for kind, offered in listed["installed"].items():
        if offered:
            _print_entry(f"\n{kind} from other packages", *(f"{name}: {at}" for name, at in offered.items()))
    _print_entry("\nthermal scenario", _typed(listed["scenario"]))
    print(f"\nmachines: {', '.join(PRESETS)}\nstudies: {', '.join(NAMED)}")


def _facts(choice: Any) -> dict[str, Any]:
    summary = inspect.cleandoc(choice.kind.__doc__ or "").partition("\n")[0]
    return {"name": choice.name, "summary": summary, "settings": choice.settings}


def _typed(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={str(value).lower()}" for key, value in settings.items() if value is not None)


def _print_entry(title: str, *paragraphs: str) -> None:
    print(title)
    for paragraph in filter(None, paragraphs):
        print(textwrap.indent(textwrap.fill(paragraph, 76, break_on_hyphens=False), "    "))
