"""What the forward and reverse transforms of typed IR have in common."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ssagrad.analysis.activity import find_active
from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import folds_vector, is_view, rule_of
from ssagrad.analysis.emitter import Emitter
from ssagrad.analysis.inference import Untypable
from ssagrad.analysis.shapes import Shapes
from ssagrad.ir.nodes import Const, Op, Operand, Region, Value
from ssagrad.ir.types import Array, Scalar, Type, kind_of
from ssagrad.rules.numpy.diagonals import diagonal_view
from ssagrad.runtime import primitives
from ssagrad.runtime.entries import Pull, Read
from ssagrad.runtime.surgery import stop_gradient

REAL = Scalar(frozenset({float, np.float64}))
COMPLEX = Scalar(frozenset({complex, np.complex128}))
# Unlike `reshape`, these give views whatever the layout.
ALWAYS_VIEWS = (operator.getitem, np.transpose, np.real, np.imag, diagonal_view)


class Compiler(Emitter):
    """An emitter that can also inline the functions that rules are written as."""

    def compute(self, function: Callable[..., Any], *args: Operand) -> Operand:
        raise NotImplementedError


def derivative_type(value: Operand) -> Type:
    return value.type if isinstance(value.type, Array) else COMPLEX if kind_of(value.type) == "c" else REAL


def derivative_name(value: Operand) -> str:
    return f"d_{value.name}" if isinstance(value, Value) and value.name else ""


def named_after(value: Operand, derivative: Operand) -> Operand:
    """Name the derivative of `value`, unless it has a name."""
    if isinstance(derivative, Value) and not derivative.name:
        derivative.name = derivative_name(value)
    return derivative


def derivative_phis(values: Iterable[Operand]) -> list[Value]:
    return [Value(derivative_name(value), derivative_type(value)) for value in values]


def has_elementwise_rule(op: Op) -> bool:
    rule = rule_of(op)
    return rule is not None and rule.elementwise


class Transform:
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value], exposed: Iterable[Operand] = ()) -> None:
        self.code: Compiler = code
        self.aliases, self.shapes = Aliases(region, exposed), Shapes(region)
        self.active = find_active(region, inputs, self.aliases)

    def in_memory(self, value: Operand) -> bool:
        """Whether an array's derivative must be memory too, which follows it through views, phi nodes and calls."""
        return value in self.active and isinstance(value.type, Array) and self.aliases.is_shared(value)

    def mirrors(self, op: Op) -> bool:
        """Whether the same operation on the derivative of its argument gives a view that stands for its result."""
        if not is_view(op) or op.prim is stop_gradient:
            return False
        if op.prim in ALWAYS_VIEWS and (op.prim is not np.imag or kind_of(op.args[0].type) == "c"):
            return True
        if self.aliases.may_be_copy(op):
            return False
        if not folds_vector(op):
            raise Untypable("an array is written while it may or may not share memory with a reshaped one")
        return True

    def shape(self, value: Operand) -> Operand:
        return self.code.shape(self.shapes.root(value))

    def zero(self, value: Operand, shape: Operand | None = None) -> Operand:
        if isinstance(value.type, Array):
            return self.code.zeros(shape or self.shape(value), value.type.dtype, derivative_name(value))
        return Const(0j if kind_of(value.type) == "c" else 0.0)

    def read(self, op: Op, read: Read) -> Operand:
        """What a pull asks for."""
        source: Operand
        if isinstance(read.source, int):
            source = op.result if read.source < 0 else op.args[read.source]
        else:
            source = Const(read.source.value)
        return self.shape(source) if read.shape_only else source

    def partial(self, op: Op, pull: Pull, held: list[Operand]) -> Operand:
        """The partial derivative of an elementwise operation."""
        dtype = np.result_type(getattr(op.result.type, "dtype"), 1.0)
        held = [
            self.code.apply(primitives.convert, each, dtype)
            if primitives.is_short_integer(getattr(each.type, "dtype", None))
            else each
            for each in held
        ]
        return self.code.compute(pull.function, *held)

    def conjugate(self, value: Operand) -> Operand:
        return self.code.apply(np.conjugate, value) if kind_of(value.type) == "c" else value

    def pull_back(self, pull: Callable[..., Any], cotangent: Operand, held: list[Operand]) -> Operand:
        return self.conjugate(self.code.compute(pull, self.conjugate(cotangent), *held))

    def fit(self, derivative: Operand, value: Operand) -> Operand:
        """Give a derivative of the right shape the kind of number that `value` has."""
        code = self.code
        if kind_of(derivative.type) == "c" != kind_of(value.type):
            derivative = code.apply(np.real, derivative)
        if not isinstance(value.type, Array):
            return code.apply(np.sum, derivative) if isinstance(derivative.type, Array) else derivative
        if not isinstance(derivative.type, Array):
            derivative = code.apply(primitives.spread, derivative, ())
        if derivative.type == value.type:
            return derivative
        return code.apply(primitives.convert, derivative, value.type.dtype)
