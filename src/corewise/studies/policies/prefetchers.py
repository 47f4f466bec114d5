"""A prefetcher as typed, such as `sms@l2:region_bits=4` or `mine.py:Mine`, turned into one that can run."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_type_hints

from corewise.errors import InputError
from corewise.machine.config import LEVELS, LevelName
from corewise.machine.loading import LoadedMachine
from corewise.machine.machine import Installed
from corewise.machine.prefetcher import HOOKS, Placement, Prefetcher
from corewise.prefetchers import CATALOGUE
from corewise.settings import unknown
from corewise.studies.policies.finding import checked_class, policy_class
from corewise.studies.policies.learners import Start, own_settings
from corewise.studies.policies.settings import built, complete_settings, key_values, with_files_from
from corewise.studies.policies.user_files import blamed_on
from corewise.traces.trace import COLUMNS

NO_PREFETCHER = "none"
_PLACEMENT_KEYS = [field.name for field in dataclasses.fields(Placement)]
_CHOICE = re.compile(
    r"(?P<name>.+?\.py:\w+|[^:@]*)(?:@(?P<level>[^:]*))?(?::(?P<settings>.*?))?(?:@(?P<last>[\w\s]*))?",
    re.DOTALL,
)
# A plus sign joins if a name or a Python file follows, so not in 1e+3, c++/mine.py or load=a+b/it.state.
JOIN = re.compile(r"(?<![+=])\+(?![\d+])(?=[^./:@+]*(?:[:@+]|$)|(?:[^:+]|\+\+)*\.py\b)")


@dataclasses.dataclass(frozen=True)
class Choice:
    """`settings` is complete: it has every parameter and the placement, defaults included."""

    name: str
    kind: type[Prefetcher]
    settings: dict[str, Any]
    start: Start = dataclasses.field(default_factory=Start)
    has_chosen_addresses: bool = False

    @property
    def placement(self) -> Placement:
        return Placement(**{key: self.settings[key] for key in _PLACEMENT_KEYS})

    def on(self, machine: LoadedMachine) -> Choice:
        """With virtual addresses where a ChampSim configuration asks for them, unless the user chose."""
        if self.has_chosen_addresses or self.placement.level not in machine.virtual_levels:
            return self
        return dataclasses.replace(self, settings=self.settings | {"addresses": "virtual"})

    def install(self, seed: int) -> Installed:
        arguments = {
            key: value for key, value in own_settings(self.settings).items() if key not in _PLACEMENT_KEYS
        }
        prefetcher = built(self.name, self.kind, arguments, seed=seed)
        _check_declarations(self.name, prefetcher)
        self.start.apply(self.name, prefetcher)
        return Installed(self.name, prefetcher, self.placement)

    def verify(self, prefetcher: Prefetcher) -> None:
        self.start.verify(self.name, prefetcher)


@contextmanager
def installing(choices: Sequence[Choice], seed: int) -> Iterator[Callable[[], list[Installed]]]:
    """For one run: gives what makes a core's prefetchers, answers for their errors, and verifies them."""

    def install() -> list[Installed]:
        cores.append([choice.install(seed) for choice in choices])
        return cores[-1]

    cores: list[list[Installed]] = []
    with blamed_on(*(choice.name for choice in choices)):
        yield install
    for installed in cores:
        for choice, each in zip(choices, installed, strict=True):
            choice.verify(each.prefetcher)


def _check_declarations(name: str, prefetcher: Prefetcher) -> None:
    """Each of these mistakes would give a result, for a prefetcher other than the one that was meant."""
    if "placement" in vars(prefetcher):
        raise InputError(f"{name}: set placement in the class, not in __init__")
    for parts in prefetcher.needs, prefetcher.uses:
        if not isinstance(parts, Set):
            raise InputError(f'{name}: needs and uses are sets, such as frozenset({{"values"}})')
        if strange := parts - COLUMNS.keys():
            raise InputError(f"{name}: {unknown('part of a trace', min(map(str, strange)), COLUMNS)}")
    kind = type(prefetcher)
    # An instance may give up what its class uses, as in an ablation.
    if "values" not in {*prefetcher.needs, *prefetcher.uses, *kind.uses}:
        for hook in "on_value", "on_commit":
            if getattr(kind, hook) is not getattr(Prefetcher, hook):
                raise InputError(
                    f'{name}: {hook} is called only with needs = frozenset({{"values"}}), or uses'
                )


