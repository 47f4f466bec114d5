"""Peled's bell: the reward for a prediction, by how far ahead of its use it was made."""

from corewise.jit import Floats, component


@component
class Bell:
    """The papers draw it without a formula. Here it is two parabolas, from `floor` up to 1 at `peak`.

    A use sooner than `nearest` earns `early`, and one after `farthest` is not seen.
    """

    nearest: int
    farthest: int
    rewards: Floats

    def __init__(self, nearest: int, peak: int, farthest: int, floor: float, early: float) -> None:
        if not nearest < peak < farthest:
            raise ValueError(f"the bell needs nearest < peak < farthest, not {nearest}, {peak}, {farthest}")
        self.nearest, self.farthest = nearest, farthest
        self.rewards = Floats(farthest + 1, fill=early)
        for distance in range(nearest, farthest + 1):
            offset = (distance - peak) / (peak - nearest if distance < peak else farthest - peak)
            self.rewards[distance] = floor + (1 - floor) * (1 - offset * offset)
