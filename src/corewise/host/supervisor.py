"""The process that reads the sensors, asks the scheduler and sets affinities. No job depends on it."""

import secrets
import signal
import time
from contextlib import suppress

from corewise import __version__
from corewise.errors import InputError
from corewise.host import log as logs
from corewise.host.brood import Brood
from corewise.host.channel import Channel
from corewise.host.placing.claims import Claims, machine_folder
from corewise.host.placing.memory import Memory
from corewise.host.placing.narrowing import Narrowing
from corewise.host.placing.pinning import Pinning
from corewise.host.placing.placer import Placer
from corewise.host.plan import Plan
from corewise.host.processes import Mask
from corewise.host.sensing.activity import Activity
from corewise.host.sensing.hardware import Hardware
from corewise.host.sensing.thermometers import Measured, Simulated

# Intervals stretch on a large machine, so that supervising takes no more than this share of a core.
INTERVAL_S, MOST_SHARE = 0.1, 0.007
LONGEST_INTERVAL_S = 2.0
SAVE_EVERY_S = 60.0
# With no reading for this long there is nothing to steer by.
BLIND_S = 3.0
# An alarm ends this process if the scheduler hangs, and the launcher then unpins the jobs.
HUNG_S = 10


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        hardware: Hardware,
        log: logs.Log,
        channel: Channel,
        activity: Activity,
        brood: Brood,
    ) -> None:
        self._plan, self._log, self._channel, self._activity = plan, log, channel, activity
        self._thermometers = (Simulated if plan.simulate else Measured)(hardware)
        topology, names, choice = self._thermometers.topology, self._thermometers.names, plan.load_scheduler()
        scheduler, folder = choice.build(topology, secrets.randbits(32)), machine_folder()
        self._claims = Claims(folder)
        self._memory = Memory(folder, scheduler, choice, topology, names)
        if not self._memory.recall():
            plan.note(f"corewise: {self._memory.path} is damaged, so {plan.scheduler} starts afresh")
        usable = _usable(hardware, brood.wide, plan)
        self._placer = Placer(scheduler, topology, hardware.cpus, usable, self._claims)
        self._way = (
            Pinning(self._placer, log, brood, plan.cpus_per_job)
            if plan.cpus_per_job
            else Narrowing(self._placer, log, brood)
        )
        self._scheduled, self._blind = False, False
        self._celsius: list[float | None] = [None] * len(names)
        self._ticked_s = self._saved_s = self._read_s = time.monotonic()
        log.write(
            "begin",
            version=logs.VERSION,
            corewise=__version__,
            scheduler=plan.scheduler,
            settings=choice.settings,
            jobs=plan.digest,
            simulated=plan.simulate,
            cpus=[cpu.number for cpu in hardware.cpus],
            sensor_of=topology.sensor_of,
            sensors=names,
        )

    def serve(self) -> None:
        """Until the launcher has gone."""
        try:
            self._measure(time.monotonic())
            self._channel.send("ready")
            loaded_cpu_s = time.process_time()
            with suppress(EOFError):
                self._loop()
            self._measure(time.monotonic())
            self._way.release_all("ended")
        finally:
            self._way.unpin_all()
        self._save()
        self._log.write("done", supervision_cpu_s=round(time.process_time() - loaded_cpu_s, 4))

    def _loop(self) -> None:
        interval_s, cpu_s = INTERVAL_S, time.process_time()
        while True:
            signal.alarm(HUNG_S)
            due_s = self._ticked_s + interval_s
            while message := self._channel.receive(due_s - time.monotonic()):
                signal.alarm(HUNG_S)
                getattr(self, f"_on_{message[0]}")(*message[1:])
                if time.monotonic() > due_s + interval_s:
                    break
            if time.monotonic() >= due_s:
                self._tick(time.monotonic())
                spent_s, cpu_s = time.process_time() - cpu_s, time.process_time()
                affordable_s = min(max(spent_s / MOST_SHARE, INTERVAL_S), LONGEST_INTERVAL_S)
                interval_s += (affordable_s - interval_s) / 2

    def _tick(self, now_s: float) -> None:
        elapsed_s, self._ticked_s = now_s - self._ticked_s, now_s
        self._measure(now_s)
        if self._blind != (now_s - self._read_s > BLIND_S):
            self._blind = not self._blind
            if self._blind:
                self._way.release_all("no readings")
                self._plan.note(
                    "corewise: the sensors have stopped answering; jobs run unpinned until they do"
                )
        if self._scheduled and not self._blind:
            self._placer.observe(now_s, self._activity)
            self._way.tick(now_s, elapsed_s)
        if now_s - self._saved_s > SAVE_EVERY_S:
            self._save()

    def _measure(self, now_s: float) -> None:
        self._activity.sample()
        readings = self._thermometers.read(now_s, self._activity.utilisation)
        self._placer.record(now_s, readings)
        for sensor, celsius in readings.items():
            self._celsius[sensor] = celsius
            if celsius is not None:
                self._read_s = now_s
        self._log.write("readings", now_s, celsius=self._celsius)

    def _save(self) -> None:
        self._saved_s = time.monotonic()
        try:
            with self._claims.turn():
                self._memory.save()
        except InputError as error:
            self._plan.note(f"corewise: what was learned could not be saved: {error}")

    def _on_round(self, at_s: float, pair: int | None, scheduled: bool) -> None:
        self._way.release_all("ended")
        self._log.write("round", at_s, pair=pair, scheduled=scheduled)
        self._scheduled = scheduled
        if scheduled:
            self._placer.start(time.monotonic())
            self._placer.observe(time.monotonic(), self._activity)

    def _on_finish(self, at_s: float, status: int, interrupted: bool) -> None:
        self._measure(time.monotonic())  # The next tick would fall in another round.
        self._log.write("finish", at_s, status=status, interrupted=interrupted)
        self._channel.send("finished")

    def _on_place(self, at_s: float, job: int) -> None:
        assert isinstance(self._way, Pinning)
        self._channel.send("placed", [] if self._blind else sorted(self._way.place(job, at_s)))

    def _on_start(self, at_s: float, job: int, pid: int) -> None:
        self._log.write("start", at_s, job=job, pid=pid)
        self._way.job_started(job, pid)

    def _on_unstarted(self, at_s: float, job: int) -> None:
        if isinstance(self._way, Pinning):
            self._way.release(job)

    def _on_end(self, at_s: float, job: int, pid: int, status: int) -> None:
        self._log.write("end", at_s, job=job, status=status)
        self._way.job_ended(job, pid)


def _usable(hardware: Hardware, wide: Mask, plan: Plan) -> Mask:
    """A job on a slow core would take longer, so those are used only if the fixed shares need them."""
    allowed = [cpu for cpu in hardware.cpus if cpu.allowed and cpu.number in wide]
    if not allowed:
        raise InputError("none of the CPUs with sensors is in this process's affinity")
    fast = [cpu for cpu in allowed if not cpu.slow]
    needed = (plan.cpus_per_job or 0) * min(plan.parallel, len(plan.jobs))
    return frozenset(cpu.number for cpu in (fast if len(fast) >= max(needed, 1) else allowed))
