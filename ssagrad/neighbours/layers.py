"""A NumPy function as another framework sees it: a map between flat lists of arrays, with a pullback."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.program import program_for
from ssagrad.runtime import drivers
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.structures import Layout


def own_copy(array: Any) -> Any:
    """A copy that the function may write to. An array without dimensions becomes a number."""
    return np.array(array)[()] if np.ndim(array) == 0 else np.array(array)


def pull(
    function: Any, args: Sequence[Any], kwargs: dict[str, Any], wanted: Sequence[Any], backend: str
) -> tuple[Any, Callable[[Any], list[np.ndarray]]]:
    """The result of a call, and a map from its cotangent to those of `wanted`, which are leaves of the arguments."""
    given, keys = [*args, *kwargs.values()], {id(leaf) for leaf in wanted}
    layouts = {k: layout for k, layout in enumerate(map(Layout, given)) if not keys.isdisjoint(map(id, layout.leaves))}
    with Headroom():
        y, back = drivers.vjp(program_for(backend), function, given, tuple(kwargs), list(layouts), reusable=True)

    def back_to_leaves(seed: Any) -> list[np.ndarray]:
        found: dict[int, Any] = {}
        with Headroom():
            for layout, gradient in zip(layouts.values(), back(seed)):
                found.update(zip(map(id, layout.leaves), layout.match(gradient, "the gradient")))
        return [np.asarray(found[id(leaf)]) for leaf in wanted]

    return y, back_to_leaves
