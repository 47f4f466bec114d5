"""Machine code, kept on disk under the digest of its source. A warm start never imports Numba."""

import contextlib
import hashlib
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from corewise.errors import InputError
from corewise.files import cache_folder, make_folder, written_whole
from corewise.jit.digest import Reach, kept_if_ours
lazy from corewise.jit.compiler import object_code

MOST_FILES = 1000

_lock = threading.Lock()


def addresses(cls: type, methods: tuple[str, ...]) -> list[int]:
    """Where the compiled methods of a component are, once loaded or compiled."""
    with _lock:
        return _loaded(cls, methods)


def assembled(source: str, symbol: str) -> int:
    """Where a function is that is given as LLVM's text."""
    with _lock:
        engine = _engine()
        engine.add_module(llvm.parse_assembly(source))
        engine.finalize_object()
        address: int = engine.get_function_address(symbol)
        return address


@kept_if_ours
def _loaded(cls: type, methods: tuple[str, ...]) -> list[int]:
    reach = Reach(cls, methods)
    digest = reach.digest(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    symbols = {name: f"{cls.__name__}.{name}.{digest}" for name in methods}
    engine = _engine()
    if not engine.get_function_address(symbols[methods[0]]):
        path = cache_folder() / f"{digest}.code"
        code = _read(path)
        if code is None:
            code = object_code(cls, symbols, reach.functions, _target_machine())
            _write(path, code)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    return [engine.get_function_address(symbol) for symbol in symbols.values()]


def _read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def _write(path: Path, code: bytes) -> None:
    # Without a writable cache every start is a cold one, which is slow but right.
    with contextlib.suppress(OSError, InputError):
        make_folder(path.parent, private=True)
        with written_whole(path) as file:
            file.write(hashlib.sha256(code).digest() + code)
        for old in sorted(path.parent.glob("*.code"), key=os.path.getmtime)[:-MOST_FILES]:
            old.unlink()


def _target_machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        jit=True,
    )


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
