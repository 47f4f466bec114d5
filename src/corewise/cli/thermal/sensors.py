import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
lazy from rich.live import Live

from corewise.cli.options import AsJson
from corewise.cli.output import print_json
from corewise.cli.thermal.options import Root, SensorMap
lazy from corewise.host.sensing.hardware import Hardware
lazy from corewise.report.thermal.sensors import gauges, print_survey

WATCH_EVERY_S = 1.0


def sensors(
    root: Root = Path("/"),
    sensor_map: SensorMap = None,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every second, until Ctrl-C.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each CPU's temperature, and the sensor that it comes from."""
    hardware = Hardware(root, sensor_map)
    if watch:
        with suppress(KeyboardInterrupt):
            (_stream if as_json else _watch)(hardware.survey)
    elif as_json:
        print_json(hardware.survey())
    else:
        print_survey(hardware.survey())


def _stream(survey: Callable[[], dict[str, Any]]) -> NoReturn:
    while True:
        print(json.dumps(survey()), flush=True)
        time.sleep(WATCH_EVERY_S)


def _watch(survey: Callable[[], dict[str, Any]]) -> NoReturn:
    with Live(auto_refresh=False) as screen:
        while True:
            screen.update(gauges(survey()), refresh=True)
            time.sleep(WATCH_EVERY_S)
