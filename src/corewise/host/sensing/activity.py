"""How busy and how fast each CPU is."""

from corewise.host.kernel_files import integer_in, text_of
from corewise.host.sensing.cpus import Cpu


class Activity:
    """Lists follow the order of `cpus`."""

    def __init__(self, cpus: list[Cpu]) -> None:
        self.utilisation, self.frequency = [0.0] * len(cpus), [1.0] * len(cpus)
        self._indices = {f"cpu{cpu.number}": index for index, cpu in enumerate(cpus)}
        self._ticks = [(0, 0)] * len(cpus)
        self._clocks = {
            index: (str(cpu.folder / "cpufreq/scaling_cur_freq"), highest_khz)
            for index, cpu in enumerate(cpus)
            if (highest_khz := integer_in(cpu.folder / "cpufreq/cpuinfo_max_freq"))
        }
        self.sample()

    def sample(self) -> None:
        """Over the time since the last sample."""
        for line in text_of("/proc/stat").partition("\nintr")[0].splitlines():
            name, *counts = line.split()
            if (index := self._indices.get(name)) is not None:
                user, nice, system, idle, io_wait, interrupts, soft_interrupts = map(int, counts[:7])
                ticks = user + nice + system + interrupts + soft_interrupts, idle + io_wait
                busy, rest = ticks[0] - self._ticks[index][0], max(ticks[1] - self._ticks[index][1], 0)
                if busy + rest > 0:
                    self.utilisation[index], self._ticks[index] = busy / (busy + rest), ticks
        for index, (path, highest_khz) in self._clocks.items():
            if self.utilisation[index]:
                self.frequency[index] = min((integer_in(path) or highest_khz) / highest_khz, 1)
