"""How far a mean over seeds can be trusted."""

from statistics import stdev

lazy from scipy.special import stdtrit


def margin_of(values: list[float]) -> float:
    """Half of Student's 95% interval, or 0 for one value."""
    if len(values) < 2:
        return 0.0
    return float(stdtrit(len(values) - 1, 0.975) * stdev(values) / len(values) ** 0.5)
