"""Whole derivatives by way of untyped code. They are plain Python, so they can be differentiated in their turn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.errors import Location, refusal
from ssagrad.runtime.forward import Forward, tangent_for
from ssagrad.runtime.memory import is_numeric, overlap, owner_of, same_contents
from ssagrad.runtime.opaque import contents
from ssagrad.runtime.reverse import cotangent_in
from ssagrad.runtime.structures import Layout, are_same, like, zero_like
from ssagrad.runtime.sweep import Pair, Poison, Sweep


def definition_site(function: Any) -> list[Location]:
    code = getattr(getattr(function, "__func__", function), "__code__", None)
    return [Location(code.co_filename, code.co_firstlineno, f"def {code.co_name}")] if code else []


class Watch:
    """Refuses a call in which memory that is being differentiated was reached in two ways and also changed."""

    def __init__(self, sweep: Sweep, function: Any, layouts: Sequence[Layout]) -> None:
        self.sweep, self.function = sweep, function
        self.before: dict[int, Any] = {}
        for layout in layouts:
            for node in layout.containers:
                if not isinstance(node.value, tuple):
                    self.add(node.value, node.value, contents(node.value))
            for leaf in layout.leaves:
                if type(leaf) is np.ndarray:
                    self.add(leaf, owner_of(leaf), leaf.copy())
                is_in_sequence = type(leaf) is np.ndarray or isinstance(layout.root.value, (list, tuple))
                if is_in_sequence and np.result_type(leaf).kind in "iu":
                    sweep.integer_inputs, sweep.typed = True, False
            root = layout.root.value
            if not layout.leaves and hasattr(root, "shape") and not is_numeric(root):
                raise refusal(
                    definition_site(function),
                    f"A {type(root).__name__} cannot be differentiated.",
                    "Pass a NumPy array of floats.",
                )

    def add(self, value: Any, owner: Any, state: Any) -> None:
        others = self.sweep.watched.setdefault(id(owner), [])
        if any(other is value or type(value) is np.ndarray and overlap(other, value) for other in others):
            self.sweep.aliased.update({id(each): each for each in (value, *others)})
        others.append(value)
        self.before[id(value)] = state

    def check(self) -> None:
        for key, value in self.sweep.aliased.items():
            before = self.before[key]
            if type(value) is np.ndarray:
                unchanged = same_contents(value, before)
            else:
                unchanged = are_same(contents(value) or {}, before)
            if not unchanged:
                raise refusal(
                    definition_site(self.function),
                    "An argument that is being differentiated was written to, "
                    "and its memory is also reached in another way.",
                    "Pass a copy of it.",
                )


def run(
    sweep: Sweep,
    function: Any,
    args: Sequence[Any],
    names: tuple[str, ...],
    layouts: dict[int, Layout],
    shadows: dict[int, list],
) -> Pair:
    """Call `function`, where the leaves of some arguments have shadows."""
    watch = Watch(sweep, function, list(layouts.values()))
    flat: list[Any] = []
    for position, arg in enumerate(args):
        flat += arg, layouts[position].shadow(shadows[position]) if position in layouts else None
    pair = sweep.call_with(names, function, None, *flat)
    if sweep.refusal is not None:
        raise sweep.refusal
    watch.check()
    return pair


def vjp(
    program: Any,
    function: Any,
    args: Sequence[Any],
    names: tuple[str, ...],
    positions: Sequence[int],
    has_aux: bool = False,
    reusable: bool = False,
) -> tuple[Any, Callable[[Any], tuple]]:
    """The result of a call, and its pullback to the arguments at `positions`."""
    sweep, layouts = program.reverse(program, reusable), {position: Layout(args[position]) for position in positions}
    shadows = {position: [sweep.new_shadow(leaf) for leaf in layout.leaves] for position, layout in layouts.items()}
    y, shadow = run(sweep, function, args, names, layouts, shadows)
    if has_aux and not (isinstance(y, (tuple, list)) and len(y) == 2):
        raise TypeError(f"with has_aux=True the function must return a pair (value, aux), not a {type(y).__name__}")
    main, shadow = (y[0], (sweep.find(y, shadow) or [None])[0]) if has_aux else (y, shadow)
    if type(shadow) is Poison and not isinstance(main, str):
        raise shadow.error()
    output = Layout(main)
    results = output.leaf_shadows(sweep, shadow)

    def back(seed: Any) -> tuple:
        sweep.run_backwards(results, output.match(seed, "the cotangent"))
        gradients = []
        for position in positions:
            pairs = zip(layouts[position].leaves, shadows[position])
            gradients.append(layouts[position].build([like(leaf, cotangent_in(own)) for leaf, own in pairs]))
        return tuple(gradients)

    return y, back


def require_real_scalar(y: Any) -> None:
    if not is_numeric(y) or np.ndim(y) or np.iscomplexobj(y):
        found = f"an array of shape {y.shape}" if np.ndim(y) and is_numeric(y) else f"a {type(y).__name__}"
        raise TypeError(
            f"a gradient needs a real scalar result, but the function returned {found}; "
            "use ssagrad.jacobian or ssagrad.pullback"
        )


def require_shape(found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if found != wanted:
        raise ValueError(f"a tangent should have the shape {wanted} of its argument, not {found}")


def value_and_gradients(
    program: Any, function: Any, args: Sequence[Any], names: tuple[str, ...], positions: Sequence[int], has_aux: bool
) -> tuple[Any, tuple]:
    y, back = vjp(program, function, args, names, positions, has_aux)
    require_real_scalar(y[0] if has_aux else y)
    return y, back(1.0)


def value_and_tangent(program: Any, function: Any, args: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    if not isinstance(args, (tuple, list)) or not isinstance(tangents, (tuple, list)) or len(args) != len(tangents):
        raise TypeError("jvp takes a tuple of arguments and a tuple with one tangent for each")
    layouts = {position: Layout(args[position]) for position, tangent in enumerate(tangents) if tangent is not None}
    sweep, shadows = Forward(program), {}
    for position, layout in layouts.items():
        given = layout.match(tangents[position], f"the tangent of argument {position}")
        shadows[position] = [
            None if each is None else tangent_for(leaf, [each]) for leaf, each in zip(layout.leaves, given)
        ]
    y, shadow = run(sweep, function, args, (), layouts, shadows)
    if type(shadow) is Poison and not isinstance(y, str):
        raise shadow.error()
    output = Layout(y)
    leaves = [
        zero_like(leaf) if own is None else like(leaf, own)
        for leaf, own in zip(output.leaves, output.leaf_shadows(sweep, shadow))
    ]
    if sweep.poison is not None and any(np.isnan(leaf).any() for leaf in leaves):
        raise sweep.poison.error()
    return y, output.build(leaves)
