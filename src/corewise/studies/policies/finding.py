"""The class behind a name: in the catalogue, in an installed package or in a user's file."""

import inspect
import pkgutil
from collections.abc import Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import FunctionType

from corewise.errors import InputError
from corewise.jit.declarations import methods_of, mistake_in
from corewise.settings import unknown
from corewise.studies.policies.user_files import PACKAGED_FILES, blamed_on, user_module


def policy_class[Policy](
    name: str, base: type[Policy], catalogue: Mapping[str, str], hooks: Sequence[str]
) -> type[Policy]:
    what, (file, _, class_name) = base.__name__.lower(), name.rpartition(":")
    if name in catalogue:
        kind: type[Policy] = pkgutil.resolve_name(catalogue[name])
        return kind
    if not file:
        if name.endswith(".py"):
            raise InputError(f"{name}: name the class too, as in {name}:My{base.__name__}")
        return checked_class(_from_package(name, base, catalogue), base, hooks)
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    with blamed_on(name):
        found = {
            key: value
            for key, value in vars(user_module(Path(file).resolve())).items()
            if isinstance(value, type) and issubclass(value, base) and value is not base
        }
    if not found:
        raise InputError(f"{file}: defines no subclass of {base.__name__}")
    if class_name not in found:
        raise InputError(f"{file}: {unknown(f'{what} class', class_name, found)}")
    return checked_class(found[class_name], base, hooks)


def checked_class[Policy](kind: object, base: type[Policy], hooks: Sequence[str]) -> type[Policy]:
    if isinstance(kind, base):
        raise InputError(
            f"give the class {type(kind).__name__}, not an instance, since each run builds its own; "
            f"corewise.policy({type(kind).__name__}, KEY=VALUE) adds settings"
        )
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{getattr(kind, '__name__', repr(kind))}: is not a subclass of {base.__name__}")
    chosen: type = kind
    for hook, method in methods_of(chosen).items():
        # A misspelt hook would never be called, and the run would look like a policy that does nothing.
        if hook.startswith("on_") and hook not in hooks:
            raise mistake_in(method, unknown("hook", hook, hooks))
        if hook in hooks:
            _check_parameters(method, list(inspect.signature(getattr(base, hook)).parameters))
    if all(getattr(kind, hook) is getattr(base, hook) for hook in hooks):
        raise InputError(f"{kind.__name__}: defines none of the hooks {', '.join(hooks)}")
    return kind


def _check_parameters(hook: FunctionType, passed: list[str]) -> None:
    try:
        inspect.signature(hook, follow_wrapped=False).bind(*passed)
    except TypeError:
        raise mistake_in(hook, f"{hook.__name__} must take ({', '.join(passed)})") from None


def installed(base: type) -> dict[str, EntryPoint]:
    """What other packages offer, in the groups `corewise.prefetchers` and `corewise.schedulers`."""
    return {each.name: each for each in entry_points(group=f"corewise.{base.__name__.lower()}s")}


def _from_package(name: str, base: type, catalogue: Mapping[str, str]) -> object:
    offered = installed(base)
    if name not in offered:
        raise InputError(unknown(base.__name__.lower(), name, [*catalogue, *offered]))
    try:
        kind = offered[name].load()
        PACKAGED_FILES[name] = Path(inspect.getfile(kind))
    except Exception as error:
        raise InputError(
            f"{name}: cannot load {offered[name].value}: {type(error).__name__}: {error}"
        ) from error
    return kind
