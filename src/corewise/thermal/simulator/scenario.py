"""The settings of a simulation. docs/thermal-scheduling.md explains each."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from corewise.settings import MOST_SEED, Settings

MOST_STEPS = 10**7
# A task waits half a step to start, and warms its core for half a step after it ends: 2.5% each at this many.
FEWEST_STEPS_A_TASK = 20
Seconds = Annotated[float, Field(ge=0, le=10**6)]
Watts = Annotated[float, Field(ge=0, le=100)]
Celsius = Annotated[float, Field(ge=-50, le=150)]


class Scenario(Settings):
    chip: str = "4x2"
    ambient_c: Celsius = 35.0
    convection_k_per_w: float | None = Field(None, gt=0, le=10)
    variation: float = Field(1.0, ge=0, le=4)
    specimen: int | None = Field(None, ge=0, le=MOST_SEED)

    arrivals: Literal["poisson", "serial"] = "poisson"
    load: float = Field(0.6, ge=0.001, le=2)
    work_s: float = Field(1.0, ge=0.001, le=10**4)
    hot_share: float = Field(0.5, ge=0, le=1)
    hot_watts: Watts = 12.0
    cool_watts: Watts = 5.0
    migration_s: float = Field(0.001, ge=0, le=1)

    sensor_error: float = Field(1.0, ge=0, le=4)
    sensor_period_s: Seconds = 0.0
    cores_per_sensor: int = Field(1, ge=1, le=256)

    governor: Literal["performance", "ondemand"] = "performance"
    governor_period_s: Seconds = 0.02
    frequency_control: bool = True
    lowest_frequency: float = Field(0.6, ge=0.1, le=1)
    frequency_steps: int = Field(0, ge=0, le=1000)
    throttle_c: Celsius = 100.0

    step_s: float = Field(0.02, ge=1e-6, le=1)
    training_tasks: int = Field(2000, ge=0, le=10**6)
    warmup_s: Seconds = 20.0
    measured_s: Seconds = 120.0

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.measured_s < self.step_s:
            raise ValueError("measured_s is less than one step")
        if (self.warmup_s + self.measured_s) / self.step_s > MOST_STEPS:
            raise ValueError(f"warmup_s and measured_s are past the limit of {MOST_STEPS:,} steps")
        if self.frequency_steps == 1:
            raise ValueError("frequency_steps is at least 2, or 0 for any frequency")
        return self

    def stepped_for(self, mean_work_s: float) -> Self:
        """Unless it was chosen, the step is halved until it is short beside the tasks."""
        step_s = self.step_s
        while "step_s" not in self.model_fields_set and step_s * FEWEST_STEPS_A_TASK > mean_work_s:
            step_s /= 2
        return self.model_copy(update={"step_s": step_s})
