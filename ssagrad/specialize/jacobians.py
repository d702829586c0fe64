"""Jacobians of typed functions without effects: a loop over columns or rows, which can be native as a whole."""

from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops, has_effects
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import Const, Region
from ssagrad.ir.types import Array
from ssagrad.runtime import drivers, jacobians
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.derivatives import push_forward
from ssagrad.specialize.static import Static, is_number

MOST_DIRECTIONS = 8  # in one sweep
MOST_OPERATIONS = 400  # in a function, times its directions, which is what has to be compiled


def tangents_along(function: Any, x: Any, *directions: Any) -> Any:
    """The value, and then its tangents. It exists only in typed code."""


@handles(tangents_along)
def typed_tangents_along(spec: Specialiser, _: Any, function: Static, x: Static, *directions: Static) -> Static:
    return push_forward(spec, function, [x], [[each] for each in directions])


def fill_columns(columns: Any, first: int, offsets: tuple[int, ...], function: Any, x: Any) -> None:
    directions = []
    for offset in offsets:
        direction = np.zeros(np.size(x))
        direction[first + offset] = 1.0
        directions.append(np.reshape(direction, np.shape(x)))
    for offset, tangent in zip(offsets, tangents_along(function, x, *directions)[1:]):
        columns[first + offset] = np.ravel(tangent)


def by_columns(function: Any, x: Any, y: Any, offsets: tuple[int, ...]) -> Any:
    columns, shared = np.empty((np.size(x), np.size(y))), 0
    if len(offsets) > 1:
        shared = np.size(x) - np.size(x) % len(offsets)
        for first in range(0, shared, len(offsets)):
            fill_columns(columns, first, offsets, function, x)
    for first in range(shared, np.size(x)):
        fill_columns(columns, first, (0,), function, x)
    return columns.T.copy()


def by_rows(function: Any, x: Any, y: Any) -> Any:
    rows = np.empty((np.size(y), np.size(x)))
    for k in range(np.size(y)):
        pulled = drivers.value_and_gradients(None, lambda x: np.ravel(function(x))[k], (x,), (), (0,), False)
        rows[k] = np.ravel(pulled[1][0])
    return rows


def jacobian_at(function: Any, args: tuple, names: tuple[str, ...], wrt: int, mode: str, y: Any, offsets: Any) -> Any:
    def of_one(x: Any) -> Any:
        given, count = (*args[:wrt], x, *args[wrt + 1 :]), len(args) - len(names)
        return function(*given[:count], **dict(zip(names, given[count:])))

    x = args[wrt]
    is_wide = mode == "reverse" or mode == "auto" and (np.ndim(y) == 0 or np.size(x) > 2 * np.size(y))
    matrix = by_rows(of_one, x, y) if is_wide else by_columns(of_one, x, y, offsets)
    result = np.reshape(matrix, np.shape(y) + np.shape(x))
    return result if result.ndim or isinstance(x, np.ndarray) else float(result[()])


@handles(jacobians.jacobians)
def typed_jacobian(
    spec: Specialiser, _: Any, program: Static, function: Static, args: Static, names: Static, wrt: Static, mode: Static
) -> Static:
    given, position, heap, start = spec.collect(args), spec.constant(wrt), dict(spec.heap), len(spec.region.ops)
    if isinstance(position, tuple) or not is_number(x := given[position]) or x.type.dtype != float:
        raise Untypable("a Jacobian is taken by something other than floats")
    y = spec.call(function, given, spec.constant(names))
    call = Region(ops=spec.region.ops[start:])
    aliases = Aliases(call)
    if has_effects(call) or spec.changed_since(heap) or any(map(aliases.is_written, call.free())):
        raise Untypable("a function with effects must run only once")
    if not is_number(y) or y.type.dtype != float:
        raise Untypable("a Jacobian is taken of something other than floats")
    width = MOST_OPERATIONS // (1 + sum(1 for _ in all_ops(call))) if isinstance(x.type, Array) else 1
    offsets = Const(tuple(range(min(width, MOST_DIRECTIONS))))
    return spec.call_on(jacobian_at, function, args, names, Const(position), mode, y, offsets)
