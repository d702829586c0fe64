"""Which arrays surely have the same shape."""

import numpy as np

from ssagrad.analysis.effects import all_ops, is_elementwise
from ssagrad.ir.nodes import Op, Operand, Region
from ssagrad.ir.types import Array
from ssagrad.runtime import primitives
from ssagrad.runtime.surgery import stop_gradient

SHAPE_ARGUMENT = {np.zeros: 0, primitives.spread: 1, primitives.unbroadcast: 1}


class Shapes:
    """Gives each array a representative: an array of the same shape that was made no later."""

    def __init__(self, region: Region | None = None) -> None:
        self.roots: dict[Operand, Operand] = {}
        self.measured: dict[Operand, Operand] = {}  # the array that each shape was taken from
        for op in all_ops(region) if region else ():
            self.add(op)

    def root(self, value: Operand) -> Operand:
        return self.roots.get(value, value)

    def add(self, op: Op) -> None:
        if len(op.results) != 1 or op.regions:
            return
        if op.prim is primitives.shape_of:
            self.measured[op.result] = self.root(op.args[0])
        elif op.prim in SHAPE_ARGUMENT and op.args[SHAPE_ARGUMENT[op.prim]] in self.measured:
            self.roots[op.result] = self.measured[op.args[SHAPE_ARGUMENT[op.prim]]]
        elif isinstance(op.result.type, Array) and (op.prim in (np.ndarray.copy, stop_gradient) or is_elementwise(op)):
            roots = {self.root(arg) for arg in op.args if isinstance(arg.type, Array)}
            if len(roots) == 1:
                self.roots[op.result] = roots.pop()
