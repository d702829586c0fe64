"""Users' rules, in the form `y, back = rule(*args)`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.runtime.binding import call_plainly
from ssagrad.runtime.errors import call_chain, refusal
from ssagrad.runtime.opaque import describe_callee, is_active
from ssagrad.runtime.structures import Layout, zero_like
from ssagrad.runtime.sweep import Call, Pair, Sweep


class NoTangent:
    """In a rule's cotangents, marks an argument that has no derivative. None means the same."""

    def __repr__(self) -> str:
        return "NoTangent()"


class thunk:
    """In a rule's cotangents, a function of no arguments that is called only if its cotangent is needed."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self.compute = compute


def private_copy(layout: Layout) -> Any:
    """The same value in arrays of its own, which nothing else can overwrite."""
    return layout.build([np.copy(leaf) if type(leaf) is np.ndarray else leaf for leaf in layout.leaves], keep=True)


def in_parameter_order(rule: Any, call: Call) -> Call:
    """A call's arguments as the rule's parameters list them, which is the order of its cotangents."""
    if not call.names:
        return call
    order = list(inspect.signature(rule).parameters)
    count = len(call.args) - len(call.names)
    names = tuple(sorted(call.names, key=lambda name: order.index(name) if name in order else len(order)))
    positions = [*range(count), *(count + call.names.index(name) for name in names)]
    return Call([call.args[k] for k in positions], [call.shadows[k] for k in positions], names)


def cotangent_positions(rule: Any, call: Call, count: int) -> list[int] | None:
    """Where each argument's cotangent stands: a rule gives one for each argument, or one for each parameter."""
    order, positional = list(inspect.signature(rule).parameters), len(call.args) - len(call.names)
    if count == len(order) >= len(call.args) and all(name in order for name in call.names):
        return [*range(positional), *(order.index(name) for name in call.names)]
    return list(range(count)) if count == len(call.args) else None


def call_custom(sweep: Sweep, callee: Any, rule: Any, call: Call) -> Pair:
    if is_active(sweep, [rule], [None]):
        raise refusal(
            call_chain(),
            f"The rule of `{describe_callee(callee)}` can read an active value that is not among its arguments.",
            "Pass that value as an argument, so that the rule can give its cotangent.",
        )
    call = in_parameter_order(rule, call)
    layouts = [Layout(arg) for arg in call.args]
    shadows = [layout.leaf_shadows(sweep, shadow) for layout, shadow in zip(layouts, call.shadows)]
    title = f"the rule for `{describe_callee(callee)}`"
    result = call_plainly(rule, [private_copy(layout) for layout in layouts], call.names)
    if type(result) is not tuple or len(result) != 2 or not callable(result[1]):
        raise TypeError(f"{title} should return the result and a pullback function")
    output = Layout(private_copy(Layout(result[0])))

    def back(seeds: list[Any]) -> list[Any]:
        given = result[1](output.build(seeds, keep=True))
        positions = cotangent_positions(rule, call, len(given)) if isinstance(given, (tuple, list)) else None
        if positions is None:
            raise TypeError(
                f"the pullback of {title} should return a tuple of {len(call.args)} cotangents, one for each argument"
            )
        cotangents = []
        for layout, own, position in zip(layouts, shadows, positions):
            wanted = [k for k, shadow in enumerate(own) if shadow is not None]
            if wanted:
                cotangent = given[position].compute() if type(given[position]).__name__ == "thunk" else given[position]
                cotangent = None if type(cotangent).__name__ == "NoTangent" else cotangent
                leaves = layout.match(cotangent, f"in {title}, the cotangent of argument {position}")
                cotangents += [zero_like(layout.leaves[k]) if leaves[k] is None else leaves[k] for k in wanted]
        return cotangents

    inputs = [pair for layout, own in zip(layouts, shadows) for pair in zip(layout.leaves, own) if pair[1] is not None]
    return output.root.value, output.shadow(sweep.custom(back, inputs, output.leaves))
