"""Write derivatives as a module: typed code for the example's types, and untyped code wherever that is not enough."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.inference import Untypable
from ssagrad.api import Differentiable
from ssagrad.codegen import syntax
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.derived import Derived, Gradient
from ssagrad.exporting import examples
from ssagrad.exporting.linker import CannotLink, Linker, NeedsImport, Verbatim
from ssagrad.exporting.untyped import ALWAYS, Reach, UntypedProgram, codes_of, rehearse
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt, locate_wrt
from ssagrad.runtime.errors import refusal
from ssagrad.runtime.exported import first_native, require_numbers
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.memory import is_numeric
from ssagrad.runtime.units import attempt
from ssagrad.runtime.workspace import Workspace
from ssagrad.specialize.entry import Specialisation, guard_lines
from ssagrad.specialize.guards import Guards, Source

HEADER = "Written by ssagrad"  # how a generated module is recognised


@dataclass
class Request:
    """One function to export. `function` may itself be a derivative, in which case `wrt` is not used."""

    function: Any
    args: Sequence[Any] | None = None
    kwargs: dict[str, Any] | None = None
    wrt: Wrt = 0


@dataclass
class Exported:
    text: str
    imports: list[str]  # the user's modules that it needs


class FunctionExporter:
    """Adds one public function, and what it calls, to a module."""

    def __init__(self, linker: Linker, request: Request, backend: str) -> None:
        function = request.function.function if isinstance(request.function, Differentiable) else request.function
        self.derived = (
            function if isinstance(function, Derived) else Gradient(function, request.wrt, True, False, False, backend)
        )
        self.linker, self.module, self.request, self.backend = linker, linker.module, request, backend
        self.original = self.derived.innermost()
        self.signature = inspect.signature(self.derived)
        self.name = self.module.namer.new(self.derived.__name__)
        self.is_pair = self.derived is not function
        self.reach: Reach | None = None
        self.needed: list[Any] = []
        self.lines: list[str] = []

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
            if kind is inspect.Parameter.VAR_POSITIONAL or kind is inspect.Parameter.VAR_KEYWORD:
                guards.require(source, "len({}) == {}", len(example))
                sources += [
                    guards.item(source, key) for key in (example if isinstance(example, dict) else range(len(example)))
                ]
            else:
                sources.append(source)
        typed = self.derived.specialise(
            guards, guards.known(self.derived.function, "function"), sources, tuple(self.kwargs), frugal
        )
        if typed.outputs.writes_back:
            raise Untypable("the function changes objects")
        return typed

    def choose_examples(self) -> Untypable | None:
        """Settle on examples, and tell why they cannot be typed, if so."""
        given = self.request.args is not None or self.request.kwargs is not None
        options = (
            [(self.request.args or (), self.request.kwargs or {})]
            if given
            else [
                ((), each)
                for each in examples.guesses(
                    self.derived.innermost() if self.derived.prefix not in ("jvp", "hvp") else self.derived
                )
            ]
        )
        self.is_guessed, reason = (
            not given
            and not all(
                examples.is_certain(self.original, each) or each.default is not each.empty
                for each in self.signature.parameters.values()
            ),
            None,
        )
        self.is_given = given
        for args, kwargs in options:
            positional = [
                name
                for name in kwargs
                if not given and self.signature.parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY
            ]
            self.bind(
                [*args, *(kwargs[name] for name in positional)],
                {name: value for name, value in kwargs.items() if name not in positional},
            )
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
        is_general = typed is not None and not self.is_guessed and not typed.guards.pins_values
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
        body = [miss] if typed is None else self.typed_lines(typed, miss)
        what = "Value and gradient" if self.is_pair else f"The {self.derived.prefix}"
        wrt = f" with respect to {self.describe_wrt()}" if hasattr(self.derived, "wrt") else ""
        self.module.define(
            f"def {self.name}({self.parameters()}):",
            [syntax.docstring(f"{what} of `{getattr(self.original, '__name__', 'the function')}`{wrt}."), *body],
        )
        if self.is_pair:
            name = self.module.namer.new(self.name.removeprefix("value_and_"))
            self.module.define(f"def {name}({self.parameters()}):", [f"return {self.name}({self.passing()})[1]"])

    def positions(self) -> tuple[int, ...]:
        return locate_wrt(self.derived.function, self.derived.wrt, len(self.args), tuple(self.kwargs))[0]

    def describe_wrt(self) -> str:
        names = [*list(self.signature.parameters)[: len(self.args)], *self.kwargs]
        return ", ".join(f"`{names[k]}`" if k < len(names) else str(k) for k in self.positions())

    def parameters(self) -> str:
        def plain(each: inspect.Parameter) -> inspect.Parameter:
            default = each.empty if each.default is each.empty else Verbatim(self.linker.spell(each.default, ""))
            return each.replace(annotation=each.empty, default=default)

        return str(inspect.Signature([plain(each) for each in self.signature.parameters.values()]))[1:-1]

    def passing(self) -> str:
        forms = {
            inspect.Parameter.VAR_POSITIONAL: "*{0}",
            inspect.Parameter.VAR_KEYWORD: "**{0}",
            inspect.Parameter.KEYWORD_ONLY: "{0}={0}",
        }
        return ", ".join(forms.get(each.kind, "{0}").format(name) for name, each in self.signature.parameters.items())

    def type_message(self) -> str:
        def describe(value: Any) -> str:
            return f"{value.ndim}-D {value.dtype} array" if type(value) is np.ndarray else type(value).__name__

        return f"{self.name} was written for ({', '.join(f'{name}: {describe(value)}' for name, value in self.examples.items())})"

    def typed_lines(self, typed: Specialisation, miss: str) -> list[str]:
        module, inputs, outputs = self.module, typed.input_names(), typed.output_names()
        function, stem = pipeline.optimised(typed.function), f"_{self.name.removeprefix('value_and_')}"
        overlapping = [
            line
            for test in typed.overlap_tests()
            for line in (
                f"if {test}:",
                "    raise ValueError('an array that is written shares memory with another argument')",
            )
        ]
        calls = []
        if self.backend == "native" and (kernels := self.kernels()):
            calls.append(f"{module.spell(first_native)}({kernels}, {inputs})")
        speculates = needs_care(function) and not typed.has_effects
        if speculates:
            plain = write_function(module, pipeline.for_python(replace(speculate(function), name=stem)))
        docstring = "The same, where zero times an infinity or a NaN is zero." if speculates else ""
        careful = write_function(
            module, pipeline.for_python(replace(function, name=stem + "_carefully" * speculates)), docstring
        )
        target = f"{outputs}{',' * (len(typed.outputs.leaves) == 1)} = " if outputs else ""
        if speculates and not typed.written and not calls:
            run = [
                "try:",
                f"    {target}{plain}({inputs})",
                "except (ArithmeticError, ValueError):",
                f"    {target}{careful}({inputs})",
            ]
        else:
            calls += [f"{module.spell(attempt)}({plain}, {tuple(typed.written)}, {inputs})"] if speculates else []
            run = [target + " or ".join([*calls, f"{careful}({inputs})"])]
        return [
            *guard_lines(typed.guards, miss),
            *overlapping,
            *run,
            *typed.outputs.lines,
            f"return {typed.outputs.results[0][0]}",
        ]

    def kernels(self) -> str:
        """Kernels for the example's small extents, for any extents, and for awkward indices. Each compiles when needed."""
        from ssagrad.native.caller import write_kernel
        from ssagrad.native.kernel import ANY_EXTENT, KernelBuilder, NotNative, small_extents

        typed = self.specialise(Module(), frugal=True)
        function = speculate(pipeline.optimised(typed.function), for_python=False)
        extents = small_extents([source.example for source in typed.guards.inputs.values()])
        general = tuple((ANY_EXTENT,) * len(each) for each in extents)
        is_small = any(extent is not None for each in extents for extent in each)
        names = []
        for wanted, cautious in [*[(extents, False)] * is_small, (general, False), (general, True)]:
            try:
                kernel = KernelBuilder(function, wanted, cautious)
            except NotNative:
                continue
            names.append(write_kernel(self.module, kernel)[0])
            if not kernel.assumes and wanted is general:
                break
        if not names:
            return ""
        name = self.module.namer.new("KERNELS")
        self.module.define(
            f"{name} = [{', '.join(f'{self.module.spell(Workspace)}({each}).run' for each in names)}]", []
        )
        return name

    def prepare_untyped(self) -> None:
        function = self.derived.function
        if self.is_given:
            self.needed = rehearse(function, (*self.args, *self.kwargs.values()), tuple(self.kwargs), self.positions())
        elif hasattr(function, "__code__"):
            try:
                lower(function.__code__, function.__globals__)
            except NoSource as error:
                raise refusal(drivers.definition_site(function), error.problem, error.remedy) from None
        self.reach = Reach()

    def type_checks(self) -> list[str]:
        """Untyped code would take anything, but the module promises no more than its examples."""
        if not self.is_given:
            unannotated = [
                name
                for name, each in self.signature.parameters.items()
                if each.default is each.empty and each.annotation is each.empty and is_numeric(self.examples[name])
            ]
            return [
                f"{self.module.spell(require_numbers)}({', '.join(f'{name}={name}' for name in unannotated)})"
            ] * bool(unannotated)
        guards = Guards(self.module, exporting=True)
        for name, example in self.examples.items():
            if self.signature.parameters[name].default is inspect.Parameter.empty and (
                is_numeric(example) or type(example) in (list, tuple, dict, str)
            ):
                guards.require_type(guards.adopt(name, example))
        return guard_lines(guards, f"raise TypeError({self.type_message()!r})")

    def write_untyped(self, program: str) -> None:
        spell, derived = self.linker.spell, self.derived
        kinds = {name: each.kind for name, each in self.signature.parameters.items()}
        given = [
            f"*{name}"
            if kind is inspect.Parameter.VAR_POSITIONAL
            else f"*{name}.values()"
            if kind is inspect.Parameter.VAR_KEYWORD
            else name
            for name, kind in kinds.items()
        ]
        names = [
            f"*{name}" if kind is inspect.Parameter.VAR_KEYWORD else repr(name)
            for name, kind in kinds.items()
            if kind >= inspect.Parameter.KEYWORD_ONLY
        ]
        call = ", ".join(
            [
                program,
                spell(derived.function, "", kinds, False),
                f"[{', '.join(given)}]",
                f"({''.join(f'{name}, ' for name in names)})",
                str(self.positions()),
                str(derived.has_aux),
            ]
        )
        y, gradients = (self.module.namer.new(hint) for hint in ("y", "gradients"))
        result = gradients if isinstance(derived.wrt, tuple) else f"{gradients}[0]"
        lines = [
            f"with {spell(Headroom, '', kinds, False)}():",
            f"    {y}, {gradients} = {spell(drivers.value_and_gradients, '', kinds, False)}({call})",
        ]
        returned = f"{y}, {result}" if derived.with_value else f"{result}, {y}[1]" if derived.has_aux else result
        self.module.define(
            f"def {self.untyped}({self.parameters()}):", [*self.type_checks(), *lines, f"return {returned}"]
        )


