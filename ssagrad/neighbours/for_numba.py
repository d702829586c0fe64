"""A derivative as a jitted function, which calls its kernel directly and turns to Python if that gives up."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from ssagrad import pipeline
from ssagrad.analysis.inference import Untypable
from ssagrad.checking import copy_of, same_draws
from ssagrad.codegen.module import Module
from ssagrad.derived import Derived
from ssagrad.exporting.function import FunctionExporter, Request
from ssagrad.exporting.linker import Linker
from ssagrad.inspection.subject import explain
from ssagrad.native.boundary import ANY_EXTENT
from ssagrad.native.caller import Caller, write_kernel
from ssagrad.native.kernel import KernelBuilder
from ssagrad.native.scalars import NotNative
from ssagrad.optimize.speculate import speculate
from ssagrad.runtime import workspace
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.memory import is_numeric
from ssagrad.runtime.structures import Layout

SERIAL = itertools.count()
WORDS = 1 << 21  # of memory for one call. A longer tape is left to Python, which can ask for more


def converter(name: str, example: Any) -> Callable[[Any], Any]:
    """A function for jitted code that gives an argument the type of `example`, and does not compile if that loses."""
    wanted = numba.typeof(example)

    def convert(value: Any) -> Any:
        raise TypeError("this exists only in jitted code")

    @overload(convert)
    def choose(value):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambdas'
        if isinstance(wanted, numba.types.Array):
            if isinstance(value, numba.types.Array) and (value.dtype, value.ndim) == (wanted.dtype, wanted.ndim):
                return lambda value: value
        elif isinstance(value, numba.types.Number | numba.types.Boolean) and np.can_cast(str(value), str(wanted)):
            return lambda value: wanted(value)
        raise numba.TypingError(f"to_numba was given an example of type {wanted} for `{name}`, not {value}")

    return convert


def in_c_order(result: Any) -> Any:
    layout = Layout(result)
    return layout.build([np.asarray(x, order="C") if type(x) is np.ndarray else x for x in layout.leaves], keep=True)


def kernel_lines(module: Module, exporter: FunctionExporter, giving_up: str) -> list[str]:
    """The body of a jitted function that runs the kernel. Its parameters are those of the derivative."""
    typed = exporter.specialise(module, frugal=True)
    sources = list(typed.guards.inputs.values())
    if typed.guards.pins_values or typed.overlap_tests() or any(each.name not in exporter.examples for each in sources):
        raise Untypable("it relies on more than the types of its arguments")
    extents = tuple((ANY_EXTENT,) * np.ndim(source.example) for source in sources)
    kernel = KernelBuilder(speculate(pipeline.optimised(typed.function), for_python=False), extents, True, None)
    if kernel.sites:
        raise kernel.sites[0].obstacle()
    if any(type(place) is range for place in kernel.results) or typed.outputs.lines:
        raise NotNative("the size of a result is not that of an argument")
    _, entry = write_kernel(module, kernel)
    caller = Caller(module, kernel, entry)
    lines = [f"{caller.memory} = {module.spell(np.empty)}({WORDS})"]
    lines += [f"{name} = {source.name}" for name, source in zip(caller.given, sources)]
    for line in caller.lines[:-1]:
        if line.startswith(f"{caller.numbers} = "):
            direct = line.replace(f"{entry}()", entry.removeprefix("compile_"))
            # Numba loses an exception that is raised inside a handler, so Python is called after it.
            failed = caller.namer.new("failed")
            lines += [f"{failed} = False", "try:", f"    {direct}", "except Exception:", f"    {failed} = True"]
            lines += [f"if {failed}:", f"    {giving_up}"]
        elif not line.endswith((".flags.writeable:", " raise ArithmeticError")):  # Numba checks that by type
            lines.append(line)
    if kernel.uses_table:
        # Jitted code cannot look the routines up, so it is given their table as a constant.
        lookup = f"{module.spell(workspace.routine_addresses)}()"
        table = module.name_of(workspace.routine_addresses(), "ROUTINES")
        lines = [line.replace(lookup, f"{table}.copy()") for line in lines]
    results = f"[{typed.output_names()}] = {caller.lines[-1].removeprefix('return ')}"
    return [*lines, *[results] * bool(kernel.results), f"return {typed.outputs.results[0][0]}"]


def wrap(derived: Any, args: Sequence[Any]) -> Callable[..., Any]:
    if not isinstance(derived, Derived):
        raise TypeError("to_numba takes a derivative, such as ssagrad.grad(f)")
    if not isinstance(args, tuple | list) or not all(map(is_numeric, args)):
        raise TypeError("to_numba takes a tuple of example arguments, each a number or an array")
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return derived
    module = Module()
    exporter = FunctionExporter(Linker(Module(), None), Request(derived, args), "native")
    exporter.bind(args, {})
    names = list(exporter.signature.bind(*args).arguments)
    if len(names) != len(args) or any(exporter.examples[name] is not arg for name, arg in zip(names, args)):
        raise TypeError("to_numba needs a named parameter for each example argument")
    with same_draws():
        result = in_c_order(derived(*copy_of(args)))
    try:
        result_type = numba.typeof(result)
    except ValueError:
        raise TypeError("to_numba needs a result made of numbers, arrays and tuples") from None
    module.namer.taken.update(exporter.examples)
    given, jit = ", ".join(names), f"@{module.spell(numba)}.njit"
    slow, fast, result = (module.namer.new(hint) for hint in ("through_python", derived.__name__, "result"))
    call = module.name_of(lambda *args: in_c_order(derived(*args)), "derivative")
    switch = f"with {module.spell(numba)}.objmode({result}={module.name_of(result_type, 'RESULT')}):"
    module.define(f"{jit}\ndef {slow}({given}):", [switch, f"    {result} = {call}({given})", f"return {result}"])
    body = [f"{name} = {module.name_of(converter(name, arg), f'as_{name}')}({name})" for name, arg in zip(names, args)]
    defaults = {name: value for name, value in exporter.examples.items() if name not in names and is_numeric(value)}
    body += [f"{name} = {module.spell(value)}" for name, value in defaults.items()]
    obstacles: tuple[type[Exception], ...] = NotNative, *pipeline.reasons_to_stay_untyped()
    try:
        with Headroom():
            body += kernel_lines(module, exporter, f"return {slow}({given})")
    except obstacles as reason:
        message = f"each call of `{derived.__name__}` will go through Python: {explain(reason)}"
        warnings.warn(message, numba.NumbaPerformanceWarning, stacklevel=3)
        body.append(f"return {slow}({given})")
    module.define(f"{jit}\ndef {fast}({given}):", body)
    return module.load(fast, name=f"to_numba_{next(SERIAL)}")[fast]
