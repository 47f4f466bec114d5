"""Where a live run's temperatures come from: the sensors, or the model under the measured load."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from corewise.host.sensing.hardware import Hardware
from corewise.jit import Doubles, compiled, component
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.heat import Heat
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.view import NONE, Topology

# A longer gap between readings is skipped.
LONGEST_GAP_S = 10.0


class Measured:
    def __init__(self, hardware: Hardware) -> None:
        sources = [hardware.sources.get(cpu.number) for cpu in hardware.cpus]
        sensors = [source.sensor if source else None for source in sources]
        self._sensors = [sensor for sensor in dict.fromkeys(sensors) if sensor]
        self._due_s = [-math.inf] * len(self._sensors)
        self.names = [sensor.name for sensor in self._sensors]
        self.topology = Topology(_dense(sensors), _dense([cpu.threads for cpu in hardware.cpus]))

    def read(self, now_s: float, utilisation: list[float]) -> dict[int, float | None]:
        """The sensors that have something new to say. One that has failed says None."""
        readings = {}
        for index, sensor in enumerate(self._sensors):
            if now_s >= self._due_s[index]:
                readings[index], self._due_s[index] = sensor.celsius(), now_s + sensor.period_s
        return readings


class Simulated:
    """The simulator's chip, with a core and an exact sensor for each real core. It starts idle."""

    def __init__(self, hardware: Hardware) -> None:
        core_of = _dense([cpu.threads for cpu in hardware.cpus])
        self.topology, self.names = Topology(core_of, core_of), [f"core{core}" for core in sorted({*core_of})]
        columns = math.ceil(math.sqrt(len(self.names)))
        self._scenario = Scenario.model_validate(
            {"chip": f"{columns}x{math.ceil(len(self.names) / columns)}"}
        )
        # One seed, so that it is the same chip every time and what is learned stays true.
        self._chip = _LoadedChip(Heat(Chip(self._scenario), self._scenario, 0, np.random.default_rng(0)))
        self._run, self._simulated_s = compiled(self._chip.run), -math.inf

    def read(self, now_s: float, utilisation: list[float]) -> dict[int, float | None]:
        watts, step_s = [0.0] * len(self._chip.watts), self._scenario.step_s
        for core, busy in zip(self.topology.core_of, utilisation, strict=True):
            watts[core] = max(watts[core], busy * self._scenario.hot_watts)
        self._chip.watts.values[:] = watts
        if now_s - self._simulated_s > LONGEST_GAP_S:
            self._simulated_s = now_s - step_s
        steps = round((now_s - self._simulated_s) / step_s)
        self._run(steps)
        self._simulated_s += steps * step_s
        return dict(enumerate(self._chip.heat.celsius.values[: len(self.names)].round(2).tolist()))


@component
class _LoadedChip:
    heat: Heat
    watts: Doubles

    def __init__(self, heat: Heat) -> None:
        self.heat, self.watts = heat, Doubles(len(heat.celsius))

    def run(self, steps: int) -> None:
        for _ in range(steps):
            for core in range(len(self.watts)):
                self.heat.draw(core, self.watts[core], 1.0)
            self.heat.step()


def _dense(keys: Sequence[Hashable]) -> tuple[int, ...]:
    """Equal keys get one number, counted from 0. None gets NONE."""
    numbers: dict[Hashable, int] = {}
    return tuple(NONE if key is None else numbers.setdefault(key, len(numbers)) for key in keys)
