"""Which sensor speaks for which CPU. Where the kernel does not say, a CPU gets a coarser sensor or none."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from corewise.host.kernel_files import cpu_list, numbered, text_of
from corewise.host.sensing.cpus import Cpu
from corewise.host.sensing.sensors import ZONE, Sensor

_WHOLE_CHIP_ZONE = re.compile(r"(cpu|soc|package)([-_]therm(al)?)?|x86_pkg_temp", re.IGNORECASE)
_CPU_ZONE = re.compile(r"cpu|core|cluster|big|little", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    sensor: Sensor
    covers: str
    """core, chiplet, cluster, package or, from a user's map, mapped."""
    caveat: str = ""


Matches = Iterator[tuple[Iterable[Cpu], Source]]


def sources(cpus: list[Cpu], sensors: list[Sensor]) -> dict[int, Source]:
    """By CPU number. Each rule overrides the coarser ones before it."""
    return {
        cpu.number: source
        for rule in (_whole_chip_zones, _named_zones, _cooled_zones, _amd, _intel)
        for covered, source in rule(cpus, sensors)
        for cpu in covered
    }


def _whole_chip_zones(cpus: list[Cpu], sensors: list[Sensor]) -> Matches:
    zones = [each for each in sensors if each.driver == ZONE and _WHOLE_CHIP_ZONE.fullmatch(each.label)]
    for zone in sorted(zones, key=lambda zone: zone.label.lower().startswith("cpu")):
        # ARM kernels may call each cluster a package, but on x86 a package is a socket.
        if zone.label != "x86_pkg_temp" or len({cpu.package for cpu in cpus}) == 1:
            yield cpus, Source(zone, "package")


def _cooled_zones(cpus: list[Cpu], sensors: list[Sensor]) -> Matches:
    """A zone belongs to the CPUs that the kernel slows to cool it, unless a zone of their own is finer."""
    by_number, found = {cpu.number: cpu for cpu in cpus}, []
    if any(_named_zones(cpus, sensors)):
        return
    for zone in sensors:
        if zone.driver == ZONE and _CPU_ZONE.search(zone.label):
            coolers = " ".join(text_of(each / "type") for each in numbered(zone.path.parent, "cdev").values())
            numbers: set[int] = set()
            for number in set(map(int, re.findall(r"cpufreq-cpu(\d+)", coolers))) & by_number.keys():
                numbers |= {number} | cpu_list(text_of(by_number[number].folder / "cpufreq/related_cpus"))
            found.append(([cpu for cpu in cpus if cpu.number in numbers], zone))
    for covered, zone in sorted(found, key=lambda pair: -len(pair[0])):
        yield covered, Source(zone, "package" if covered == cpus else "cluster")


def _named_zones(cpus: list[Cpu], sensors: list[Sensor]) -> Matches:
    """Zones named cpu0-thermal and so on. On some chips those number clusters, so every CPU must have one."""
    named = ((re.match(r"cpu(\d+)[-_]", each.label), each) for each in sensors if each.driver == ZONE)
    zones = {int(match[1]): zone for match, zone in named if match}
    if all(cpu.number in zones for cpu in cpus):
        for cpu in cpus:
            yield [cpu], Source(zones[cpu.number], "core", "matched by the zone's name")


def _amd(cpus: list[Cpu], sensors: list[Sensor]) -> Matches:
    """There is a device for each package or, in older parts, for each node, in the same order."""
    devices = _devices(sensors, "k10temp") or _devices(sensors, "zenpower")
    if not devices:
        return
    parts = _groups(cpus, lambda cpu: (cpu.package, 0))
    if len(parts) != len(devices):
        parts = _groups(cpus, lambda cpu: (cpu.package, min(numbered(cpu.folder, "node"), default=cpu.die)))
    if len(parts) != len(devices):
        return
    for part, device in zip(sorted(parts), sorted(devices), strict=True):
        covered, labelled = parts[part], devices[device]
        if "Tdie" in labelled:
            yield covered, Source(labelled["Tdie"], "package")
        elif control := labelled.get("Tctl") or labelled.get("temp1"):
            yield covered, Source(control, "package", "a figure for fan control, which some models raise")
        chiplets = [sensor for label, sensor in labelled.items() if label.startswith("Tccd")]
        caches = list(
            _groups(covered, lambda cpu: text_of(cpu.folder / "cache/index3/shared_cpu_list")).values()
        )
        # A chiplet has one or two L3 caches. Nothing says which, and past two chiplets order is no guide.
        if len(chiplets) == 1 and len(caches) <= 2:
            yield covered, Source(chiplets[0], "chiplet")
        elif len(chiplets) == 2 and len(caches) in (2, 4):
            for rank, sharing in enumerate(caches):
                caveat = "matched by the order of the L3 caches, which the kernel does not promise"
                yield sharing, Source(chiplets[2 * rank // len(caches)], "chiplet", caveat)


def _intel(cpus: list[Cpu], sensors: list[Sensor]) -> Matches:
    """There is a device for each die, numbered in order. Its labels carry the kernel's core ids."""
    devices, dies = _devices(sensors, "coretemp"), _groups(cpus, lambda cpu: (cpu.package, cpu.die))
    packages = [package for package, _ in sorted(dies)]
    if len(set(packages)) == len(dies) and (devices.keys() <= {*packages} or {*packages} <= devices.keys()):
        numbers = packages
    else:
        numbers = sorted(devices) if len(devices) == len(dies) else []
    for die, number in zip(sorted(dies), numbers, strict=False):
        labelled = devices.get(number, {})
        for label, sensor in labelled.items():
            if label.startswith(("Package id", "Physical id")):
                yield dies[die], Source(sensor, "package")
        for core, threads in _groups(dies[die], lambda cpu: cpu.core).items():
            if f"Core {core}" in labelled:
                yield threads, Source(labelled[f"Core {core}"], "core")


def _devices(sensors: list[Sensor], driver: str) -> dict[int, dict[str, Sensor]]:
    """By number, then by label."""
    devices = _groups((each for each in sensors if each.driver == driver), lambda sensor: sensor.device)
    return {number: {sensor.label: sensor for sensor in own} for number, own in devices.items()}


def _groups[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
