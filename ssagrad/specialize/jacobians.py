"""Jacobians of typed functions without effects: a loop over columns or rows, which can be native as a whole."""

from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import Const, Region
from ssagrad.runtime import drivers, intrinsics, jacobians
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.static import Static, is_number


def by_columns(function: Any, x: Any, y: Any) -> Any:
    columns = np.empty((np.size(x), np.size(y)))
    for k in range(np.size(x)):
        direction = np.zeros(np.size(x))
        direction[k] = 1.0
        columns[k] = np.ravel(drivers.value_and_tangent(None, function, (x,), (np.reshape(direction, np.shape(x)),))[1])
    return columns.T.copy()


def by_rows(function: Any, x: Any, y: Any) -> Any:
    rows = np.empty((np.size(y), np.size(x)))
    for k in range(np.size(y)):
        pulled = drivers.value_and_gradients(None, lambda x: np.ravel(function(x))[k], (x,), (), (0,), False)
        rows[k] = np.ravel(pulled[1][0])
    return rows


def jacobian_at(function: Any, args: tuple, names: tuple[str, ...], wrt: int, mode: str, y: Any) -> Any:
    def of_one(x: Any) -> Any:
        given, count = (*args[:wrt], x, *args[wrt + 1 :]), len(args) - len(names)
        return function(*given[:count], **dict(zip(names, given[count:])))

    x = args[wrt]
    is_wide = mode == "reverse" or mode == "auto" and (np.ndim(y) == 0 or np.size(x) > 2 * np.size(y))
    result = np.reshape(by_rows(of_one, x, y) if is_wide else by_columns(of_one, x, y), np.shape(y) + np.shape(x))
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
    has_effects = any(op.prim is intrinsics.external for op in all_ops(call))
    if has_effects or spec.changed_since(heap) or any(map(aliases.is_written, call.free())):
        raise Untypable("a function with effects must run only once")
    if not is_number(y) or y.type.dtype != float:
        raise Untypable("a Jacobian is taken of something other than floats")
    return spec.call_on(jacobian_at, function, args, names, Const(position), mode, y)
