"""Estimate how long Python would take over a call, from the sizes of its inputs. No clock is read."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.effects import MEASURES, is_view
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region
from ssagrad.ir.types import Array, kind_of
from ssagrad.runtime import primitives

# In microseconds.
SCALAR_OPERATION, ARRAY_OPERATION, ELEMENT = 0.04, 0.7, 0.001
WHILE_TRIPS, NOW_AND_THEN = 20, 0.1
TOUCHING_FEW = (*MEASURES, operator.getitem, operator.setitem, *primitives.UPDATES)
COUNTING = {operator.add, operator.sub, operator.mul, operator.floordiv, operator.neg, range}


class Estimate:
    """Follows integers and shapes through a function, taking each loop index at the middle of its range."""

    def __init__(self, function: Function, inputs: Sequence[Any]) -> None:
        self.known: dict[Operand, Any] = {}
        lengths = [1]
        for param, value in zip(function.body.params, inputs):
            if isinstance(value, np.ndarray):
                self.known[param] = value.shape
                lengths += value.shape
            elif isinstance(value, int | np.integer):
                self.known[param] = int(value)
                lengths.append(int(value))
        self.longest = max(lengths)
        self.loops: dict[Op, float] = {}  # the time in each loop, over the whole call
        self.times: dict[Op, float] = {}
        self.runs: dict[Op, float] = {}  # how often each operation runs, where branches are taken now and then
        self.share = 1.0
        self.open: set[Function] = set()
        self.total = self.time(function.body, 1)

    def get(self, operand: Operand) -> Any:
        if not isinstance(operand, Const):
            return self.known.get(operand)
        return np.shape(operand.value) if isinstance(operand.type, Array) else operand.value

    def time(self, region: Region, repeats: float) -> float:
        for op in region.ops:
            self.times[op], self.runs[op] = self.operation(op, repeats), repeats * self.share
        return sum(self.times[op] for op in region.ops)

    def branch(self, op: Op, repeats: float) -> float:
        share, self.share = self.share, self.share * NOW_AND_THEN
        longest = max(self.time(region, repeats) for region in op.regions)
        self.share = share
        return longest

    def operation(self, op: Op, repeats: float) -> float:
        args = [self.get(arg) for arg in op.args]
        if op.is_loop:
            return self.loop(op, args, repeats)
        if op.regions:
            return self.branch(op, repeats)
        if isinstance(op.prim, Function):
            return self.recursion(op, op.prim, args, repeats)
        shapes = [arg for arg, operand in zip(args, op.args) if isinstance(operand.type, Array) and arg is not None]
        if len(op.results) == 1:
            self.known[op.result] = self.result(op, args, shapes)
        if not any(isinstance(each.type, Array) for each in (*op.args, *op.results)):
            return repeats * SCALAR_OPERATION
        if is_view(op) or op.prim in TOUCHING_FEW:
            return repeats * 4 * SCALAR_OPERATION
        return repeats * (ARRAY_OPERATION + ELEMENT * max(map(math.prod, shapes), default=1))

    def loop(self, op: Op, args: list[Any], repeats: float) -> float:
        steps, initial = (args[0], args[1:]) if op.prim is Form.FOR else (range(WHILE_TRIPS), args)
        if not isinstance(steps, range):
            steps = range(self.longest)
        if op.prim is Form.FOR:
            self.known[op.regions[0].params[0]] = (steps.start + steps.stop) // 2
        self.known.update(zip(op.carried, initial))
        self.known.update(zip(op.results, initial))
        trips = min(max((steps.stop - steps.start) // steps.step, 0), 1e15)
        self.loops[op] = self.time(op.regions[0], repeats * trips)
        return self.loops[op]

    def result(self, op: Op, args: list[Any], shapes: list[tuple]) -> Any:
        type_ = op.result.type
        if isinstance(type_, Array):
            given = args[0] if op.prim in (np.zeros, np.ones, np.empty) else max(shapes, key=math.prod, default=None)
            given = (given,) if isinstance(given, int) else given
            return ((1,) * type_.ndim + given)[len(given) :] if isinstance(given, tuple) and None not in given else None
        if op.prim is primitives.shape_of:
            return args[0]
        if op.prim is len:
            return args[0] and args[0][0]
        if op.prim is operator.getitem and not shapes and not isinstance(op.args[0].type, Array):
            is_known = args[0] and isinstance(args[1], int) and kind_of(type_) == "i"
            return args[0][args[1]] if is_known else None
        if callable(op.prim) and op.prim in COUNTING and all(type(arg) is int for arg in args):
            divisors = args[2:] if op.prim is range else args[1:]
            if op.prim in (operator.add, operator.sub) or 0 not in divisors:
                return op.prim(*args)
        return None

    def recursion(self, op: Op, function: Function, args: list[Any], repeats: float) -> float:
        if function in self.open:
            return 0.0
        self.open.add(function)
        integers = [arg for arg in args if type(arg) is int]
        depth = max(1, *integers) if integers else self.longest
        branches = sum(each.prim is function for each in function.body.walk())
        self.loops[op] = self.time(function.body, repeats * (2 ** min(depth, 16) if branches > 1 else min(depth, 1000)))
        self.open.remove(function)
        return self.loops[op]
