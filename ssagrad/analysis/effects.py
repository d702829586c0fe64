"""What a typed operation does besides giving its results."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ssagrad.analysis.inference import is_basic_index
from ssagrad.ir.nodes import Const, Form, Function, Op, Region, Slot, reachable
from ssagrad.ir.types import Array, Scalar, Tuple, Type, kind_of
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.entries import Rule
from ssagrad.runtime.surgery import stop_gradient

WRITES = {operator.setitem, primitives.add_to, primitives.subtract_from, primitives.scatter_add}
TAPE_ACCESS = {intrinsics.push, intrinsics.pop}
MEASURES = (primitives.shape_of, len)  # they read an array's shape, and not its contents
MAY_RETURN_ARGUMENT = {primitives.unbroadcast, stop_gradient}
MAY_COPY = {np.reshape, np.ravel, primitives.unbroadcast}  # views for some layouts or shapes only
TOTAL = {operator.add, operator.sub, operator.mul, operator.neg, operator.not_, abs, *intrinsics.COMPARISONS.values()}
BOOKKEEPING = {
    primitives.shape_of,
    intrinsics.make_tuple,
    slice,
    np.ndarray.copy,
    stop_gradient,
    float,
    len,
    primitives.usually,
}


def rule_of(op: Op) -> Rule | None:
    entry = None if isinstance(op.prim, Form | Function) else find_entry(op.prim)
    return entry.rule if entry else None


def is_elementwise(op: Op) -> bool:
    rule = rule_of(op)
    is_operator = op.prim in TOTAL or op.prim in intrinsics.IN_PLACE and op.prim is not operator.matmul
    is_ufunc = type(op.prim) is np.ufunc and op.prim.signature is None
    return is_operator or is_ufunc or rule is not None and rule.elementwise


def is_view(op: Op) -> bool:
    """Whether the result may share the memory of the first argument."""
    if len(op.results) != 1 or not isinstance(op.result.type, Array) or op.regions:
        return False
    if op.prim is operator.getitem:
        return is_basic_index(op.args[1].type) or isinstance(op.args[0].type, Tuple)
    rule = rule_of(op)
    return op.prim in MAY_RETURN_ARGUMENT or rule is not None and rule.view


def folds_vector(op: Op) -> bool:
    """Whether it reshapes a vector, for which NumPy never needs a copy."""
    if op.prim is not np.reshape:
        return False
    before, after = (getattr(each.type, "ndim", 0) for each in (op.args[0], op.result))
    return before == 1 and after > 0


def reads_layout_only(op: Op) -> bool:
    """Whether the result is the same whatever its argument holds at the time: a measure, or a sure view."""
    return op.prim in MEASURES or is_view(op) and op.prim not in MAY_COPY or folds_vector(op)


def follows_numpy(type_: Type) -> bool:
    """Whether arithmetic on a type warns where Python's would raise."""
    return isinstance(type_, Array) or isinstance(type_, Scalar) and type_.is_numpy


def fits_any_length(index: Any) -> bool:
    items = index if type(index) is tuple else [index]
    return all(type(item) is slice and item.step != 0 or item is None or item is ... for item in items)


def may_raise(op: Op) -> bool:
    if op.prim is Form.RAISE:
        return True
    if op.derived or isinstance(op.prim, Form | Function) or op.prim in BOOKKEEPING:
        return False
    arrays = sum(isinstance(arg.type, Array) for arg in op.args)
    if op.prim in TOTAL or type(op.prim) is np.ufunc and is_elementwise(op):
        if op.prim is np.power and kind_of(op.result.type) in "iu":
            return True
        return arrays > (0 if op.prim is operator.not_ else 1)
    if op.prim is operator.truediv:
        by_nonzero = isinstance(op.args[1], Const) and op.args[1].value != 0
        return arrays > 1 or not (by_nonzero or any(follows_numpy(arg.type) for arg in op.args))
    if op.prim is range or op.prim is primitives.stack_items:
        return arrays > 1 or op.prim is range and len(op.args) == 3 and not isinstance(op.args[2], Const)
    if op.prim is operator.getitem:
        index = op.args[1].value if isinstance(op.args[1], Const) else 0
        return not (fits_any_length(index) or isinstance(op.args[0].type, Tuple))
    return True


def is_pure(op: Op) -> bool:
    """Whether the operation is a plain call that only computes. It may read arrays, and it may raise."""
    plain = not isinstance(op.prim, Form | Function) and op.prim not in WRITES and op.prim not in TAPE_ACCESS
    return plain and op.prim not in (primitives.silence, intrinsics.make_list, intrinsics.external)


def slot_of(op: Op) -> Slot:
    """What pairs a `push` with its `pop`."""
    assert isinstance(op.args[1], Const)
    return op.args[1].value


def all_regions(region: Region) -> Iterator[Region]:
    """A region, the bodies of the functions that it calls, and all the regions within them."""
    return (inner for body in reachable(region) for inner in body.regions())


def has_effects(region: Region) -> bool:
    """Whether it writes messages or draws random numbers."""
    return any(op.prim is intrinsics.external for op in all_ops(region))


def all_ops(region: Region) -> Iterator[Op]:
    """The operations of a region and of the functions that it calls."""
    return (op for body in reachable(region) for op in body.walk())
