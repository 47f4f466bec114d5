"""What lies between the transistors and the air: die, interface, spreader and sink."""

from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from corewise.settings import Settings

ZERO_CELSIUS_KELVIN = 273.15
# Liquid nitrogen, at 77 K, is real, but far rarer than 77 degrees Celsius.
LOWEST_KELVIN, HIGHEST_KELVIN = 150.0, 2000.0
# HotSpot's one fitted constant, by which a lumped capacity stands for a distributed one.
LUMPING = 0.333


def plausible_kelvin(kelvin: float) -> float:
    if kelvin < LOWEST_KELVIN:
        raise ValueError(f"{kelvin:g} looks like Celsius; in Kelvin it is {kelvin + ZERO_CELSIUS_KELVIN:g}")
    if kelvin > HIGHEST_KELVIN:
        raise ValueError(f"{kelvin:g} K is past the limit of {HIGHEST_KELVIN:g} K")
    return kelvin


def _at_most_m(limit_m: float) -> AfterValidator:
    def check(metres: float) -> float:
        if metres > limit_m:
            raise ValueError(
                f"{metres:g} m is past the limit of {limit_m:g} m; write metres, not millimetres"
            )
        return metres

    return AfterValidator(check)


Kelvin = Annotated[float, AfterValidator(plausible_kelvin)]
Film = Annotated[float, Field(ge=1e-9), _at_most_m(0.005)]
Plate = Annotated[float, Field(ge=1e-9), _at_most_m(0.2)]
Side = Annotated[float, Field(gt=0), _at_most_m(2)]
Conductivity = Annotated[float, Field(ge=1e-6, le=1e6)]
HeatCapacity = Annotated[float, Field(ge=100, le=1e9)]


class Layer(NamedTuple):
    """A layer's properties, for each square metre of it."""

    sheet_watts_per_kelvin: float
    """Sideways through a square of any size."""
    down_watts_per_kelvin_m2: float
    """To the next layer or, from the sink, to the air."""
    joules_per_kelvin_m2: float


class Package(Settings):
    """HotSpot's keys and built-in defaults.

    `t` is a thickness and `s` the side of a square, in metres; `k` is a conductivity in W/(m K), and `p` a
    heat capacity in J/(m^3 K). Convection has a resistance in K/W and a capacity in J/K.
    """

    t_chip: Film = 150e-6
    k_chip: Conductivity = 100.0
    p_chip: HeatCapacity = 1.75e6
    t_interface: Film = 20e-6
    k_interface: Conductivity = 4.0
    p_interface: HeatCapacity = 4e6
    s_spreader: Side = 0.03
    t_spreader: Plate = 0.001
    k_spreader: Conductivity = 400.0
    p_spreader: HeatCapacity = 3.55e6
    s_sink: Side = 0.06
    t_sink: Plate = 0.0069
    k_sink: Conductivity = 400.0
    p_sink: HeatCapacity = 3.55e6
    r_convec: float = Field(default=0.1, ge=0, le=1e4)
    c_convec: float = Field(default=140.4, ge=0, le=1e6)
    ambient: Kelvin = 318.15
    block_omit_lateral: bool = False

    @model_validator(mode="after")
    def _sink_is_wider(self) -> Self:
        if self.s_sink <= self.s_spreader:
            raise ValueError(f"s_sink ({self.s_sink:g} m) must exceed s_spreader ({self.s_spreader:g} m)")
        return self

    @property
    def layers(self) -> tuple[Layer, Layer, Layer, Layer]:
        def layer(t: float, k: float, p: float, r_air: float = 0, c_air: float = 0) -> Layer:
            sink_m2 = self.s_sink**2
            return Layer(k * t, 1 / (t / k + r_air * sink_m2), LUMPING * (p * t + c_air / sink_m2))

        return (
            layer(self.t_chip, self.k_chip, self.p_chip),
            layer(self.t_interface, self.k_interface, self.p_interface),
            layer(self.t_spreader, self.k_spreader, self.p_spreader),
            layer(self.t_sink, self.k_sink, self.p_sink, self.r_convec, self.c_convec),
        )
