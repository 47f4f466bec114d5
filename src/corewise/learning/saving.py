"""What a learner has learned, as plain arrays with dotted names.

A learner lists those fields in `learned`, and leaves them alone while its field `frozen` is true.
"""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.jit import Array
from corewise.jit.declarations import is_component, layout_of

Arrays = dict[str, NDArray[Any]]


class _Leaf(NamedTuple):
    name: str
    value: Any
    owners: tuple[object, ...]  # From the learner down.


def saved(learner: object, fields: Iterable[str]) -> Arrays:
    """Copies of these fields. A part stands for its own `learned`, or else for all of its fields."""
    return {leaf.name: np.array(leaf.value) for leaf in _leaves((learner,), fields)}


def restore(learner: object, fields: Iterable[str], arrays: Mapping[str, NDArray[Any]]) -> None:
    """The reverse of `saved`. Arrays that do not fit raise ValueError, and then nothing is changed."""
    leaves = list(_leaves((learner,), fields))
    for name, value, owners in leaves:
        # A plain class's number may begin as an int and become a float.
        any_type = not isinstance(value, np.ndarray) and not is_component(type(owners[-1]))
        if (
            name not in arrays
            or arrays[name].shape != np.shape(value)
            or not (any_type or arrays[name].dtype == np.asarray(value).dtype)
        ):
            raise ValueError(f"{name} is missing, or has another size or type")
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
    for name, value, owners in leaves:
        if isinstance(value, np.ndarray):
            value[...] = arrays[name]
        else:
            setattr(owners[-1], name.rpartition(".")[2], arrays[name].item())


def freeze(learner: Any) -> None:
    """Set `frozen` on the learner, and on each part that leads to what it has learned, where they have it."""
    for leaf in _leaves((learner,), learner.learned):
        for owner in leaf.owners:
            if hasattr(owner, "frozen"):
                owner.frozen = True


def changed(before: Arrays, after: Arrays) -> list[str]:
    return [name for name in before | after if not np.array_equal(before.get(name, ()), after.get(name, ()))]


def _leaves(owners: tuple[object, ...], fields: Iterable[str], prefix: str = "") -> Iterator[_Leaf]:
    learner = type(owners[0]).__name__
    if isinstance(fields, str):
        raise InputError(f'{learner}: learned is a tuple of names, such as ("{fields}",)')
    for path in fields:
        field, _, rest = path.partition(".")
        name = prefix + field
        if not hasattr(owners[-1], field):
            raise InputError(f"{learner}: learned names {name!r}, which __init__ does not assign")
        value = getattr(owners[-1], field)
        value = value.values if isinstance(value, Array) else value
        if inner := [rest] if rest else getattr(value, "learned", ()) or layout_of(type(value)):
            yield from _leaves((*owners, value), inner, f"{name}.")
        elif isinstance(value, Real) or _is_numbers(value):
            yield _Leaf(name, value, owners)
        elif isinstance(value, Mapping) and value and all(map(_is_numbers, value.values())):
            yield from (_Leaf(f"{name}.{key}", item, owners) for key, item in value.items())
        else:
            raise InputError(
                f"{learner}: {name!r} is a {type(value).__name__}, but what is learned is "
                "a number, an array, a component or a fixed dictionary of NumPy arrays"
            )


def _is_numbers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
