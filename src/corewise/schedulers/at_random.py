from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.schedulers.parts.loads import any_candidate
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import View


@component
class AtRandom(Scheduler):
    """Pin each task to any CPU, busy or not."""

    random: Random

    def __init__(self, seed: int = 0) -> None:
        self.random = Random(seed)

    def place(self, view: View, task: int) -> int:
        return any_candidate(view, False, self.random)