def attempt_export(
    requests: Sequence[Request], backend: str, user_modules: list[str] | None, found: dict[str, None]
) -> Exported:
    module = Module()
    linker = Linker(module, user_modules)
    exporters = [FunctionExporter(linker, request, backend) for request in requests]
    for exporter in exporters:
        found[getattr(exporter.original, "__module__", "")] = None
        module.namer.taken.update(exporter.signature.parameters)
    for exporter in exporters:
        exporter.write()
    module.prepend(linker.flush())
    if untyped := [exporter for exporter in exporters if exporter.reach is not None]:
        reach, needed = Reach(), [each for exporter in untyped for each in exporter.needed]
        reach.add(
            *(exporter.derived.function for exporter in untyped),
            *(tuple(exporter.examples.values()) for exporter in untyped),
            *ALWAYS,
        )
        known = {id(code) for function in reach.functions.values() for code in codes_of(function).values()}
        reach.add(*(each for each in needed if id(getattr(each, "__code__", None)) not in known))
        found.update(reach.modules)
        if user_modules is None and any(holds_users_code(exporter.examples) for exporter in untyped):
            raise NeedsImport("an argument holds the user's objects")
        program = UntypedProgram(linker, reach, needed)
        for exporter in untyped:
            exporter.write_untyped(program.name)
        for statement in [*linker.flush(), *program.statements]:
            module.define(statement, [])
    checks = linker.import_checks()
    for statement in [*linker.flush(), *checks]:
        module.define(statement, [])
    files = dict.fromkeys(
        os.path.basename(site.file) for exporter in exporters for site in drivers.definition_site(exporter.original)
    )
    module.prepend(
        [
            syntax.docstring(f"{HEADER} from {', '.join(files) or 'a function'}. Do not edit it; write it again."),
            *filter(None, ["\n".join(module.import_lines())]),
        ]
    )
    if untyped:
        module.define(f"SOURCE_LINES = {module.positions()!r}", [])
    return Exported(module.text().lstrip("\n"), list(linker.imported))


