"""One exported function: typed code for the types of its examples, and untyped code wherever that is not enough."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.inference import Untypable
from ssagrad.api import Differentiable
from ssagrad.codegen import syntax
from ssagrad.codegen.module import Module
from ssagrad.derived import Derived, Gradient
from ssagrad.exporting import examples
from ssagrad.exporting.linker import Linker, NeedsImport
from ssagrad.exporting.typed import typed_lines, write_kernels
from ssagrad.exporting.untyped import rehearse, undoing_writes
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt, locate_wrt
from ssagrad.runtime.errors import refusal
from ssagrad.runtime.exported import require_numbers
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.memory import is_numeric
from ssagrad.specialize.entry import Specialisation, guard_lines
from ssagrad.specialize.guards import Guards, Source

# How each kind of parameter is passed on to a call, listed among its values, and listed among its keywords.
Forms = dict[int, str]
PASSING: Forms = {Parameter.VAR_POSITIONAL: "*{0}", Parameter.VAR_KEYWORD: "**{0}", Parameter.KEYWORD_ONLY: "{0}={0}"}
FLATTENING: Forms = {Parameter.VAR_POSITIONAL: "*{0}", Parameter.VAR_KEYWORD: "*{0}.values()"}
NAMING: Forms = {Parameter.KEYWORD_ONLY: "{0!r}, ", Parameter.VAR_KEYWORD: "*{0}, "}


@dataclass
class Request:
    """One function to export. `function` may itself be a derivative, in which case `wrt` is not used."""

    function: Any
    args: Sequence[Any] | None = None
    kwargs: dict[str, Any] | None = None
    wrt: Wrt = 0


class FunctionExporter:
    """Adds one public function, and what it calls, to a module."""

    def __init__(self, linker: Linker, request: Request, backend: str) -> None:
        function: Any = request.function
        if isinstance(function, Differentiable):
            function = function.function
        self.is_pair = not isinstance(function, Derived)  # a plain function gets `value_and_grad_` and `grad_`
        if self.is_pair:
            function = Gradient(function, request.wrt, True, False, False, backend)
        self.derived: Any = function
        self.linker, self.module, self.request, self.backend = linker, linker.module, request, backend
        self.original = self.derived.innermost()
        self.signature = inspect.signature(self.derived)
        self.name = self.module.namer.new(self.derived.__name__)
        self.is_given = request.args is not None or request.kwargs is not None
        self.untyped = ""  # the name of the untyped version, if there is one
        self.needed: list[Any] = []

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        """Fix the example of each parameter, and give each its name in the module."""
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        self.examples, self.args, self.kwargs = bound.arguments, bound.args, bound.kwargs

    def specialise(self, module: Module, frugal: bool = False) -> Specialisation:
        guards = Guards(module, exporting=True)
        sources: list[Source] = []
        for name, example in self.examples.items():
            source, kind = guards.adopt(name, example), self.signature.parameters[name].kind
            if kind is Parameter.VAR_POSITIONAL or kind is Parameter.VAR_KEYWORD:
                guards.require(source, "len({}) == {}", len(example))
                keys = example if isinstance(example, dict) else range(len(example))
                sources += [guards.item(source, key) for key in keys]
            else:
                sources.append(source)
        callee = guards.known(self.derived.function, "function")
        typed = self.derived.specialise(guards, callee, sources, tuple(self.kwargs), frugal)
        if typed.outputs.may_decline:
            raise Untypable("the function changes objects")
        return typed

    def candidates(self) -> Iterator[tuple[Sequence[Any], dict[str, Any]]]:
        """The example arguments that were given, or else guesses."""
        if self.is_given:
            yield self.request.args or (), self.request.kwargs or {}
            return
        for guess in examples.guesses(self.derived if self.derived.prefix in ("jvp", "hvp") else self.original):
            positional = [name for name in guess if self.signature.parameters[name].kind is Parameter.POSITIONAL_ONLY]
            args = [guess.pop(name) for name in positional]
            yield args, guess

    def types_are_certain(self) -> bool:
        return self.is_given or all(
            examples.is_certain(self.original, each) or each.default is not each.empty
            for each in self.signature.parameters.values()
        )

    def choose_examples(self) -> Untypable | None:
        """Settle on examples, and tell why they cannot be typed, if so."""
        reason = None
        for args, kwargs in self.candidates():
            self.bind(args, kwargs)
            try:
                if pipeline.types_are_erased():
                    raise Untypable("types are erased")
                self.specialise(Module())
                return None
            except pipeline.reasons_to_stay_untyped() as error:
                reason = reason or (error if isinstance(error, Untypable) else Untypable(str(error)))
        return reason

    def write(self) -> None:
        obstacle = self.choose_examples()
        typed = None if obstacle else self.specialise(self.module)
        is_general = typed is not None and self.types_are_certain() and not typed.guards.pins_values
        if not is_general and type(self.derived) is Gradient and not isinstance(self.derived.function, Derived):
            self.untyped = self.module.namer.new(f"{self.name}_untyped")
            self.prepare_untyped()
            miss = f"return {self.untyped}({self.passing()})"
        elif obstacle:
            raise refusal(
                [obstacle.loc] if obstacle.loc else drivers.definition_site(self.original),
                f"`{self.name}` cannot be exported, because {obstacle}.",
                "Export its gradient, or use it through ssagrad.",
            )
        else:
            miss = f"raise TypeError({self.type_message()!r})"
        body = [miss] if typed is None else self.typed_body(typed, miss)
        what = "Value and gradient" if self.is_pair else f"The {self.derived.prefix}"
        wrt = f" with respect to {self.describe_wrt()}" if hasattr(self.derived, "wrt") else ""
        docstring = syntax.docstring(f"{what} of `{getattr(self.original, '__name__', 'the function')}`{wrt}.")
        self.module.define(f"def {self.name}({self.parameters()}):", [docstring, *body])
        if self.is_pair:
            name = self.module.namer.new(self.name.removeprefix("value_and_"))
            self.module.define(f"def {name}({self.parameters()}):", [f"return {self.name}({self.passing()})[1]"])

    def positions(self) -> tuple[int, ...]:
        return locate_wrt(self.derived.function, self.derived.wrt, len(self.args), tuple(self.kwargs))[0]

    def describe_wrt(self) -> str:
        names = [*list(self.signature.parameters)[: len(self.args)], *self.kwargs]
        return ", ".join(f"`{names[k]}`" if k < len(names) else str(k) for k in self.positions())

    def parameters(self) -> str:
        return self.linker.parameters(self.signature)

    def passing(self) -> str:
        parameters = self.signature.parameters.values()
        return ", ".join(PASSING.get(each.kind, "{0}").format(each.name) for each in parameters)

    def type_message(self) -> str:
        def describe(value: Any) -> str:
            return f"{value.ndim}-D {value.dtype} array" if type(value) is np.ndarray else type(value).__name__

        described = ", ".join(f"{name}: {describe(value)}" for name, value in self.examples.items())
        return f"{self.name} was written for ({described})"

    def typed_body(self, typed: Specialisation, miss: str) -> list[str]:
        kernels = write_kernels(self.module, self.specialise(Module(), frugal=True)) if self.backend == "native" else ""
        return typed_lines(self.module, typed, f"_{self.name.removeprefix('value_and_')}", kernels, miss)

    def prepare_untyped(self) -> None:
        function = self.derived.function
        if self.is_given:
            args = *self.args, *self.kwargs.values()
            with undoing_writes(function) as written:
                self.needed = rehearse(function, args, tuple(self.kwargs), self.positions())
            if written and self.linker.user_modules is None:
                raise NeedsImport("it writes to a global")
        elif hasattr(function, "__code__"):
            try:
                lower(function.__code__, function.__globals__)
            except NoSource as error:
                raise refusal(drivers.definition_site(function), error.problem, error.remedy) from None

    def type_checks(self) -> list[str]:
        """Untyped code would take anything, but the module promises no more than its examples."""
        if not self.is_given:
            unannotated = [
                name
                for name, each in self.signature.parameters.items()
                if each.default is each.empty and each.annotation is each.empty and is_numeric(self.examples[name])
            ]
            if not unannotated:
                return []
            return [f"{self.module.spell(require_numbers)}({', '.join(f'{name}={name}' for name in unannotated)})"]
        guards = Guards(self.module, exporting=True)
        for name, example in self.examples.items():
            is_plain = is_numeric(example) or type(example) in (list, tuple, dict, str)
            if is_plain and self.signature.parameters[name].default is Parameter.empty:
                guards.require_type(guards.adopt(name, example))
        return guard_lines(guards, f"raise TypeError({self.type_message()!r})")

    def write_untyped(self, program: str) -> None:
        derived, parameters = self.derived, self.signature.parameters

        def spell(value: Any) -> str:
            return self.linker.spell(value, "", parameters, at_once=False)

        given = ", ".join(FLATTENING.get(each.kind, "{0}").format(name) for name, each in parameters.items())
        names = "".join(NAMING.get(each.kind, "").format(name) for name, each in parameters.items())
        call = f"{program}, {spell(derived.function)}, [{given}], ({names}), {self.positions()}, {derived.has_aux}"
        y, gradients = (self.module.namer.new(hint) for hint in ("y", "gradients"))
        lines = [f"with {spell(Headroom)}():", f"    {y}, {gradients} = {spell(drivers.value_and_gradients)}({call})"]
        result = gradients if isinstance(derived.wrt, tuple) else f"{gradients}[0]"
        if derived.with_value:
            result = f"{y}, {result}"
        elif derived.has_aux:
            result = f"{result}, {y}[1]"
        header = f"def {self.untyped}({self.parameters()}):"
        self.module.define(header, [*self.type_checks(), *lines, f"return {result}"])
