"""Forward mode in untyped code: a shadow is a tangent, computed at once from the same rules."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.runtime import calls
from ssagrad.runtime.binding import call_plainly
from ssagrad.runtime.entries import Pull, Rule
from ssagrad.runtime.intrinsics import identity
from ssagrad.runtime.memory import zeros_for
from ssagrad.runtime.primitives import scale, scatter_add
from ssagrad.runtime.reverse import Reverse, cotangent_in, gather_reads, pull_back
from ssagrad.runtime.structures import Layout, is_leaf, like, zero_like
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep


def tangent_for(value: Any, terms: Sequence[Any]) -> Any:
    """The sum of `terms`, as a shadow of `value`."""
    if isinstance(value, tuple):
        return tuple([tangent_for(part, [term[k] for term in terms]) for k, part in enumerate(value)])
    if not is_leaf(value):
        return None
    is_complex = type(value) is not float and np.iscomplexobj(value)
    total = zeros_for(value) if type(value) is np.ndarray else np.float64(0.0)
    for term in terms:
        total += term if is_complex else term.real
    return total


def transpose(program: Any, linear: Callable[[Any], Any], at: Any, tangent: Any) -> Any:
    """Apply the transpose of a pullback to `tangent`. `at` has the form of the pullback's argument."""
    sweep, layout = Reverse(program), Layout(at)
    sweep.typed = False
    shadows = [sweep.new_shadow(leaf) for leaf in layout.leaves]
    y, shadow = sweep.call(
        linear, None, layout.build([zero_like(leaf) for leaf in layout.leaves], keep=True), layout.shadow(shadows)
    )
    output = Layout(y)
    if type(y) is list:
        seeds = tangent
    else:
        seeds = [np.broadcast_to(tangent, np.broadcast_shapes(np.shape(y), np.shape(tangent)))]
    sweep.run_backwards(output.leaf_shadows(sweep, shadow), seeds)
    return layout.build([cotangent_in(shadow) for shadow in shadows])


class Forward(Sweep):
    mode = "forward"
    call_with = calls.call_with

    def __init__(self, program: Any) -> None:
        super().__init__(program)
        self.poison: Poison | None = None  # explains the NaN, if one reaches the result

    def derive(self, callee: Any, rule: Rule, plan: Sequence[Pull], call: Call, y: Any) -> Any:
        with np.errstate(all="ignore"):
            if rule.linear and len(rule.pulls) < len(plan):  # linear in all of its `*args` together
                args = list(call.args)
                for position, _, _ in plan:
                    given = call.shadows[position]
                    args[position] = zero_like(args[position]) if given is None else given
                return tangent_for(y, [call_plainly(callee, args, call.names)])
            return tangent_for(
                y, [self.term(callee, rule, pull, call, y) for pull in plan if call.shadows[pull.position] is not None]
            )

    def term(self, callee: Any, rule: Rule, pull: Pull, call: Call, y: Any) -> Any:
        tangent = call.shadows[pull.position]
        if rule.linear:
            return call_plainly(
                callee, [*call.args[: pull.position], tangent, *call.args[pull.position + 1 :]], call.names
            )
        held = gather_reads(pull, call, y, identity, rule.elementwise)
        if rule.elementwise:
            return scale(tangent, pull.function(*held))
        return transpose(self.program, lambda d: pull_back(pull.function, d, held), y, tangent)

    def read(self, shadow: np.ndarray, index: Any, y: Any) -> Any:
        return shadow[index]

    def write(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        shadow[index] = 0 if source is None else source if shadow.dtype.kind == "c" else source.real

    def add_at(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        scatter_add(shadow, index, source)

    def unknown(self, value: Any, poison: Poison) -> Any:
        self.poison = poison
        return tangent_for(value, [np.nan])

    def custom(self, back: Any, inputs: list[Pair], outputs: list[Any]) -> list[Any]:
        tangents = transpose(
            self.program, back, [like(output, output) for output in outputs], [pair[1] for pair in inputs]
        )
        return [tangent_for(output, [tangent]) for output, tangent in zip(outputs, tangents)]
