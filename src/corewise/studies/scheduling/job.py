"""One run of a scheduler."""

from dataclasses import dataclass

from corewise.studies.policies.schedulers import BASELINE, SchedulerChoice
from corewise.studies.policies.user_files import blamed_on
from corewise.studies.running.job import versions
from corewise.studies.running.progress import Progress
from corewise.thermal.metrics import Result
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.simulation import topology_of


@dataclass(frozen=True)
class ThermalRun:
    """It carries its chip and its tasks, and `contents` is their digest."""

    title: str
    experiment: Experiment
    contents: str
    choice: SchedulerChoice
    seed: int
    files = ()

    @property
    def facts(self) -> object:
        return self.contents, self.seed

    @property
    def policies(self) -> list[SchedulerChoice]:
        return [self.choice]

    def run(self, progress: Progress) -> Result:
        def stop_if_cancelled() -> None:
            if progress.cancelled.is_set():
                raise KeyboardInterrupt

        experiment, choice, chip = self.experiment, self.choice, self.experiment.chip
        with blamed_on(choice.name):
            scheduler = choice.build(topology_of(chip, experiment.scenario), self.seed)
            # The baseline's training gives the others' learning curves their zero.
            result = experiment.measure(
                scheduler, self.seed, stop_if_cancelled, trains=choice.name == BASELINE
            )
        choice.verify(scheduler)
        progress.on_advance(1)
        cores = [chip.floorplan.blocks[index] for index in chip.core_blocks]
        floorplan = [[core.name, core.width_m, core.height_m, core.left_m, core.bottom_m] for core in cores]
        return result | {"floorplan": floorplan, "versions": versions()}
