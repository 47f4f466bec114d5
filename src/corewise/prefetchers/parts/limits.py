"""The ranges of the settings that prefetchers have in common."""

from typing import Annotated

from annotated_types import Interval

Entries = Annotated[int, Interval(ge=1, le=1 << 22)]
Degree = Annotated[int, Interval(ge=1, le=64)]
Distance = Annotated[int, Interval(ge=0, le=250)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
Reward = Annotated[float, Interval(ge=-1, le=1)]
Discount = Annotated[float, Interval(ge=0, lt=1)]
LinksPerEntry = Annotated[int, Interval(ge=1, le=16)]
DeltaBits = Annotated[int, Interval(ge=2, le=40)]
Levels = Annotated[int, Interval(ge=1, le=8)]
BranchBits = Annotated[int, Interval(ge=0, le=32)]
RegionBits = Annotated[int, Interval(ge=1, le=6)]
Size = Annotated[int, Interval(ge=0, le=1 << 16)]
Price = Annotated[float, Interval(ge=0, le=100)]
