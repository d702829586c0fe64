"""The source of a kernel, and of the Python function that prepares its inputs and collects its results."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numba
import numpy as np

from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module, Namer
from ssagrad.ir.nodes import Const, Function, Operand
from ssagrad.ir.types import BOOL, FLOAT, INT, OBJECT, Array
from ssagrad.native.kernel import KernelBuilder
from ssagrad.native.scalars import CLASSES, POINTERS, is_narrow, machine_type
from ssagrad.native.threads import in_chunks
from ssagrad.runtime import callbacks, workspace

# Kernels make no arrays, so Numba's reference counts and its rewrites of array expressions would only cost time.
OPTIONS = ('error_model="numpy"', "nogil=True", "no_rewrites=True", "_nrt=False")
TYPE_NAMES: dict[Any, str] = {FLOAT: "float64", INT: "int64", BOOL: "boolean"}
TYPE_NAMES |= {POINTERS[kind]: f"CPointer({name})" for kind, name in {**TYPE_NAMES, BOOL: "uint8"}.items()}


def type_name(type_: Any) -> str:
    if isinstance(type_, Array):
        return f"{TYPE_NAMES[machine_type(type_)]}[{':, ' * (type_.ndim - 1)}::1]"
    return TYPE_NAMES[type_]


def as_tuple(items: Iterable[str]) -> str:
    items = list(items)
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def signature(function: Function) -> str:
    return as_tuple(type_name(param.type) for param in function.body.params)


class Caller:
    """The lines of `call(memory, *inputs) -> results`. The kernel gets copies of the inputs that it writes."""

    def __init__(self, module: Module, kernel: KernelBuilder, entry: str) -> None:
        self.spell, self.kernel, self.source = module.spell, kernel, kernel.source.body
        for needed in (np, workspace.arrays_at if any(type(place) is range for place in kernel.results) else np):
            self.spell(needed)
        constants = [self.in_order(each, self.spell(each.value)) for each in kernel.constants]
        if kernel.sites:
            self.spell(callbacks.position_of)
            blas = [f"{self.spell(callbacks.addresses_with_callback)}()[0]"]
        else:
            blas = [f"{self.spell(workspace.routine_addresses)}()"] if kernel.uses_table else []
        self.namer = Namer(module.namer.taken)
        self.memory, self.numbers = self.namer.new("memory"), self.namer.new("numbers")
        self.given = [self.namer.new(param.name) for param in self.source.params]
        self.lines: list[str] = []
        self.lent = [self.lend(param, name) for param, name in zip(self.source.params, self.given)]
        arrays = dict(zip(kernel.inputs, [*self.lent, *constants]))
        self.found: dict[Any, str] = {param: self.make_output(home, arrays) for param, home in kernel.outputs}
        self.lines.append(
            f"{self.numbers} = {entry}()({', '.join([self.memory, *arrays.values(), *self.found.values(), *blas])})"
        )
        self.collect_arrays()
        for param, name, copy in zip(self.source.params, self.given, self.lent):
            if kernel.aliases.is_written(param):
                self.lines.append(f"{name}[...] = {copy}")
        self.lines.append(f"return {as_tuple(map(self.result, self.source.results, kernel.results))}")

    def assign(self, hint: str, expression: str) -> str:
        name = self.namer.new(hint)
        self.lines.append(f"{name} = {expression}")
        return name

    def in_order(self, array: Operand, text: str) -> str:
        return f"{self.spell(np.ascontiguousarray)}({text}{f'.astype({self.spell(np.int64)})' * is_narrow(array.type)})"

    def lend(self, param: Operand, name: str) -> str:
        if not isinstance(param.type, Array):
            if param.type is not OBJECT:
                return name
            return f"{self.spell(callbacks.position_of)}({name})" if self.kernel.sites else "0"
        if not self.kernel.aliases.is_written(param):
            return self.assign(f"{name}_lent", self.in_order(param, name))
        self.lines += [f"if not {name}.flags.writeable:", "    raise ArithmeticError"]
        return self.assign(f"{name}_lent", f"{name}.copy()")

    def make_output(self, home: Any, arrays: dict[Any, str]) -> str:
        def extent(each: Operand) -> str:
            if isinstance(each, Const):
                return str(each.value)
            param, axis = self.kernel.extent_names[each]
            return f"{arrays[param]}.shape[{axis}]"

        dtype = "" if home.kind == FLOAT else f", {CLASSES[home.kind].__name__}"
        return self.assign("out", f"{self.spell(np.empty)}({as_tuple(map(extent, home.shape))}{dtype})")

    def collect_arrays(self) -> None:
        """Fetch the results that the kernel gives as an address and a shape."""
        places: dict[range, Any] = {
            place: result.type
            for result, place in zip(self.source.results, self.kernel.results)
            if type(place) is range
        }
        if places:
            self.found.update({place: self.namer.new("result") for place in places})
            described = as_tuple(
                f"({self.spell(type_.dtype)}, *{self.numbers}[{place.start}:{place.stop}])"
                for place, type_ in places.items()
            )
            is_array = [isinstance(param.type, Array) for param in self.source.params]
            lent, given = (as_tuple(itertools.compress(names, is_array)) for names in (self.lent, self.given))
            fetch = f"{self.spell(workspace.arrays_at)}({self.memory}, {described}, {lent}, {given})"
            self.lines.append(f"{as_tuple(self.found[place] for place in places)} = {fetch}")

    def result(self, result: Any, place: Any) -> str:
        if type(place) is not int:
            return self.found[place]
        cls, number = result.type.dtype.type, f"{self.numbers}[{place}]"
        return f"{self.spell(cls)}({number})" if cls in result.type.classes else number


def write_kernel(module: Module, kernel: KernelBuilder, cache: bool = False) -> tuple[str, str]:
    """Add a kernel to `module`. The names are those of the functions that call it and that compile it."""

    def decorator(function: Function) -> str:
        if function in kernel.parts:  # which is compiled, and cached, with the kernel
            return f"{module.spell(in_chunks)}\n@{module.spell(numba)}.njit({', '.join(OPTIONS)})"
        options = [*OPTIONS, *["cache=True"] * cache]
        if function is not kernel.function:  # Numba cannot infer the result of a recursion
            results = [type_name(result.type) for result in function.body.results]
            returned = "void" if not results else results[0] if len(results) == 1 else f"Tuple({as_tuple(results)})"
            options.insert(0, f'"{returned}{signature(function)}"')
        return f"{module.spell(numba)}.njit({', '.join(options)})"

    name = write_function(module, kernel.function, decorator=decorator)
    entry, call = module.namer.new(f"compile_{name}"), module.namer.new(f"call_{name}")
    lines = [f"if {module.spell(numba)}.config.DISABLE_JIT:", '    raise RuntimeError("Numba is turned off")']
    lines.append(f'return {name}.compile("{signature(kernel.function)}")')
    module.define(f"@{module.spell(functools.cache)}\ndef {entry}():", lines)
    sites = [
        f"{module.spell(callbacks.Callback)}({write_function(module, site.function)}, {site.takes!r}, {site.gives!r})"
        for site in kernel.sites
    ]
    decoration = f"@{module.spell(callbacks.with_callbacks)}({', '.join(sites)})\n" if sites else ""
    caller = Caller(module, kernel, entry)
    module.define(f"{decoration}def {call}({', '.join([caller.memory, *caller.given])}):", caller.lines)
    return call, entry
