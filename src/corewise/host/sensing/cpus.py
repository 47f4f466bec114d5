"""The online CPUs, and what each shares with others."""

import re
from dataclasses import dataclass
from pathlib import Path

from corewise.errors import InputError
from corewise.host.kernel_files import cpu_list, integer_in, numbered, text_of

# A CPU with less than this share of the best one's capacity is a slow one.
FAST_SHARE = 0.8


@dataclass(frozen=True)
class Cpu:
    """The numbers are the kernel's. They have gaps, and `core` may repeat even within a package."""

    number: int
    folder: Path
    package: int
    die: int
    core: int
    threads: str
    """The same for SMT siblings, and for them alone."""
    allowed: bool
    """It is in this process's affinity, and so in its cpuset."""
    slow: bool
    """An efficiency core, or a little one."""


def online_cpus(root: Path) -> list[Cpu]:
    system = root / "sys/devices/system/cpu"
    present = numbered(system, "cpu")
    listed = cpu_list(text_of(system / "online")) if present else None
    folders = {
        number: folder
        for number, folder in present.items()
        if (number in listed if listed else text_of(folder / "online") != "0")
    }
    if not folders:
        raise InputError(f"{system}: lists no CPUs; live mode needs Linux")
    affinity = re.search(r"Cpus_allowed_list:(.*)", text_of(root / "proc/self/status"))
    allowed = cpu_list(affinity[1]) if affinity else folders.keys()
    capacities = {number: integer_in(folder / "cpu_capacity") or 0 for number, folder in folders.items()}
    atoms, fast = cpu_list(text_of(root / "sys/devices/cpu_atom/cpus")), FAST_SHARE * max(capacities.values())

    def described(number: int, folder: Path) -> Cpu:
        package, die, core = (
            max(integer_in(folder / "topology" / name) or 0, 0)
            for name in ("physical_package_id", "die_id", "core_id")
        )
        threads = text_of(folder / "topology/thread_siblings") or text_of(
            folder / "topology/thread_siblings_list"
        )
        slow = number in atoms or capacities[number] < fast
        return Cpu(number, folder, package, die, core, threads or f"cpu{number}", number in allowed, slow)

    return [described(number, folder) for number, folder in folders.items()]
