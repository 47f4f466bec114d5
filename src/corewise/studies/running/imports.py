"""The source files that a module imports, however indirectly, and wherever in it the import stands."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

# These say which policies exist, or show results. Neither changes a run.
_IRRELEVANT = {"corewise", "corewise.prefetchers", "corewise.schedulers"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Imports(NamedTuple):
    """`files` are by module name. `libraries` are the installed packages that a user's files import."""

    files: dict[str, Path]
    libraries: set[str]


def imports_of(module: str) -> Imports:
    found, waiting, seen = Imports({}, set()), [(module, module)], set()
    while waiting:
        name, importer = waiting.pop()
        spec = None if name in seen or name in _IRRELEVANT else spec_of(name)
        if not (spec and spec.origin and spec.has_location):
            continue
        path, package = Path(spec.origin), name.partition(".")[0]
        if package in ("corewise", module.partition(".")[0]) or not is_installed(path):
            seen.add(name)
            found.files[name] = path
            waiting += [(each, name) for each in _imported(name, path, spec.parent or "")]
        elif not is_ours(importer) and package not in sys.stdlib_module_names:
            found.libraries.add(package)
    return found


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "corewise"


def is_installed(path: Path) -> bool:
    return bool(_LIBRARY_FOLDERS & set(path.parts)) or path.is_relative_to(STANDARD_LIBRARY)


def spec_of(name: str) -> ModuleSpec | None:
    """Unlike `find_spec` alone, this imports no parent."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent, _, last = name.rpartition(".")
    if not parent:
        return find_spec(name)
    folders = getattr(spec_of(parent), "submodule_search_locations", None)
    if not (folders and (spec := PathFinder.find_spec(last, list(folders)))):
        return None
    spec.name = name
    return spec


def _imported(module: str, path: Path, package: str) -> Iterator[str]:
    for name in import_statements(path.read_bytes()) if path.suffix == ".py" else ():
        if package or not name.startswith("."):
            yield resolve_name(name, package)
    if not is_ours(module):
        yield from filter(None, [module.rpartition(".")[0]])
        # What `importlib.import_module` brought in, and what the top of corewise exports.
        for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
            if isinstance(value, ModuleType):
                yield value.__name__
            elif isinstance(value, type):
                yield value.__module__


@lru_cache(1024)
def import_statements(source: bytes) -> list[str]:
    """Of `from a import b`, both `a` and `a.b`, which may be a module."""
    names = []
    try:
        tree = ast.parse(source)
    except SyntaxError:  # The run that imports it will say where.
        return []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (node.module or "")
            names += [origin, *(origin + "." * bool(node.module) + alias.name for alias in node.names)]
    return names
