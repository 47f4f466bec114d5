"""Which live rounds are compared with which."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from corewise.thermal.metrics import Result

Trial = list[Result]
"""The two rounds of a pair, or the one of a plain run."""


def matched(trials: list[Trial]) -> list[Result]:
    """The rounds, with a `scenario` for each table and a `seed` for each comparison in it.

    A table has one set of jobs, and every scheduler in it has every seed, so that its means and its
    changes come from the same rounds.
    """
    tables = defaultdict(list)
    for rounds in _comparisons(trials):
        tables[_work(rounds[0]), frozenset(each["scheduler"] for each in rounds)].append(rounds)
    results = []
    for number, ((work, _), comparisons) in enumerate(tables.items(), 1):
        title = f"{number}. {work}" if len(tables) > 1 else comparisons[0][0]["scenario"]
        for seed, rounds in enumerate(comparisons):
            results += [each | {"scenario": title, "seed": seed} for each in rounds]
    return results


def _comparisons(trials: list[Trial]) -> list[list[Result]]:
    """A pair stands alone. Plain runs of the same jobs go together: each scheduler's first, and so on."""
    comparisons: dict[Hashable, list[Result]] = defaultdict(list)
    repeats: Counter[tuple[str, str]] = Counter()
    for number, trial in enumerate(trials):
        work, scheduler = _work(trial[0]), trial[0]["scheduler"]
        if len(trial) > 1:
            comparisons[number] = trial
        else:
            repeats[work, scheduler] += 1
            comparisons[work, repeats[work, scheduler]] += trial
    return list(comparisons.values())


def _work(result: Result) -> str:
    return f"{result['scenario']}, jobs {result['jobs']}"
