"""Everything that can reach a piece of machine code, and its hash."""

import dis
import enum
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, get_args

from corewise.jit.declarations import (
    annotations_of,
    is_array,
    is_component,
    is_interface,
    layout_of,
    methods_of,
)

# Numba has its own implementations of these libraries' functions.
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}
# Corewise's own modules, and users' files, which it runs afresh for each call.
_STEADY = "corewise.", "corewise_user_"


class Reach:
    """The code, layouts and global values that some methods of a component can use.

    Types are not known yet, so a method or a module's attribute counts as used when any used code
    mentions its name. Values of other kinds are left out, because the compiler refuses them.
    """

    def __init__(self, cls: type, methods: tuple[str, ...]) -> None:
        self.functions: list[FunctionType] = []
        self._facts: list[object] = [methods]
        self._names = set(methods)
        self._namespaces: list[dict[str, Any]] = []
        self._seen: dict[object, int] = {}
        self._add(cls)
        followed: set[tuple[int, str]] = set()
        while waiting := [
            (index, name)
            for index, namespace in enumerate(self._namespaces)
            for name in sorted(self._names & namespace.keys())
            if (index, name) not in followed
        ]:
            followed.update(waiting)
            for index, name in waiting:
                self._facts.append((index, name))
                self._add(_resolved(self._namespaces[index], name))

    def digest(self, *environment: str) -> str:
        facts = ascii((self._facts, environment, _toolchain()))
        return hashlib.sha256(facts.encode()).hexdigest()[:32]

    def assigns_a_field(self) -> bool:
        return any(
            instruction.opname == "STORE_ATTR"
            for function in self.functions
            for instruction in dis.get_instructions(function)
        )

    def _add(self, value: Any) -> None:
        if isinstance(value, type | FunctionType | ModuleType):
            first_time = value not in self._seen
            self._facts.append((value.__name__, self._seen.setdefault(value, len(self._seen))))
            if first_time:
                self._add_definition(value)
        elif isinstance(value, CodeType):
            self._names.update(value.co_names)
            # Line numbers are part of the machine code: its error messages quote them.
            self._facts += [value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable]
            self._facts += [value.co_filename, value.co_firstlineno, value.co_linetable]
            self._add(value.co_consts)
        elif isinstance(value, tuple):
            self._facts.append((len(value), getattr(value, "_fields", None)))
            for item in value:
                self._add(item)
        elif value is None or isinstance(value, Number | str | bytes | enum.Enum):
            self._facts.append(value)
        else:
            self._facts.append(type(value).__name__)
            self._add(get_args(value))

    def _add_definition(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self._namespaces.append(vars(value))
        elif isinstance(value, enum.EnumMeta):
            self._add(tuple(value.__members__.items()))
        elif is_component(value) or is_interface(value):
            self._add(tuple(layout_of(value).items()))
            self._facts.append(is_interface(value) and list(methods_of(value)))
            self._namespaces.append(methods_of(value))
        elif isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in _LIBRARIES:
            self.functions.append(value)
            self._add((value.__code__, value.__defaults__, tuple((value.__kwdefaults__ or {}).items())))
            self._add((tuple(annotations_of(value).items()), vars(value).get("_inlining")))
            self._add(tuple(cell.cell_contents for cell in value.__closure__ or ()))
            for instruction in dis.get_instructions(value):
                if instruction.opname == "LOAD_GLOBAL":
                    self._add(_resolved(value.__globals__, instruction.argval))
        elif is_array(value):
            self._facts.append([base.__name__ for base in value.__mro__])


def _resolved(namespace: dict[str, Any], name: str) -> Any:
    """A lazy import is carried out, and left in place for Numba, which reads the namespace too."""
    if isinstance(value := namespace.get(name), LazyImportType):
        value = namespace[name] = value.resolve()
    return value


def kept_if_ours[Found](
    find: Callable[[type, tuple[str, ...]], Found],
) -> Callable[[type, tuple[str, ...]], Found]:
    """A cache for the classes of `_STEADY`. In a notebook, what any other class uses can change under it."""
    kept = cache(find)
    return lambda cls, methods: (kept if cls.__module__.startswith(_STEADY) else find)(cls, methods)


@cache
def _toolchain() -> list[object]:
    own_source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    # The versions are read as files: importing Numba would cost more than the rest of a warm start.
    installed = [
        Path(spec.origin) for name in ("numba", "llvmlite") if (spec := find_spec(name)) and spec.origin
    ]
    versions = [(path.parent / "_version.py").read_text() for path in installed]
    return [hashlib.sha256(own_source).hexdigest(), versions, sys.version]
