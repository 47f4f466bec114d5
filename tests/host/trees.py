"""Trees like /sys, composed after the layouts of real machines."""

from pathlib import Path


class Tree:
    def __init__(self, root: Path):
        self.root, self.monitors, self.zones = root, 0, 0

    def write(self, path, value):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{value}\n")

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def cpu(self, number, package=0, core=0, threads=None, **files):
        """In the names of `files`, __ stands for /."""
        mask = sum(1 << cpu for cpu in threads or [number])
        files |= {"topology__physical_package_id": package, "topology__core_id": core}
        for name, value in (files | {"topology__thread_siblings": f"{mask:08x}"}).items():
            self.write(f"sys/devices/system/cpu/cpu{number}/{name.replace('__', '/')}", value)

    def monitor(self, driver, device, celsius, old=False):
        """`celsius` is by label. Old kernels keep the files with the device. Gives the readings' files."""
        device = f"sys/devices/{device}"
        folder = f"{device}/hwmon/hwmon{self.monitors}"
        self.link(f"{folder}/device", device)
        self.link(f"sys/class/hwmon/hwmon{self.monitors}", folder)
        self.monitors += 1
        folder, files = device if old else folder, {}
        self.write(f"{folder}/name", driver)
        for number, (label, value) in enumerate(celsius.items(), 1):
            self.write(f"{folder}/temp{number}_label", label)
            self.write(f"{folder}/temp{number}_input", round(value * 1000))
            files[label] = self.root / f"{folder}/temp{number}_input"
        return files

    def coretemp(self, number, celsius, old=False):
        return self.monitor("coretemp", f"platform/coretemp.{number}", celsius, old)

    def k10temp(self, node, celsius):
        return self.monitor("k10temp", f"pci0000:00/0000:00:{0x18 + node:x}.3", celsius)

    def zone(self, kind, celsius, cools=None):
        folder = f"sys/class/thermal/thermal_zone{self.zones}"
        self.zones += 1
        self.write(f"{folder}/type", kind)
        self.write(f"{folder}/temp", round(celsius * 1000))
        if cools is not None:
            self.write(f"{folder}/cdev0/type", f"cpufreq-cpu{cools}")
