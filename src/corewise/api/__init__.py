"""The commands as Python functions. The top of the package exports them."""

from corewise.api.policies import check, grid, policy
from corewise.api.prefetching import compare, explain, run, train
from corewise.api.results import Results
from corewise.api.scheduling import compare_schedulers, train_scheduler
from corewise.api.studies import study
from corewise.api.traces import batches, demo_traces, info
from corewise.errors import InputError
from corewise.learning.state import State, load_state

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
