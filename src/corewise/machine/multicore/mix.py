"""Runs a mix, and compares each core with its trace running alone. docs/mixes.md has the method."""

from collections.abc import Callable, Sequence
from statistics import harmonic_mean

from corewise.errors import InputError
from corewise.jit import compiled
from corewise.machine.bookings import NEVER
from corewise.machine.config import MOST_CORES, MachineConfig
from corewise.machine.machine import Installed, Machine
from corewise.machine.measurement import Result, end_warm_up, measure, result_since
from corewise.machine.multicore.turns import Rounds, Turn
from corewise.traces.trace import Trace

WARM_UP_STRETCH = 1 << 15


def check_cores(count: int) -> None:
    if count > MOST_CORES:
        raise InputError(f"a mix has at most {MOST_CORES} traces, not {count}")


class Mix:
    """`install` makes one core's prefetchers. Traces need not be of known length."""

    def __init__(
        self,
        config: MachineConfig,
        traces: Sequence[Trace],
        install: Callable[[], Sequence[Installed]],
        seed: int = 0,
    ) -> None:
        check_cores(len(traces))
        self.config, self.traces, self.seed = config.for_cores(len(traces)), traces, seed
        self.cores: list[Machine] = []
        for core, trace in enumerate(traces):
            self.cores.append(
                Machine(self.config, trace, install(), seed, core, self.cores[0] if core else None)
            )
        self._batches = [trace.batches() for trace in traces]
        self._turns = [Turn(core, machine) for core, machine in enumerate(self.cores)]
        self._rounds = Rounds(self._turns)

    def warm_up(self, instructions: Sequence[int]) -> None:
        """So many on each core. They wait for each other after each stretch, so windows open together."""
        stretches = -(-max(instructions) // WARM_UP_STRETCH)
        for stretch in range(1, stretches + 1):
            for turn, count in zip(self._turns, instructions, strict=True):
                turn.stop = count * stretch // stretches
            for _ in self.cores:
                core = self._run()
                if self.cores[core].instructions < self._turns[core].stop:
                    raise self.traces[core].too_short(self.cores[core].instructions, instructions[core] + 1)
                self._turns[core].is_waiting = True
            latest = self._rounds.until_tick = max(machine.pipeline.dispatch_tick for machine in self.cores)
            for turn in self._turns:
                turn.pipeline.idle_until(latest)
                turn.is_waiting = False

    def measure(self, instructions: int | None) -> list[Result]:
        """A core runs on after its window, as a load on the others. All stop as soon as any trace ends."""
        starts = [end_warm_up(machine) for machine in self.cores]
        for turn, machine in zip(self._turns, self.cores, strict=True):
            turn.stop = machine.instructions + instructions if instructions else NEVER
        results: dict[int, Result] = {}
        while len(results) < len(self.cores):
            core = self._run()
            machine, turn = self.cores[core], self._turns[core]
            if machine.instructions == turn.stop:
                results[core], turn.stop = result_since(machine, starts[core]), NEVER
            elif turn.stop == NEVER:
                break
            else:
                raise self.traces[core].too_short(machine.instructions, turn.stop)
        for machine, start in zip(self.cores, starts, strict=True):
            if machine.instructions == start["instructions"]:
                raise InputError(
                    f"{self.traces[core].name}: ends too soon after the warm-up to measure the mix"
                )
        return [results.get(n) or result_since(machine, starts[n]) for n, machine in enumerate(self.cores)]

    def _run(self) -> int:
        """Until a core is at its stop, or at the end of its trace."""
        while True:
            core = compiled(self._rounds.run)()
            machine = self.cores[core]
            if machine.pipeline.page_table.crowded:
                machine.pipeline.page_table.grow()
            elif machine.instructions < self._turns[core].stop and (batch := next(self._batches[core], None)):
                machine.start(batch)
            else:
                return core


def measure_mix(mix: Mix, warmup: int, instructions: int | None = None) -> Result:
    """Alone, a trace has the whole LLC and no prefetcher, and runs just what it ran in the mix."""
    mix.warm_up([warmup] * len(mix.cores))
    cores = []
    for core, (trace, result) in enumerate(zip(mix.traces, mix.measure(instructions), strict=True)):
        window = trace.head(warmup + result["instructions"])
        alone = measure(Machine(mix.config, window, seed=mix.seed, core=core), window, warmup)["ipc"]
        facts = {"alone_ipc": alone, "speedup_over_alone": result["ipc"] / alone}
        cores.append({"trace": trace.name, **facts, **result})
    speedups = [core["speedup_over_alone"] for core in cores]
    return {"weighted_speedup": sum(speedups), "harmonic_speedup": harmonic_mean(speedups), "cores": cores}
