"""The functions that `grad` and its kin return, and the way in which a call reaches the code for its arguments."""

import functools
import inspect
import sys
import weakref
from collections.abc import Callable
from typing import Any

from ssagrad import pipeline
from ssagrad.codegen.module import Module
from ssagrad.ir.nodes import Const
from ssagrad.kernels import Kernel
from ssagrad.program import COMPILING, DEBUGGING_PROGRAM, MOST_UNITS, PROGRAMS, UNTYPED_PROGRAM, program_for
from ssagrad.rules.registry import constant, define
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt, locate_wrt
from ssagrad.runtime.exhaustion import explained
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.jacobians import jacobians
from ssagrad.runtime.procedure import UNTYPED
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.entry import Specialisation, give_up, load_entry
from ssagrad.specialize.guards import Guards, Source
from ssagrad.specialize.static import Static

# The entries for each kind of derivative of each code object, so that `grad(f)(x)` in a loop compiles once.
ENTRY_POINTS: dict[int, dict[tuple, list[Callable[..., Any]]]] = {}


class Derived:
    """A derivative of `function`. Its options are immutable attributes, and `compute` says what it is."""

    entries: Any = ()  # looked up on the first call
    prefix = ""

    def __init__(self, function: Any, backend: str) -> None:
        if backend not in ("auto", "python", "native"):
            raise ValueError(f"backend must be 'auto', 'python' or 'native', not {backend!r}")
        if not callable(function):
            raise TypeError(f"only a function can be differentiated, not a {type(function).__name__}")
        self.function, self.backend = function, backend

    def compute(self, program: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The derivative, in Python that is itself specialised, or else run as it stands."""
        raise NotImplementedError

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        enter = None
        try:
            for enter in self.entries:
                result = enter(self.function, args, kwargs)
                if result is not None:
                    if result is not UNTYPED:
                        return result[0]
                    may_retry = self.promote(enter, args, kwargs)
                    break
            else:
                may_retry = self.add_entry(enter, args, kwargs)
            if not may_retry:
                with Headroom(self.total_order()):
                    return self.compute(program_for(self.backend), *args, **kwargs)
        except MemoryError as error:
            raise explained(error) from None
        return self(*args, **kwargs)

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("function", "entries")}

    def innermost(self) -> Any:
        return self.function.innermost() if isinstance(self.function, Derived) else self.function

    def total_order(self) -> int:
        return 1 + (self.function.total_order() if isinstance(self.function, Derived) else 0)

    def add_entry(self, last_tried: Any, args: tuple, kwargs: dict[str, Any]) -> bool:
        """Whether there is now another entry to try."""
        if pipeline.types_are_erased():
            return False
        with COMPILING:
            if "entries" not in vars(self):
                self.entries = shared_entries(
                    self.innermost(), (type(self), self.total_order(), *self.options().values())
                )
                return True
            if self.entries and self.entries[-1] is not last_tried:  # another thread was first
                return True
            if len(self.entries) >= MOST_UNITS:
                return False
            with Headroom():
                self.entries.append(self.compile(Guards(Module()), args, kwargs))
        return True

    def specialise(
        self, guards: Guards, function: Source, args: list[Source], names: tuple[str, ...], frugal: bool
    ) -> Specialisation:
        def run(spec: Specialiser) -> list[Static]:
            options = {name: Const(value) for name, value in self.options().items()}
            own = spec.new_record(type(self), {**options, "function": spec.admit(function)})
            return [spec.call(Const(type(self).compute), [own, Const(None), *map(spec.admit, args)], names)]

        return Specialisation(self.__name__, guards, run, frugal)

    def specialise_call(
        self, guards: Guards, args: tuple, kwargs: dict[str, Any], frugal: bool = False
    ) -> Specialisation:
        function, given, named = (
            guards.parameter(*pair) for pair in (("function", self.function), ("args", args), ("kwargs", kwargs))
        )
        guards.require(given, "len({}) == {}", len(args))
        guards.require(named, "tuple({}) == {}" if kwargs else "not {}", tuple(kwargs))
        hints = parameter_names(self, len(args))
        sources = [
            *(guards.part(given, "{}[{}]", k, hint) for k, hint in enumerate(hints)),
            *(guards.item(named, name) for name in kwargs),
        ]
        return self.specialise(guards, function, sources, tuple(kwargs), frugal)

    def promote(self, enter: Any, args: tuple, kwargs: dict[str, Any]) -> bool:
        """Make an entry native if it has become due. It is specialised again, with tapes that suit native code."""
        if not hasattr(enter, "kernel") or not enter.kernel.is_due:
            return False
        with COMPILING, Headroom():
            if enter.kernel.is_due and enter in self.entries:
                guards = Guards(Module())
                frugal = self.compile(guards, args, kwargs, frugal=True)
                inputs = [source.example for source in guards.inputs.values()]
                if hasattr(frugal, "kernel"):
                    frugal.kernel.meter.meets_nans = enter.kernel.meter.meets_nans
                if hasattr(frugal, "kernel") and frugal.kernel.go_native(inputs):
                    self.entries[self.entries.index(enter)] = frugal
                else:
                    enter.kernel.go_native(inputs)
        return True

    def compile(self, guards: Guards, args: tuple, kwargs: dict[str, Any], frugal: bool = False) -> Any:
        try:
            typed = self.specialise_call(guards, args, kwargs, frugal)
            function = pipeline.optimised(typed.function)
            kernel = Kernel(function, self.backend, typed.outputs.may_decline, is_outermost=True)
        except pipeline.reasons_to_stay_untyped():
            return load_entry(guards, guards.parameters, None, self.__name__)
        name, results = guards.module.name_of(kernel, "kernel"), guards.module.namer.new("results")
        body = [
            *(f"if {test}: {give_up(guards)}" for test in typed.overlap_tests()),
            f"{results} = {name}.run({typed.input_names()})",
            f"if {results} is None: {give_up(guards)}",
            f"[{typed.output_names()}] = {results}",
            *typed.outputs.lines,
            f"return ({typed.outputs.results[0][0]},)",
        ]
        enter = load_entry(guards, guards.parameters, body, self.__name__)
        enter.kernel = kernel
        return enter

    def __getstate__(self) -> dict[str, Any]:
        # Pickle finds a function by its name, under which a decorated one has its wrapper.
        named = found_by_name(self.function)
        return {
            "function": named if getattr(named, "function", None) is self.function else self.function,
            **self.options(),
        }

    def __getattr__(self, name: str) -> Any:
        if name == "__name__":
            function = self.function.function if self.prefix in ("hvp", "hessian") else self.function
            return f"{self.prefix}_{getattr(function, '__name__', type(function).__name__).strip('<>')}"
        if name == "__signature__" and self.prefix in ("jvp", "hvp"):
            parameters = list(inspect.signature(self.compute).parameters.values())[1:]
            return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        if name == "__signature__":
            return inspect.signature(self.function).replace(return_annotation=inspect.Signature.empty)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<{self.prefix} of {self.function!r}>"


@define(Derived.__call__, lazy=True)
def call_inside_a_derivative(self: Derived, /, *args: Any, **kwargs: Any) -> Any:
    """Untyped code can be differentiated again, which native code cannot."""
    return self.compute(untyped_program(), *args, **kwargs)


def untyped_program() -> Any:
    return UNTYPED_PROGRAM


def debugging_program() -> Any:
    return DEBUGGING_PROGRAM


constant(locate_wrt, untyped_program)
constant(debugging_program, pure=False)
handles(untyped_program)(lambda spec, callee: Const(None))


def found_by_name(function: Any) -> Any:
    found: Any = sys.modules.get(getattr(function, "__module__", ""))
    for part in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found


def parameter_names(function: Any, count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [*names, *["arg"] * count][:count]


def shared_entries(function: Any, kind: tuple) -> list[Callable[..., Any]]:
    while isinstance(function, functools.partial):
        function = function.func
    owner = getattr(getattr(function, "__func__", function), "__code__", type(function))
    if id(owner) not in ENTRY_POINTS:
        ENTRY_POINTS[id(owner)] = {}
        weakref.finalize(owner, ENTRY_POINTS.pop, id(owner), None)
    return ENTRY_POINTS[id(owner)].setdefault(kind, [])


def forget_compiled_code() -> None:
    """A new rule can change any derivative."""
    with COMPILING:
        for entries in (each for kinds in ENTRY_POINTS.values() for each in kinds.values()):
            entries.clear()
        for program in PROGRAMS.values():
            program.procedures.clear()


class Gradient(Derived):
    def __init__(self, function: Any, wrt: Wrt, with_value: bool, has_aux: bool, debug: bool, backend: str) -> None:
        super().__init__(function, backend)
        self.wrt, self.with_value, self.has_aux, self.debug = checked(wrt), with_value, has_aux, debug

    @property
    def prefix(self) -> str:  # type: ignore[override]
        return "value_and_grad" if self.with_value else "grad"

    def compute(self, program: Any, /, *args: Any, **kwargs: Any) -> Any:
        positions, names, defaults = locate_wrt(self.function, self.wrt, len(args), tuple(kwargs))
        given, program = (*args, *kwargs.values(), *defaults), debugging_program() if self.debug else program
        y, gradients = drivers.value_and_gradients(
            program, self.function, given, (*kwargs, *names), positions, self.has_aux
        )
        result = gradients if isinstance(self.wrt, tuple) else gradients[0]
        return (y, result) if self.with_value else (result, y[1]) if self.has_aux else result


class Tangent(Derived):
    prefix = "jvp"

    def compute(self, program: Any, /, args: Any, tangents: Any) -> Any:  # type: ignore[override]
        return drivers.value_and_tangent(program, self.function, args, tangents)


class HessianProduct(Derived):
    """`function` is the gradient."""

    prefix = "hvp"

    def compute(self, program: Any, /, x: Any, v: Any, *rest: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return drivers.value_and_tangent(program, lambda x: self.function(x, *rest, **kwargs), (x,), (v,))[1]


class Jacobian(Derived):
    def __init__(self, function: Any, wrt: Wrt, mode: str, backend: str) -> None:
        """In the mode "hessian", `function` is a gradient, for which either way will do."""
        super().__init__(function, backend)
        self.wrt, self.mode = checked(wrt), mode

    @property
    def prefix(self) -> str:  # type: ignore[override]
        return "hessian" if self.mode == "hessian" else "jacobian"

    def compute(self, program: Any, /, *args: Any, **kwargs: Any) -> Any:
        positions, names, defaults = locate_wrt(self.function, self.wrt, len(args), tuple(kwargs))
        given, wrt = (*args, *kwargs.values(), *defaults), positions if isinstance(self.wrt, tuple) else positions[0]
        return jacobians(program, self.function, given, (*kwargs, *names), wrt, self.mode)


def checked(wrt: Any) -> Wrt:
    for each in wrt if isinstance(wrt, (tuple, list)) else (wrt,):
        if type(each) is not int and type(each) is not str:
            raise TypeError(f"wrt must be a position, a parameter's name or a tuple of them, not {wrt!r}")
    return tuple(wrt) if isinstance(wrt, list) else wrt
