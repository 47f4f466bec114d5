"""The ranges of the settings that schedulers have in common."""

from typing import Annotated, Literal

from annotated_types import Interval

Fraction = Annotated[float, Interval(ge=0, le=1)]
Discount = Annotated[float, Interval(ge=0, lt=1)]
Kelvins = Annotated[float, Interval(ge=0.01, le=200)]
Celsius = Annotated[float, Interval(ge=20, le=150)]
Seconds = Annotated[float, Interval(ge=0.001, le=1000)]
Count = Annotated[int, Interval(ge=1, le=10**9)]
Units = Annotated[int, Interval(ge=1, le=1024)]
Among = Literal["least-loaded", "all"]
