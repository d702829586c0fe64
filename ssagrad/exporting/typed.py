"""The typed code of an exported function: guards, then the fastest version that gives an answer."""

from dataclasses import replace

from ssagrad import pipeline
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.ir.nodes import Function
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.runtime.exported import first_native
from ssagrad.runtime.units import attempt
from ssagrad.runtime.workspace import with_memory
from ssagrad.specialize.entry import Specialisation, guard_lines


def typed_lines(module: Module, typed: Specialisation, stem: str, kernels: str, miss: str) -> list[str]:
    """A function's body, which runs `miss` if a guard fails. What it calls is added to `module` under `stem`."""
    checks = []
    for test in typed.overlap_tests():
        checks += [
            f"if {test}:",
            "    raise ValueError('an array that is written shares memory with another argument')",
        ]
    run = running_lines(module, typed, stem, kernels)
    return [
        *guard_lines(typed.guards, miss),
        *checks,
        *run,
        *typed.outputs.lines,
        f"return {typed.outputs.results[0][0]}",
    ]


def running_lines(module: Module, typed: Specialisation, stem: str, kernels: str) -> list[str]:
    """Try the native kernels, then Python that speculates, then Python that does not."""
    function, inputs, outputs = pipeline.optimised(typed.function), typed.input_names(), typed.output_names()
    target = f"{outputs}{',' * (len(typed.outputs.leaves) == 1)} = " if outputs else ""
    calls = [f"{module.spell(first_native)}({kernels}, {inputs})"] if kernels else []

    def write(version: Function, name: str, docstring: str = "") -> str:
        return write_function(module, pipeline.for_python(replace(version, name=name)), docstring)

    if not needs_care(function) or typed.has_effects:
        return [target + " or ".join([*calls, f"{write(function, stem)}({inputs})"])]
    plain = write(speculate(function), stem)
    careful = write(function, f"{stem}_carefully", "The same, where zero times an infinity or a NaN is zero.")
    if not typed.written and not kernels:
        return [
            "try:",
            f"    {target}{plain}({inputs})",
            "except (ArithmeticError, ValueError):",
            f"    {target}{careful}({inputs})",
        ]
    calls += [f"{module.spell(attempt)}({plain}, {tuple(typed.written)}, {inputs})", f"{careful}({inputs})"]
    return [target + " or ".join(calls)]


def write_kernels(module: Module, typed: Specialisation) -> str:
    """Add kernels for the example's small extents, for any extents, and for awkward indices.

    Each compiles when it is first needed. The result names their list, and is empty if there are none.
    """
    from ssagrad.native.boundary import ANY_EXTENT, small_extents
    from ssagrad.native.caller import write_kernel
    from ssagrad.native.kernel import KernelBuilder
    from ssagrad.native.scalars import NotNative

    function = speculate(pipeline.optimised(typed.function), for_python=False)
    extents = small_extents(example := [source.example for source in typed.guards.inputs.values()])
    general = tuple((ANY_EXTENT,) * len(each) for each in extents)
    is_small = any(extent is not None for each in extents for extent in each)
    names = []
    for wanted, cautious in [*[(extents, False)] * is_small, (general, False), (general, True)]:
        try:
            kernel = KernelBuilder(function, wanted, cautious, example)
        except NotNative:
            continue
        names.append(write_kernel(module, kernel)[0])
        if not kernel.assumes and wanted is general:
            break
    if not names:
        return ""
    name = module.namer.new("KERNELS")
    runs = ", ".join(f"{module.spell(with_memory)}({each})" for each in names)
    module.define(f"{name} = [{runs}]", [])
    return name
