"""Choosing CPUs by their load, and keeping the loads level."""

from corewise.learning.hashing import Random
from corewise.thermal.view import FORBIDDEN_LOAD, NONE, TASK_LOAD, View


def highest_load(view: View, least_loaded: bool) -> int:
    """A CPU is a candidate if its load is at most this."""
    return view.least_load() if least_loaded else FORBIDDEN_LOAD - 1


def any_candidate(view: View, least_loaded: bool, random: Random) -> int:
    highest, chosen, seen = highest_load(view, least_loaded), NONE, 0
    for cpu in range(view.cpus):
        if view.load(cpu) <= highest:
            seen += 1
            if random.below(seen) == 0:
                chosen = cpu
    return chosen


def overloaded(view: View) -> int:
    """The most loaded CPU, if one of its tasks would be better off on the least loaded, or else NONE."""
    busiest, most = NONE, view.least_load() + TASK_LOAD
    for cpu in range(view.cpus):
        if view.queued[cpu] and view.load(cpu) > most:
            busiest, most = cpu, view.load(cpu)
    return busiest


def balance(view: View, random: Random) -> None:
    for _ in range(view.tasks):
        busiest = overloaded(view)
        if busiest == NONE:
            return
        view.move(view.first[busiest], any_candidate(view, True, random))