def parse_choices(typed: str, level: LevelName | None = None, folder: Path = Path()) -> list[Choice]:
    """`level` is where the prefetchers must go, if that is already said. Files are found from `folder`."""
    if typed.strip() in (NO_PREFETCHER, "no"):
        return []
    return [_choice(part.strip(), level, folder) for part in JOIN.split(typed)]


def own_choices(machine: LoadedMachine, level: LevelName) -> list[Choice]:
    """What a ChampSim configuration names at that level."""
    try:
        return parse_choices(machine.prefetchers.get(level, NO_PREFETCHER), level)
    except InputError as error:
        raise InputError(f"{machine.name}: {level}: {error}") from None


def parse_choice(
    typed: str | type, level: LevelName | None = None, more: Mapping[str, Any] | None = None
) -> Choice:
    """Exactly one prefetcher, as typed or as a class. `more` has settings besides those that are typed."""
    if not isinstance(typed, str):
        kind = checked_class(typed, Prefetcher, HOOKS)
        return _settled(kind.__name__, kind, dict(more or {}), [level], kind.__name__, Path())
    if typed.strip() == NO_PREFETCHER or JOIN.search(typed):
        raise InputError(f"{typed}: name one prefetcher here")
    return _choice(typed.strip(), level, Path(), more)


def _choice(
    typed: str, level: LevelName | None, folder: Path, more: Mapping[str, Any] | None = None
) -> Choice:
    found = _CHOICE.fullmatch(typed)
    if not found:
        raise InputError(f"{typed!r}: expected NAME, NAME:KEY=VALUE,KEY=VALUE or FILE.py:CLASS")
    name, given = found["name"].strip(), key_values(found["settings"] or "", typed)
    name = str(folder / os.path.expanduser(name)) if ".py:" in name else name
    kind = policy_class(name, Prefetcher, CATALOGUE, HOOKS)
    return _settled(
        name, kind, given | dict(more or {}), [found["level"], found["last"], level], typed, folder
    )


def _settled(
    name: str,
    kind: type[Prefetcher],
    given: dict[str, Any],
    places: list[str | None],
    typed: str,
    folder: Path,
) -> Choice:
    levels = {str(each).strip().lower() for each in (*places, given.get("level")) if each}
    if len(levels) > 1:
        raise InputError(f"{typed}: placed at both {' and '.join(sorted(levels))}")
    if levels:
        given["level"] = levels.pop()
        if given["level"] not in LEVELS:
            raise InputError(f"{typed}: {unknown('level', given['level'], LEVELS)}")
    if (preset := given.pop("preset", None)) is not None:
        if preset not in kind.presets:
            raise InputError(
                f"{typed}: {unknown('preset', preset, kind.presets) if kind.presets else 'has no presets'}"
            )
        given = kind.presets[preset] | given
    given = with_files_from(folder, given)
    start = Start.taken_from(given, kind, typed, folder)
    types = get_type_hints(Placement)
    if not isinstance(kind.placement, Placement):
        raise InputError(f'{name}: placement is a Placement, such as Placement(level="l2")')
    # Given and not merely defaults, so that a user's are checked too.
    placed, placement = dataclasses.asdict(kind.placement) | given, {key: (types[key], ...) for key in types}
    settings = start.added_to(complete_settings(kind, placed, typed, placement))
    return Choice(name, kind, settings, start, has_chosen_addresses="addresses" in given)
