"""Compile what untyped code asks for, when it first asks."""

import threading
import types
import warnings
import weakref
from typing import Any

from ssagrad import pipeline
from ssagrad.analysis.activity import makes_decisions
from ssagrad.analysis.inference import Untypable
from ssagrad.autodiff.twin import make_twin
from ssagrad.checkpointing import CheckpointedLoop
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir.nodes import Function, Value
from ssagrad.kernels import Kernel
from ssagrad.recomputation import PairKernel
from ssagrad.rules.registry import constant, find_entry
from ssagrad.runtime.checkpoints import checkpointed
from ssagrad.runtime.debug import Debugging
from ssagrad.runtime.origins import is_own_module
from ssagrad.runtime.procedure import Procedure
from ssagrad.runtime.reverse import Reverse
from ssagrad.runtime.sweep import Sweep
from ssagrad.runtime.units import ForwardUnit
from ssagrad.specialize.calls import Specialiser
from ssagrad.specialize.entry import Specialisation, give_up, load_entry
from ssagrad.specialize.guards import Guards, Source
from ssagrad.specialize.interpreter import Frame
from ssagrad.specialize.static import Static

MOST_UNITS = 12  # specialisations of one function; calls that fit none of them run untyped
MOST_SHARED_UNITS = 100  # of one in the rules, which serves all of the user's functions
COMPILING = threading.RLock()


class LiveProcedure(Procedure):
    def __init__(
        self, program: "Program", function: Function, home: str, is_loop: bool = False, is_repeated: bool = False
    ) -> None:
        super().__init__()
        self.program, self.function, self.home, self.is_loop = program, function, home, is_loop
        self.loops: list[LiveProcedure] = []
        self.outcomes: list[Any] = []  # for each unit, its kernel or why it is untyped
        # Of ssagrad's own code, little but the loops of definitions is worth specialising by itself.
        self.is_worthwhile = is_repeated or not is_own_module(home) or is_loop and home.startswith("ssagrad.rules")

    def outline(self, loop: Function) -> "LiveProcedure":
        self.loops.append(LiveProcedure(self.program, loop, self.home, True))
        return self.loops[-1]

    def untyped(self) -> Any:
        if self.twin is None:
            with COMPILING:
                module = Module()
                name = write_function(module, make_twin(self.function, self.outline, self.is_loop))
                self.twin = module.load(self.function.name)[name]
        return self.twin

    def specialise(self, sweep: Sweep, flat: tuple) -> bool:
        units = self.units[sweep.mode]
        if len(units) >= (MOST_SHARED_UNITS if is_own_module(self.home) else MOST_UNITS) or not self.is_worthwhile:
            return False
        with COMPILING:
            guards, params = Guards(Module(), sweep), self.function.body.params
            sources = [guards.parameter(param.name, *flat[2 * k : 2 * k + 2]) for k, param in enumerate(params)]
            steps = next((source for source in sources if type(source.example) is checkpointed and self.is_loop), None)
            try:
                typed = Specialisation(self.function.name, guards, lambda spec: self.interpret(spec, sources, steps))
                body = self.unit_lines(typed, sweep.mode, steps)
            except pipeline.reasons_to_stay_untyped() as reason:
                body = None
                self.outcomes.append(reason.with_traceback(None))
                if steps and sweep.mode == "reverse":
                    message = f"{self.function.loc}: this loop is stored, not checkpointed, because {reason}"
                    warnings.warn(message, stacklevel=2)
            units.append(load_entry(guards, ["sweep", *guards.parameters], body, self.function.name))
        return True

    def interpret(self, spec: Specialiser, sources: list[Source], steps: Source | None) -> list[Static]:
        def admit(param: Value, source: Source) -> Static:
            if source is steps:
                spec.guards.require_type(source)
                bounds = spec.admit(spec.guards.attribute(source, "steps"))
                spec.constant(bounds.items[2])
                return bounds
            is_callee = param.name == "function" and isinstance(source.example, types.FunctionType)
            return spec.admit_callee(source) if is_callee else spec.admit(source)

        args, spec.loc = list(map(admit, self.function.body.params, sources)), self.function.loc
        if self.is_loop:
            return spec.run(self.function.body, args, Frame({}, self.function.loc is None))
        return [spec.enter(args)]

    def unit_lines(self, typed: Specialisation, mode: str, steps: Source | None) -> list[str]:
        signature, backend, guards = pipeline.signature_of(typed), self.program.backend, typed.guards
        given = ["sweep", f"[{typed.input_names()}]", f"[{typed.input_names(True)}]"]
        if mode == "probe" and makes_decisions(typed.function.body, guards.active):
            raise Untypable("a solver has to see which way each test goes")
        if mode != "reverse":
            tangent = pipeline.with_tangents(typed.function, signature)
            unit: Any = ForwardUnit(signature, Kernel(tangent, backend, signature.may_decline))
        elif steps:
            unit = CheckpointedLoop(typed, signature, steps.example.steps.step, backend)
            given.append(steps.name)
        else:
            unit = PairKernel(typed.function, signature, backend)
        self.outcomes.append(unit)
        results = guards.module.namer.new("results")
        return [
            *(f"if {test}: {give_up(guards)}" for test in typed.overlap_tests()),
            f"{results} = {guards.module.name_of(unit, 'unit')}.run({', '.join(given)})",
            f"if {results} is None: {give_up(guards)}",
            f"[{typed.output_names()}], [{typed.output_names(True)}] = {results}",
            *typed.outputs.lines,
            f"return ({''.join(f'{value}, {shadow}, ' for value, shadow in typed.outputs.results)})",
        ]


class Program:
    """All the procedures of one backend. Without a backend, nothing is specialised."""

    entry = staticmethod(find_entry)

    def __init__(self, backend: str = "", reverse: type[Reverse] = Reverse) -> None:
        self.backend, self.typed, self.reverse = backend, bool(backend), reverse
        self.procedures: dict[int, LiveProcedure | tuple[str, str]] = {}

    def without_types(self) -> "Program":
        return UNTYPED_PROGRAM if self.typed else self

    def procedure(self, function: types.FunctionType) -> LiveProcedure | tuple[str, str]:
        """The procedure for a function's code, or why there is none and what to do about it."""
        code = function.__code__
        if id(code) not in self.procedures:
            with COMPILING:
                try:
                    home = function.__globals__.get("__name__", "")
                    lowered, is_repeated = lower(code, function.__globals__), hasattr(function, "is_repeated")
                    self.procedures[id(code)] = LiveProcedure(self, lowered, home, is_repeated=is_repeated)
                except NoSource as error:
                    self.procedures[id(code)] = error.problem, error.remedy
                weakref.finalize(code, self.procedures.pop, id(code), None)
        return self.procedures[id(code)]


UNTYPED_PROGRAM, DEBUGGING_PROGRAM = Program(), Program(reverse=Debugging)
PROGRAMS = {backend: Program(backend) for backend in ("auto", "python", "native")}


def program_for(backend: str) -> Program:
    if backend not in PROGRAMS:
        raise ValueError(f"backend must be 'auto', 'python' or 'native', not {backend!r}")
    return UNTYPED_PROGRAM if pipeline.types_are_erased() else PROGRAMS[backend]


constant(find_entry, Program.procedure, LiveProcedure.untyped, pure=False)
