"""A machine's CPUs and the sensor of each, by the kernel's word or by a user's map."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.host.kernel_files import cpu_list, numbered
from corewise.host.sensing.cpus import online_cpus
from corewise.host.sensing.rules import Source, sources
from corewise.host.sensing.sensors import all_sensors
from corewise.thermal.text import COMMENT, numbered_lines

_RUN = r"\d{1,4}(?: *- *\d{1,4})?"
_MAP_LINE = re.compile(rf'"?({_RUN}(?:[, ]+{_RUN})*)"?[\s,;:=]+"?([^\d\s",;].*?)[\s",;]*')


class Hardware:
    def __init__(self, root: Path = Path("/"), sensor_map: Path | None = None) -> None:
        self.cpus, self.sensors = online_cpus(root), all_sensors(root)
        self.sources = sources(self.cpus, self.sensors)
        """By CPU number. A CPU that no sensor is known to cover has none."""
        if sensor_map:
            self.sources |= self._mapped(sensor_map)

    @property
    def has_readings(self) -> bool:
        usable = (self.sources.get(cpu.number) for cpu in self.cpus if cpu.allowed)
        return any(source and source.sensor.celsius() is not None for source in usable)

    def survey(self) -> dict[str, Any]:
        """Everything, with each sensor read once."""
        celsius = {sensor: sensor.celsius() for sensor in self.sensors}
        sharing = Counter(source.sensor for source in self.sources.values())
        cpus = []
        for cpu in self.cpus:
            source = self.sources.get(cpu.number)
            place = {"cpu": cpu.number, "package": cpu.package, "core": cpu.core}
            cpus.append(
                place
                | {
                    "celsius": source and celsius[source.sensor],
                    "sensor": source and source.sensor.name,
                    "covers": source and source.covers,
                    "shared_by": source and sharing[source.sensor],
                    "period_s": source and source.sensor.period_s,
                    "caveat": (source and source.caveat) or None,
                    "allowed": cpu.allowed,
                    "slow": cpu.slow,
                }
            )
        others = [
            {"sensor": each.name, "celsius": celsius[each]} for each in self.sensors if not sharing[each]
        ]
        return {"cpus": cpus, "other_sensors": others}

    def _mapped(self, path: Path) -> dict[int, Source]:
        """Each line is a list of CPUs and a sensor's name, as in `0-3,8 k10temp.0/Tccd1`."""
        by_name, mapped = {sensor.name.lower(): sensor for sensor in self.sensors}, {}
        present = numbered(self.cpus[0].folder.parent, "cpu").keys()
        for line_number, line in numbered_lines(path):
            place, content = f"{path}:{line_number}", COMMENT.sub("", line).strip()
            if not content.strip(",;"):
                continue
            found = _MAP_LINE.fullmatch(content)
            if not found or not cpu_list(found[1]):
                raise InputError(f"{place}: expected CPUs and a sensor, as in 0-3,8 k10temp.0/Tccd1")
            sensor = by_name.get(" ".join(found[2].lower().split()))
            if not sensor:
                raise InputError(
                    f"{place}: no sensor is named {found[2][:60]!r}; `thermal sensors` lists them"
                )
            for cpu in sorted(cpu_list(found[1])):
                if cpu in mapped or cpu not in present:
                    raise InputError(
                        f"{place}: CPU {cpu} {'is mapped twice' if cpu in mapped else 'does not exist'}"
                    )
                mapped[cpu] = Source(sensor, "mapped")
        if not mapped:
            raise InputError(f"{path}: maps no CPUs")
        return {cpu.number: mapped[cpu.number] for cpu in self.cpus if cpu.number in mapped}
