"""Compile what untyped code asks for, when it first asks."""

import types
import weakref
from typing import Any

from ssagrad.autodiff.twin import make_twin
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir.nodes import Function
from ssagrad.rules.registry import constant, find_entry
from ssagrad.runtime.procedure import Procedure
from ssagrad.runtime.sweep import Sweep


class LiveProcedure(Procedure):
    def __init__(self, program: "Program", function: Function, is_loop: bool = False) -> None:
        super().__init__()
        self.program, self.function, self.is_loop = program, function, is_loop

    def untyped(self) -> Any:
        if self.twin is None:
            module = Module()
            name = write_function(
                module, make_twin(self.function, lambda loop: LiveProcedure(self.program, loop, True), self.is_loop)
            )
            self.twin = module.load(self.function.name)[name]
        return self.twin

    def specialise(self, sweep: Sweep, flat: tuple) -> bool:
        return False


class Program:
    entry = staticmethod(find_entry)

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.procedures: dict[int, LiveProcedure | tuple[str, str]] = {}

    def procedure(self, function: types.FunctionType) -> LiveProcedure | tuple[str, str]:
        """The procedure for a function's code, or why there is none and what to do about it."""
        code = function.__code__
        if id(code) not in self.procedures:
            try:
                self.procedures[id(code)] = LiveProcedure(self, lower(code, function.__globals__))
            except NoSource as error:
                self.procedures[id(code)] = error.problem, error.remedy
            weakref.finalize(code, self.procedures.pop, id(code), None)
        return self.procedures[id(code)]


constant(find_entry, Program.procedure, LiveProcedure.untyped, pure=False)

PROGRAMS = {backend: Program(backend) for backend in ("auto", "python", "native")}


def program_for(backend: str) -> Program:
    if backend not in PROGRAMS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, PROGRAMS))}, not {backend!r}")
    return PROGRAMS[backend]
