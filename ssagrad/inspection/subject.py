"""A function that is being looked at, with example arguments, and its IR at each point of the pipeline.

Invariant: nothing here calls the function.
"""

import functools
import inspect
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from ssagrad import pipeline
from ssagrad.analysis.activity import find_active
from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.inference import Untypable
from ssagrad.api import Differentiable
from ssagrad.autodiff.sweeps import Sweeps, fuse, make_sweeps
from ssagrad.codegen.module import Module
from ssagrad.derived import Derived, Gradient, parameter_names
from ssagrad.exporting import examples
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir.builder import copy_function
from ssagrad.ir.nodes import Function, Value
from ssagrad.ir.types import Array, kind_of
from ssagrad.runtime.arguments import Wrt, locate_wrt
from ssagrad.runtime.drivers import definition_site
from ssagrad.runtime.errors import refusal
from ssagrad.specialize.calls import Specialiser
from ssagrad.specialize.derivatives import leaves_of
from ssagrad.specialize.entry import Specialisation
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.static import Static


def python_function(callee: Any) -> Any:
    """What holds the code of a method, a partial, a jitted or differentiable function, or a callable object."""
    while not inspect.isfunction(callee):
        if isinstance(callee, Differentiable | Derived):
            callee = callee.function
        elif isinstance(callee, functools.partial):
            callee = callee.func
        elif inner := getattr(callee, "__func__", None) or getattr(callee, "py_func", None):
            callee = inner
        else:
            return type(callee).__call__ if inspect.isfunction(type(callee).__call__) else callee
    return callee


def explain(reason: Exception) -> str:
    """Why code is not typed or not native, with the line if it is known."""
    loc = getattr(reason, "loc", None) or getattr(getattr(reason, "op", None), "loc", None)
    return f"{reason} ({loc})" if loc else str(reason)


class Subject:
    def __init__(self, f: Any, args: Sequence[Any] | None, wrt: Wrt | None) -> None:
        if args is not None and not isinstance(args, tuple | list):
            raise TypeError(f"args must be a tuple of example arguments, not a {type(args).__name__}")
        if isinstance(f, Differentiable):
            f, wrt = f.function, f.wrt if wrt is None else wrt
        self.is_derived = isinstance(f, Derived)
        self.derived = f if self.is_derived else Gradient(f, 0 if wrt is None else wrt, True, False, False, "auto")
        self.function, self.wrt = self.derived.function, getattr(self.derived, "wrt", 0)
        self.name, self.given = getattr(self.function, "__name__", type(self.function).__name__).strip("<>"), args

    def validate(self, with_examples: bool = True) -> None:
        """Raise now what is the caller's to mend, so that it is not taken for a reason to stay untyped."""
        if self.lowered and with_examples:
            self.plain_call(self.examples)

    @functools.cached_property
    def lowered(self) -> Function:
        function = python_function(self.function)
        if not inspect.isfunction(function):
            raise TypeError(f"`{self.name}` is not written in Python, so there is nothing to show")
        try:
            return lower(function.__code__, function.__globals__)
        except NoSource as error:
            raise refusal(definition_site(function), error.problem, error.remedy) from None

    @functools.cached_property
    def examples(self) -> inspect.BoundArguments:
        """The arguments that were given, or else the first guess that can be typed."""
        signature = inspect.signature(self.derived)
        if self.given is not None:
            try:
                options = [signature.bind(*self.given)]
            except TypeError as error:
                raise TypeError(f"the example arguments do not fit {self.name}{signature}: {error}") from None
        elif self.derived.prefix in ("jvp", "hvp"):
            raise TypeError(f"`{self.derived.__name__}` needs example arguments")
        else:
            guesses = examples.guesses(self.derived.innermost())
            options = [inspect.BoundArguments(signature, OrderedDict(guess)) for guess in guesses]
        for option in options:
            option.apply_defaults()
        for option in options if len(options) > 1 else ():
            try:
                self.specialise(option)
            except pipeline.reasons_to_stay_untyped():
                continue
            return option
        return options[0]

    def plain_call(self, bound: inspect.BoundArguments) -> tuple[tuple, tuple[str, ...], tuple[int, ...]]:
        """The function's own arguments, the names of the last ones, and the positions that are differentiated."""
        args, names = bound.args, tuple(bound.kwargs)
        args = {"hvp": args[:1] + args[2:], "jvp": args and args[0]}.get(self.derived.prefix, args)
        return (*args, *bound.kwargs.values()), names, locate_wrt(self.function, self.wrt, len(args), names)[0]

    def specialise(self, bound: inspect.BoundArguments) -> tuple[Function, list[Value]]:
        args, names, positions = self.plain_call(bound)
        guards, inputs = Guards(Module()), list[Value]()
        hints = [*parameter_names(self.function, len(args) - len(names)), *names]
        function, *sources = map(guards.parameter, ["function", *hints], [self.function, *args])

        def run(spec: Specialiser) -> list[Static]:
            given = [spec.admit(source) for source in sources]
            inputs.extend(leaf for k in positions for leaf in leaves_of(spec, given[k]) if isinstance(leaf, Value))
            return [spec.call(spec.admit(function), given, names)]

        return Specialisation(self.name, guards, run).function, list(dict.fromkeys(inputs))

    @functools.cached_property
    def typed(self) -> tuple[Function, list[Value]]:
        """The plain call, and the inputs that are differentiated. Like all that follows, it may raise `Untypable`."""
        return self.specialise(self.examples)

    def active(self) -> set[Value]:
        function, inputs = self.typed
        return find_active(function.body, inputs, Aliases(function.body))

    def sweeps(self) -> Sweeps:
        (function, inputs), active = self.typed, self.active()
        body = copy_function(function).body
        copies = dict(zip(function.body.params, body.params))
        outputs = [k for k, result in enumerate(function.body.results) if result in active]
        sweeps = make_sweeps(pipeline.compiler(), body, [copies[each] for each in inputs], outputs)
        for seed in sweeps.reverse.params:
            seed.name = seed.name or "d_result"
        return sweeps

    def has_gradient(self) -> bool:
        results = self.typed[0].body.results
        if len(results) > 1:
            return False
        return not any(isinstance(each.type, Array) and each.type.ndim or kind_of(each.type) == "c" for each in results)

    def optimised(self, frugal: bool = False) -> tuple[Function, list[Any] | None]:
        """What runs, and its example inputs. For a result that is not a scalar, that is the value and the pullback."""
        bound = self.examples
        try:
            typed = self.derived.specialise_call(Guards(Module()), bound.args, bound.kwargs, frugal)
        except Untypable:
            if self.is_derived or self.has_gradient():
                raise
            return Function(f"value_and_pullback_{self.name}", fuse(self.sweeps(), frugal)), None
        return pipeline.optimised(typed.function), [source.example for source in typed.guards.inputs.values()]
