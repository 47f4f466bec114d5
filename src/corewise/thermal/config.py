"""HotSpot's options, and its .config and materials files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from corewise.errors import InputError
from corewise.settings import unknown, validated
from corewise.thermal.package import Kelvin, Package
from corewise.thermal.text import fields, number, records

MOST_CELLS_A_SIDE, MOST_MATERIALS = 1024, 10_000
# Conductivity and heat capacity, as in HotSpot's examples.
MATERIALS = {"silicon": (130.0, 1.6303e6), "copper": (400.0, 3.55e6), "aluminum": (237.0, 2.422e6)}
MATERIAL_KEYS = [f"material_{layer}" for layer in ("chip", "interface", "spreader", "sink")]
NO_FILE = "(null)"
NOT_MODELLED = {
    "model_secondary": "the heat path through the board",
    "package_model_used": "the fan and fin model",
    "use_microfluidic_cooling": "microchannel cooling",
    "use_microchannels": "microchannel cooling",
    "grid_layer_file": "a 3-D stack",
    "detailed_3d": "a 3-D stack",
    "leakage_mode": "HotLeakage",
}
# These act only under a switch above, or in HotFloorplan.
WITHOUT_EFFECT = """
    r_convec_sec c_convec_sec n_metal t_metal t_c4 s_c4 n_c4 s_sub t_sub s_solder t_solder s_pcb t_pcb
    package_config_file natural_convec flow_type sink_type fin_height fin_width channel_width pin_height
    pin_diam pin_dist fan_radius motor_radius rpm pumping_pressure pump_internal_res inlet_temperature
    coolant_material coolant_capac coolant_res coolant_visc wall_material wall_capac wall_res htc network_file
    wrap_l2 l2_label model_rim rim_thickness compact_ratio n_orients p0 davg kmoves rcool rreject nmax
    lambdaa lambdat lambdaw base_proc_freq
"""
# HotSpot lists these in the configurations that it dumps, but heeds them only on its command line.
FLAGS = {"f": "use -f", "p": "use -p", "o": "use -o", "c": "use -c", "d": "configurations are not dumped"}

# For each key, where it was written and its value.
Entries = dict[str, tuple[str, Any]]
AnyCase = BeforeValidator(lambda value: str(value).lower())
File = Annotated[Path | None, BeforeValidator(lambda value: None if value == NO_FILE else value)]


class Config(Package):
    """A package and how to solve it, with HotSpot's keys and built-in defaults."""

    model_type: Annotated[Literal["block", "grid"], AnyCase] = "block"
    grid_rows: int = Field(default=64, ge=1, le=MOST_CELLS_A_SIDE)
    grid_cols: int = Field(default=64, ge=1, le=MOST_CELLS_A_SIDE)
    grid_map_mode: Annotated[Literal["avg", "min", "max", "center"], AnyCase] = "center"
    sampling_intvl: float = Field(default=3.333e-6, ge=1e-12, le=1e6)
    init_temp: Kelvin = 333.15
    leakage_used: bool = False
    dtm_used: bool = False
    thermal_threshold: Kelvin = 354.95
    init_file: File = None
    steady_file: File = None
    grid_steady_file: File = None
    grid_transient_file: File = None
    materials_file: File = None

    @property
    def outputs(self) -> list[Path | None]:
        return [self.grid_transient_file, self.steady_file, self.grid_steady_file]


KEYS = [*Config.model_fields, *MATERIAL_KEYS, *NOT_MODELLED, *WITHOUT_EFFECT.split(), *FLAGS]


def read_config(path: str | Path | None = None, /, **overrides: Any) -> Config:
    """The options in a file, if there is one. `overrides` beat it, as HotSpot's command line does."""
    written = _entries(records(path)) if path else {}
    if path and not written:
        raise InputError(f"{path}: holds no options")
    given = {key.lower(): ("option", value) for key, value in overrides.items()}
    for key, (place, _) in given.items():
        _check_known(key, place)
        if key in FLAGS:
            raise InputError(f"{place}: {key} would have no effect; {FLAGS[key]}")
    entries = written | given
    for key, (place, value) in entries.items():
        if key in NOT_MODELLED and str(value).lower() not in ("0", "off", "false", NO_FILE):
            raise InputError(f"{place}: {key} asks for {NOT_MODELLED[key]}, which is not modelled")
    file = _validated(entries).materials_file
    materials = MATERIALS | (_read_materials(file) if file else {})
    for key in filter(entries.__contains__, MATERIAL_KEYS):
        place, name = entries[key]
        if name.lower() not in materials:
            raise InputError(
                f"{place}: {unknown('material', name, materials)[:300]} (materials_file adds more)"
            )
        for prefix, value in zip("kp", materials[name.lower()], strict=True):
            # A material beats its layer's numbers, as in HotSpot, but the file never beats an override.
            layer_key = key.replace("material", prefix)
            if key in given or layer_key not in given:
                entries[layer_key] = place, value
    return _validated(entries)


def _check_known(key: str, place: str) -> None:
    if key not in KEYS:
        raise InputError(f"{place}: {unknown('key', key[:40], KEYS)[:300]}")


def _validated(entries: Entries) -> Config:
    values = {key: value for key, (_, value) in entries.items() if key in Config.model_fields}
    try:
        return validated(Config, values, source="")
    except InputError as error:
        # The message names the keys at fault.
        key = next(word for word in re.findall(r"\w+", str(error)) if word in entries)
        raise InputError(f"{entries[key][0]}: {error}") from None


def _entries(lines: Iterable[tuple[str, list[str]]]) -> Entries:
    entries: Entries = {}
    for place, words in lines:
        key, *values = fields(" ".join(words).replace("=", " ", 1), place) or [""]
        key = key.lstrip("-").lower()
        if len(values) != 1:
            raise InputError(f"{place}: expected -key value, and found {' '.join(words)[:80]!r}")
        _check_known(key, place)
        if "\0" in values[0]:
            raise InputError(f"{place}: holds a NUL character")
        earlier_place, earlier = entries.setdefault(key, (place, values[0]))
        if earlier != values[0]:
            raise InputError(f"{place}: {key} is {values[0]} here, and {earlier} at {earlier_place}")
    return entries


def _read_materials(path: Path) -> dict[str, tuple[float, float]]:
    """Each is a name, solid or fluid, a conductivity, a heat capacity and, for a fluid, a viscosity."""
    words = ((place, word) for place, line in records(path) for word in line)
    materials = {}
    for count, (start, name) in enumerate(words):
        if count == MOST_MATERIALS:
            raise InputError(f"{start}: a file has at most {MOST_MATERIALS:,} materials")
        place, kind = next(words, (start, ""))
        if kind.lower() not in ("solid", "fluid"):
            raise InputError(f"{place}: {name} must be followed by solid or fluid")
        numbers = []
        for what in ["conductivity", "heat capacity", *["viscosity"] * (kind.lower() == "fluid")]:
            place, word = next(words, (place, ""))
            numbers.append(number(word, f"the {what} of {name}", place))
        materials[name.lower()] = numbers[0], numbers[1]
    return materials