def holds_users_code(value: Any) -> bool:
    reach = Reach()
    reach.add(value)
    return bool(reach.modules)


def export_module(requests: Sequence[Request], backend: str = "python") -> Exported:
    if backend not in ("python", "native"):
        raise ValueError(f"the backend of an exported module must be 'python' or 'native', not {backend!r}")
    found: dict[str, None] = {}
    try:
        with Headroom():
            try:
                return attempt_export(requests, backend, None, found)
            except NeedsImport:
                importable = [
                    name for name in found if name != "__main__" and getattr(sys.modules.get(name), "__file__", None)
                ]
                return attempt_export(requests, backend, importable, found)
    except CannotLink as error:
        function = requests[0].function
        site = drivers.definition_site(function.innermost() if isinstance(function, Derived) else function)
        raise refusal(
            site,
            f"This cannot be exported: {error}.",
            "Define it at the top of a module that can be imported, or use it through ssagrad.",
        ) from None


def export(
    f: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: dict[str, Any] | None = None,
    *,
    wrt: Wrt = 0,
    backend: str = "python",
) -> str:
    """The text of a module that defines `grad_<name>` and `value_and_grad_<name>`, and never imports ssagrad.

    `args` and `kwargs` are examples, which give the types. If `f` is itself a derivative, the module defines that.
    """
    return export_module([Request(f, args, kwargs, wrt)], backend).text
