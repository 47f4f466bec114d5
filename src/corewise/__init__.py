"""A processor that learns what to prefetch and where to run tasks, with simulators to measure it.

docs/python-api.md is the manual of what is exported here. It is imported on first use, so that
the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0.dev0"
__all__ = [
    "InputError",
    "Results",
    "State",
    "batches",
    "check",
    "compare",
    "compare_schedulers",
    "demo_traces",
    "explain",
    "grid",
    "info",
    "load_state",
    "policy",
    "run",
    "study",
    "train",
    "train_scheduler",
]

if TYPE_CHECKING:
    from corewise.api import (
        InputError,
        Results,
        State,
        batches,
        check,
        compare,
        compare_schedulers,
        demo_traces,
        explain,
        grid,
        info,
        load_state,
        policy,
        run,
        study,
        train,
        train_scheduler,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'corewise' has no attribute {name!r}")
        return getattr(import_module("corewise.api"), name)

    def __dir__():
        return [*__all__, "__version__"]
