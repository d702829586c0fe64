"""Specialise a call or a loop, and write the function through which the result is entered."""

import importlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.analysis.aliases import Aliases, flows
from ssagrad.analysis.effects import all_ops, has_effects
from ssagrad.analysis.inference import Untypable
from ssagrad.ir import verifier
from ssagrad.ir.nodes import Const, Function, Region
from ssagrad.ir.types import Array
from ssagrad.optimize.storage import close_over
from ssagrad.runtime.memory import overlap
from ssagrad.runtime.procedure import UNTYPED
from ssagrad.specialize.calls import Specialiser
from ssagrad.specialize.control import Unreachable
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.outputs import Outputs
from ssagrad.specialize.static import Static

for handlers in ("objects", "containers", "operators", "bets", "derivatives", "jacobians"):
    importlib.import_module(f"ssagrad.specialize.{handlers}")


class Specialisation:
    """Typed IR for one call, from the inputs that the guards fetch to the numbers that the outputs need."""

    def __init__(
        self, name: str, guards: Guards, run: Callable[[Specialiser], list[Static]], frugal: bool = False
    ) -> None:
        spec = Specialiser(guards, frugal)
        try:
            results = run(spec)
        except Unreachable:
            raise Untypable("the function always raises") from None
        self.guards, self.outputs = guards, Outputs(spec, results)
        body = Region(list(guards.inputs), spec.region.ops, list(self.outputs.leaves))
        close_over(body)
        self.function = Function(name, body)
        verifier.verify_if_asked(self.function)
        aliases = Aliases(body)
        self.written = [k for k, value in enumerate(body.params) if aliases.is_written(value)]
        operands = [*(source for _, _, source in flows(body)), *(arg for op in all_ops(body) for arg in op.args)]
        if any(isinstance(each, Const) and aliases.is_written(each) for each in operands):
            raise Untypable("a constant array is written")
        shared = {aliases.root(value) for value in (*body.params, *body.results) if self.outputs.gives_rows}
        if any(aliases.is_written(value) or aliases.root(value) in shared for value in spec.copied):
            raise Untypable("an array may change while it is in a list that grows")
        self.has_effects = has_effects(body)

    def overlap_tests(self) -> list[str]:
        """The code takes for granted that an input that it writes shares memory with no other."""
        sources = list(self.guards.inputs.items())
        arrays = [k for k, (value, _) in enumerate(sources) if isinstance(value.type, Array)]
        pairs = [(j, k) for j in arrays for k in arrays if j < k and (j in self.written or k in self.written)]
        return [f"{self.guards.spell(overlap)}({sources[j][1].name}, {sources[k][1].name})" for j, k in pairs]

    def input_names(self, shadows: bool = False) -> str:
        return ", ".join(source.shadow if shadows else source.name for source in self.guards.inputs.values())

    def output_names(self, shadows: bool = False) -> str:
        return ", ".join(texts[shadows] for texts in self.outputs.leaves.values())


def guard_lines(guards: Guards, miss: str) -> list[str]:
    """Lines that fetch the inputs, and run `miss` if anything is not as it was."""
    lines: list[str] = []
    for is_condition, group in itertools.groupby(guards.lines, guards.lines.__getitem__):
        lines += [f"if not ({' and '.join(group)}):", f"    {miss}"] if is_condition else group
    if all(guards.lines.values()) and all("type(" in line or "isinstance(" in line for line in guards.lines):
        return lines
    return [
        "try:",
        *(f"    {line}" for line in lines),
        "except (LookupError, AttributeError, ValueError):",
        f"    {miss}",
    ]


def load_entry(guards: Guards, parameters: Sequence[str], body: Sequence[str] | None, title: str) -> Any:
    """A function that gives None if its guards fail, and otherwise runs `body`. Without one it gives `UNTYPED`."""
    module, name = guards.module, guards.module.namer.new("enter")
    module.add(f"def {name}({', '.join(parameters)}):")
    for line in [*guard_lines(guards, "return None"), *(body or [give_up(guards)])]:
        module.add(f"    {line}")
    return module.load(f"guards of {title}")[name]


def give_up(guards: Guards) -> str:
    return f"return {guards.module.name_of(UNTYPED, 'UNTYPED')}"
