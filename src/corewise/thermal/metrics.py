"""The figures that a simulated run and a live one have in common. docs/thermal-scheduling.md defines them."""

from typing import Any

import numpy as np

from corewise.thermal.floorplan import Values

Result = dict[str, Any]

TIMELINE_POINTS = 240


def temperature_metrics(intervals_s: Values, peaks_c: Values, cores_c: Values) -> Result:
    """From the hottest core at the end of each interval, and each core's mean over them all."""
    starts = np.unique(np.linspace(0, len(peaks_c), TIMELINE_POINTS, endpoint=False, dtype=int))
    return {
        "mean_peak_c": float(np.average(peaks_c, weights=intervals_s)),
        "max_peak_c": float(peaks_c.max()),
        "mean_c": float(cores_c.mean()),
        "cores_c": cores_c.round(2).tolist(),
        "timeline": {
            "seconds": np.add.reduceat(intervals_s, starts).cumsum().round(3).tolist(),
            "peak_c": np.maximum.reduceat(peaks_c, starts).round(2).tolist(),
        },
    }


def response_metrics(responses_s: Values) -> Result:
    return {
        "responses": len(responses_s),
        "mean_response_s": float(responses_s.mean()),
        "p99_response_s": float(np.quantile(responses_s, 0.99)),
    }
