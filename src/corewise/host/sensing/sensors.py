"""Every temperature sensor that the kernel offers, whatever it measures."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corewise.host.kernel_files import integer_in, numbered, text_of

ZONE = "thermal_zone"
LOWEST_CELSIUS, HIGHEST_CELSIUS = -40, 150
# The coretemp driver repeats its last reading for a second.
CORETEMP_PERIOD_S = 1.05


@dataclass(frozen=True)
class Sensor:
    driver: str
    device: int
    label: str
    path: Path

    @property
    def name(self) -> str:
        return f"{self.driver}.{self.device}/{self.label}"

    @property
    def period_s(self) -> float:
        return CORETEMP_PERIOD_S if self.driver == "coretemp" else 0.0

    def celsius(self) -> float | None:
        """None if it has vanished or gives rubbish, of which exactly 0 is the commonest."""
        thousandths = integer_in(self.path)
        if not thousandths or not LOWEST_CELSIUS * 1000 < thousandths <= HIGHEST_CELSIUS * 1000:
            return None
        return thousandths / 1000


def all_sensors(root: Path) -> list[Sensor]:
    zones = numbered(root / "sys/class/thermal", ZONE).items()
    return [
        *_monitors(root),
        *(Sensor(ZONE, number, text_of(zone / "type"), zone / "temp") for number, zone in zones),
    ]


def _monitors(root: Path) -> Iterator[Sensor]:
    # The numbers of hwmon change from boot to boot, so devices are ordered by where they really are.
    folders = defaultdict(list)
    links = numbered(root / "sys/class/hwmon", "hwmon").values()
    for place, folder in sorted({(link / "device").resolve(): link for link in links}.items()):
        if not (folder / "name").exists():
            folder /= "device"  # As in old kernels.
        folders[text_of(folder / "name")].append((folder, place))
    for driver, devices in folders.items():
        for rank, (folder, place) in enumerate(devices):
            labels = {
                path: text_of(folder / f"temp{number}_label") or f"temp{number}"
                for number, path in numbered(folder, "temp", "_input").items()
            }
            own = re.search(
                r"coretemp\.(\d+)|(?:Package|Physical) id (\d+)", " ".join([str(place), *labels.values()])
            )
            device = int(own[1] or own[2]) if own and driver == "coretemp" else rank
            yield from (Sensor(driver, device, label, path) for path, label in labels.items())
