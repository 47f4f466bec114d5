from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.schedulers.parts.loads import any_candidate, balance
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import View


@component
class Linux(Scheduler):
    """A stand-in for Linux: any least-loaded CPU, and balancing. It never looks at a temperature."""

    random: Random

    def __init__(self, seed: int = 0) -> None:
        self.random = Random(seed)

    def place(self, view: View, task: int) -> int:
        return any_candidate(view, True, self.random)

    def adjust(self, view: View) -> None:
        balance(view, self.random)
