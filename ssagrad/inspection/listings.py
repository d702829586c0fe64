"""The stages from `ssa` to `native`, as lines that know which of the user's lines they came from."""

import textwrap
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from ssagrad import pipeline
from ssagrad.autodiff.twin import make_twin
from ssagrad.codegen import syntax
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module, Namer
from ssagrad.inspection.subject import Subject, explain
from ssagrad.ir.nodes import Function, Op, Value, callees
from ssagrad.ir.printer import Printer, listing
from ssagrad.kernels import Kernel
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.runtime.errors import Location

Lines = list[tuple[str, Location | None]]


def remark(words: str) -> Lines:
    return [(syntax.comment(line), None) for line in textwrap.wrap(words, 100)]


def located(lines: Iterable[tuple[str, Op | None]]) -> Lines:
    return [(text, op.loc if op else None) for text, op in lines]


def ir_lines(function: Function, marked: Container[Value] = ()) -> Lines:
    return located(listing(function, marked))


def ssa(subject: Subject) -> Lines:
    return ir_lines(subject.lowered)


def typed(subject: Subject) -> Lines:
    return remark("Values with a star depend on what is differentiated.") + ir_lines(subject.typed[0], subject.active())


def adjoint(subject: Subject) -> Lines:
    sweeps, printer = subject.sweeps(), Printer(())
    roots = Function(f"{subject.name}_forward", sweeps.forward), Function(f"{subject.name}_pullback", sweeps.reverse)
    functions, namer = dict.fromkeys(each for root in roots for each in (root, *callees(root.body))), Namer()
    for function in functions:
        function.name = namer.new(function.name)
    lines = remark("The pullback reads values of the forward sweep, each as it was on the trip that is being reversed.")
    for function in functions:
        lines.append((f"fn {function.name}({printer.definitions(function.body.params)}):", None))
        lines += [*located(printer.lines(function.body, "  ", "return")), ("", None)]
    return lines[:-1]


def optimized(subject: Subject) -> Lines:
    return ir_lines(subject.optimised()[0])


def module_lines(module: Module) -> Lines:
    """A module's code, under its imports and a list of the other objects that it names."""
    head: Lines = [(line, None) for line in module.import_lines()]
    head += remark(f"Supplied by ssagrad: {', '.join(module.objects)}") if module.objects else []
    return head + module.lines if head else module.lines[2:]


def python(subject: Subject) -> Lines:
    function, module = subject.optimised()[0], Module()
    if Kernel(function, "python").speculates:
        write_function(module, pipeline.for_python(speculate(function)))
        careful = Function(f"{function.name}_carefully", function.body, function.loc)
        write_function(module, pipeline.for_python(careful), "Runs if that raises. Here, zero times infinity is zero.")
    else:
        write_function(module, pipeline.for_python(function))
    return module_lines(module)


def build_kernel(function: Function, inputs: Sequence[Any] | None) -> Any:
    """The kernel that is tried first, not yet compiled, or the exception that tells why there is none."""
    from ssagrad.native.boundary import ANY_EXTENT, small_extents  # Numba is slow to import
    from ssagrad.native.kernel import KernelBuilder
    from ssagrad.native.scalars import NotNative

    general = tuple((ANY_EXTENT,) * getattr(param.type, "ndim", 0) for param in function.body.params)
    usual = speculate(function, for_python=False) if needs_care(function) else function
    obstacles: tuple[type[Exception], ...] = NotNative, *pipeline.reasons_to_stay_untyped()
    try:
        return KernelBuilder(usual, general if inputs is None else small_extents(inputs), False, inputs)
    except obstacles as obstacle:
        return obstacle


def native(subject: Subject) -> Lines:
    from ssagrad.native.caller import write_kernel

    kernel, module = build_kernel(*subject.optimised(frugal=True)), Module()
    if isinstance(kernel, Exception):
        return remark(f"`{subject.name}` is not native as a whole: {explain(kernel)}. This runs.") + python(subject)
    write_kernel(module, kernel)
    return module_lines(module)


class OutlinedLoop:
    """Stands in a twin for the procedure that runs a loop."""

    def __init__(self, name: str) -> None:
        self.__name__ = f"{name}_procedure"


def twins(function: Function) -> list[Function]:
    """The untyped form of a function, and those of its loops."""
    pending = [function]

    def outline(loop: Function) -> OutlinedLoop:
        pending.append(loop)
        return OutlinedLoop(loop.name)

    return [make_twin(each, outline, each is not function) for each in pending]


def untyped(subject: Subject, reason: Exception, as_python: bool) -> Lines:
    functions, module = twins(subject.lowered), Module()
    lines = remark(
        f"`{subject.name}` is not typed as a whole: {explain(reason)}. Its twin runs, in which each value has a shadow "
        "and each call records its own pullback. Loops and callees are typed one by one, as the stage `report` tells."
        + " The types of the arguments were guessed, so examples may help."
        * (subject.given is None)
    )
    if not as_python:
        return lines + [line for function in functions for line in [("", None), *ir_lines(function)]]
    for function in functions:
        write_function(module, function)
    return lines + module_lines(module)


LISTINGS: dict[str, Callable[[Subject], Lines]] = {
    stage.__name__: stage for stage in (ssa, typed, adjoint, optimized, python, native)
}


def stage_lines(subject: Subject, stage: str) -> Lines:
    try:
        return LISTINGS[stage](subject)
    except pipeline.reasons_to_stay_untyped() as reason:
        return untyped(subject, reason, as_python=stage in ("python", "native"))
