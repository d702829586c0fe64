"""A version of a function for the usual case, in which everything is finite.

It uses plain arithmetic where the careful version guards against zero times infinity, and raises if a NaN shows that
this mattered. So it may only be tried where running the function again does no harm.
"""

import itertools
import math
import operator
from collections import Counter
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops, all_regions
from ssagrad.analysis.emitter import number
from ssagrad.analysis.inference import is_double
from ssagrad.ir.builder import Builder, copy_function
from ssagrad.ir.nodes import TRUE, Const, Form, Function, Region, Value, reachable
from ssagrad.ir.types import BOOL, Array, kind_of
from ssagrad.optimize.cleanup import optimise
from ssagrad.rules.numpy.contractions import contract, scale_contract
from ssagrad.runtime import intrinsics, primitives

PLAIN: dict[Any, Any] = {
    primitives.scale: operator.mul,
    primitives.scale_matmul: operator.matmul,
    scale_contract: contract,
    primitives.divide: operator.truediv,
    primitives.power: operator.pow,
}
ON_SCALARS = {getattr(np, name): getattr(math, name) for name in ("sin", "cos", "exp", "log", "sqrt", "sinh", "cosh")}


def needs_care(function: Function) -> bool:
    return any(op.prim in PLAIN or op.prim is primitives.usually for op in all_ops(function.body))


def divide_directly(body: Region) -> None:
    """`d * (1 / b)` as `d / b`. Native code is better off with the reciprocal, which does not wait for `d`."""
    uses = Counter(value for each in reachable(body) for value in each.used())
    for region in all_regions(body):
        for first, second in itertools.pairwise(region.ops):
            is_reciprocal = first.prim is operator.truediv and first.derived and number(first.args[0]) == 1
            if not is_reciprocal or second.prim is not operator.mul:
                continue
            if second.args[1] is first.result and uses[first.result] == 1:
                second.prim, second.args[1] = operator.truediv, first.args[1]


def speculate(function: Function, for_python: bool = True) -> Function:
    function = copy_function(function)
    body = function.body
    for op in all_ops(body):
        op.prim = PLAIN.get(op.prim, op.prim)
        if op.prim is primitives.usually:
            op.prim, op.args = intrinsics.identity, [TRUE]
        elif for_python and op.derived and op.prim in ON_SCALARS and is_double(op.result.type):
            op.prim = ON_SCALARS[op.prim]
    builder = Builder(body, derived=True)
    aliases = Aliases(body)
    for value in dict.fromkeys([*body.results, *filter(aliases.is_written, body.params)]):
        if isinstance(value, Value) and kind_of(value.type) in "fc":
            test = (primitives.has_nan, value) if isinstance(value.type, Array) else (operator.ne, value, value)
            with builder.inside(Region()) as failure:
                builder.add(Form.RAISE, [Const(FloatingPointError)])
            builder.add(Form.IF, [builder.emit(*test, type=BOOL)], regions=[failure, Region()])
    if for_python:
        divide_directly(body)
    optimise(body)
    return function
