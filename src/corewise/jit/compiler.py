"""Methods of a component, and all that they call, as one optimised piece of object code.

Numba's own pipeline optimises and assembles each function again inside every caller. Here Numba
only types and lowers each function, and LLVM runs once over the whole.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import FunctionType, SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core import (
    compiler,
    cpu,
    errors,
    funcdesc,
    ir_utils,
    postproc,
    rewrites,
    ssa,
    targetconfig,
    typed_passes,
)
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from corewise.jit.checks import check_assigned, check_constructs, check_types, shortened
from corewise.jit.declarations import methods_of, mistake_in
from corewise.jit.lowering import Code
from corewise.jit.typer import Callee, Reference

_NUMBER_SUPPORT = "builtins", "enumimpl", "iterators", "numbers", "rangeobj", "tupleobj"


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        pass

    def linked(self) -> Any:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        return self._final_module


def object_code(cls: type, symbols: dict[str, str], functions: list[FunctionType], machine: Any) -> bytes:
    """Compile the methods that `symbols` names. `functions` holds every function that they may call."""
    names = {Callee(methods_of(cls)[name], Reference(cls)): symbol for name, symbol in symbols.items()}
    waiting = list(names)

    def symbol_of(callee: Callee) -> str:
        if callee not in names:
            names[callee] = f"{callee.name}.{len(names)}"
            waiting.append(callee)
        return names[callee]

    with global_compiler_lock, targetconfig.ConfigStack().enter(compiler.Flags()), _only_numbers():
        typing = cpu_target.typing_context
        typing.refresh()
        cpu_target.target_context.refresh()
        for function in functions:
            if typing._lookup_global(function) is None:
                typing.insert_global(function, Callee(function, None))
        library = _Library(cpu_target.target_context.codegen(), cls.__name__)
        for callee in waiting:
            try:
                _lower(callee, library, symbol_of)
            except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
                raise shortened(error, callee.function) from None
        return _optimised(library.linked(), set(symbols.values()), waiting[0].function, machine)


@contextmanager
def _only_numbers() -> Iterator[None]:
    """Numba would import all else that it supports too, and with that SciPy, for half a second."""

    def load(context: Any) -> None:
        rtsys.initialize(context)
        for name in _NUMBER_SUPPORT:
            import_module(f"numba.cpython.{name}")
        for name in "numba.cpython.mathimpl", "numba.np.npyimpl":
            context.install_registry(import_module(name).registry)

    everything, cpu.CPUContext.load_additional_registries = cpu.CPUContext.load_additional_registries, load
    try:
        yield
    finally:  # The user's own Numba code may need the rest.
        cpu.CPUContext.load_additional_registries = everything


def _lower(callee: Callee, library: _Library, symbol_of: Any) -> None:
    context = cpu_target.target_context.subtarget(
        enable_nrt=False, auto_parallel=SimpleNamespace(enabled=False)
    )
    signature = callee.signature()
    parameters = (callee.receiver, *signature.args) if callee.receiver else signature.args
    check_constructs(callee.function)
    function_ir = compiler.run_frontend(callee.function)
    rewrites.rewrite_registry.apply(
        "before-inference", SimpleNamespace(func_ir=function_ir, typemap=None, calltypes=None, pipeline=None)
    )
    function_ir = ssa.reconstruct_ssa(function_ir)
    check_assigned(function_ir)
    function_ir._definitions = ir_utils.build_definitions(function_ir.blocks)
    typed = typed_passes.type_inference_stage(
        cpu_target.typing_context, context, function_ir, parameters, signature.return_type
    )
    check_types(function_ir, typed.typemap, signature.return_type)
    function_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(function_ir)
    postproc.PostProcessor(function_ir).run(emit_dels=False)
    descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        function_ir,
        typed.typemap,
        signature.return_type,
        typed.calltypes,
        mangler=lambda name, *_, **__: symbol_of(callee) + ".env" * ("NumbaEnv" in name),
        inline=False,
        noalias=False,
        abi_tags=[],
    )
    with context.push_code_library(library):
        Code(context, library, descriptor, function_ir, symbol_of=symbol_of).lower()
    if inlining := vars(callee.function).get("_inlining"):
        library.get_function(symbol_of(callee)).add_function_attribute(inlining)


def _optimised(module: Any, exported: set[str], entry: FunctionType, machine: Any) -> bytes:
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exported:
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    for value in module.functions:
        # The code is loaded without Numba, so it cannot call into Numba's runtime or into Python.
        if value.is_declaration and re.match("numba|NRT|_?Py", value.name):
            raise mistake_in(entry, f"uses a feature that compiled code lacks ({value.name})")
    code: bytes = machine.emit_object(module)
    return code
