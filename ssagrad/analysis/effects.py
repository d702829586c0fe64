"""What a typed operation does besides giving its results."""

import operator
from typing import Any

import numpy as np

from ssagrad.analysis.inference import is_basic_index
from ssagrad.ir.nodes import Const, Form, Function, Op, Region, reachable
from ssagrad.ir.types import Array, Scalar, Tuple, kind_of
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.entries import Rule
from ssagrad.runtime.surgery import stop_gradient

WRITES = {operator.setitem, primitives.add_to, primitives.subtract_from, primitives.scatter_add}
TAPE_ACCESS = {intrinsics.push, intrinsics.pop}
MAY_RETURN_ARGUMENT = {primitives.unbroadcast, stop_gradient}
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
    return (
        is_operator or rule is not None and rule.elementwise or type(op.prim) is np.ufunc and op.prim.signature is None
    )


def is_view(op: Op) -> bool:
    """Whether the result may share the memory of the first argument."""
    if len(op.results) != 1 or not isinstance(op.result.type, Array) or op.regions:
        return False
    if op.prim is operator.getitem:
        return is_basic_index(op.args[1].type) or isinstance(op.args[0].type, Tuple)
    rule = rule_of(op)
    return op.prim in MAY_RETURN_ARGUMENT or rule is not None and rule.view


def may_raise(op: Op) -> bool:
    if op.prim is Form.RAISE:
        return True
    if op.derived or isinstance(op.prim, Form | Function) or op.prim in BOOKKEEPING:
        return False
    arrays = sum(isinstance(arg.type, Array) for arg in op.args)
    if op.prim in TOTAL or type(op.prim) is np.ufunc and is_elementwise(op):
        return (
            arrays > 1
            or op.prim is operator.not_
            and arrays > 0
            or op.prim is np.power
            and kind_of(op.result.type) in "iu"
        )
    if op.prim is operator.truediv:
        follows_numpy = any(
            isinstance(arg.type, Array) or isinstance(arg.type, Scalar) and arg.type.is_numpy for arg in op.args
        )
        return arrays > 1 or not (follows_numpy or isinstance(op.args[1], Const) and op.args[1].value != 0)
    if op.prim is range or op.prim is primitives.stack_items:
        return arrays > 1 or op.prim is range and len(op.args) == 3 and not isinstance(op.args[2], Const)
    if op.prim is operator.getitem:
        index = op.args[1].value if isinstance(op.args[1], Const) else 0
        only_slices = all(
            type(item) is slice and item.step != 0 or item is None or item is ...
            for item in (index if type(index) is tuple else [index])
        )
        return not (only_slices or isinstance(op.args[0].type, Tuple))
    return True


def is_pure(op: Op) -> bool:
    """Whether the operation is a plain call that only computes. It may read arrays, and it may raise."""
    plain = not isinstance(op.prim, Form | Function) and op.prim not in WRITES and op.prim not in TAPE_ACCESS
    return plain and op.prim not in (primitives.silence, intrinsics.make_list, intrinsics.external)


def all_ops(region: Region) -> Any:
    """The operations of a region and of the functions that it calls."""
    return (op for body in reachable(region) for op in body.walk())
