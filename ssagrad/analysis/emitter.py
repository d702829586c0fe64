"""A builder for typed IR, which infers types and folds what is known."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.inference import infer
from ssagrad.ir import types
from ssagrad.ir.builder import Builder, operand
from ssagrad.ir.nodes import Const, Operand, Value
from ssagrad.ir.types import Array, Scalar, Tuple, Type, kind_of
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.binding import call_plainly

PRODUCTS = (operator.mul, primitives.scale)


def range_bounds(args: Sequence[Operand]) -> list[Operand]:
    """The start, stop and step of `range(*args)`."""
    return [Const(0), *args, Const(1)] if len(args) == 1 else [*args, Const(1)][:3]


def number(arg: Any) -> Any:
    """The value of a numeric constant, or None."""
    return arg.value if isinstance(arg, Const) and isinstance(arg.type, Scalar) else None


def is_literal(arg: Operand) -> bool:
    """Whether it is a constant other than an array."""
    return isinstance(arg, Const) and not isinstance(arg.type, Array)


class Emitter(Builder):
    def apply(self, prim: Any, *given: Any, keywords: tuple[str, ...] = (), name: str = "") -> Operand:
        """Append a call of a primitive without effects."""
        args = [operand(arg) for arg in given]
        if self.derived and not keywords:
            prim = never_raising(prim, args)
            if (simpler := self.simplify(prim, args)) is not None:
                return simpler
        if all(map(is_literal, args)) and (folded := fold(prim, args, keywords)):
            return folded
        return self.emit(prim, *args, type=self.result_type(prim, args, keywords), keywords=keywords, name=name)

    def unchecked(self, prim: Any, *args: Any) -> Operand:
        """An operation that is known not to raise."""
        derived, self.derived = self.derived, True
        try:
            return self.apply(prim, *args)
        finally:
            self.derived = derived

    def result_type(self, prim: Any, args: list[Operand], keywords: tuple[str, ...]) -> Type:
        if prim is intrinsics.make_tuple:
            return Tuple(tuple(arg.type for arg in args))
        if prim is operator.getitem and isinstance(args[0].type, Tuple):
            return args[0].type.items[number(args[1])]
        return {slice: types.SLICE, range: types.RANGE}.get(prim) or infer(prim, args, keywords, self.derived)

    def simplify(self, prim: Any, args: list[Operand]) -> Operand | None:
        """Algebra that is exact. It may return an operand itself, so it is only for values that nobody writes to."""
        if len(args) != 2:
            return None
        for x, c in (args, args[::-1]):
            value, fits = number(c), kind_of(x.type) in "fc" or type(number(c)) is int and kind_of(x.type) == "i"
            if prim in PRODUCTS and fits and value in (1, -1) and not isinstance(value, complex):
                return x if value == 1 else self.apply(operator.neg, x)
            if prim is primitives.scale and value and np.isfinite(value):
                return self.apply(operator.mul, *args)
            if prim is operator.add and fits and value == 0 or prim is operator.sub and fits and number(args[1]) == 0:
                return args[0] if prim is operator.sub else x
        if prim in (operator.pow, primitives.power) and number(args[1]) in (1, 2) and kind_of(args[0].type) in "fc":
            return args[0] if number(args[1]) == 1 else self.apply(operator.mul, args[0], args[0])
        return None

    def shape(self, value: Operand) -> Operand:
        if isinstance(value, Const):
            return Const(np.shape(value.value))
        if not isinstance(value.type, Array) or not value.type.ndim:
            return Const(())
        return self.emit(primitives.shape_of, value, type=Tuple((types.INT,) * value.type.ndim))

    def zeros(self, shape: Operand, dtype: Any, name: str = "") -> Value:
        assert isinstance(shape.type, Tuple)
        options = () if dtype == np.float64 else (np.dtype(dtype),)
        return self.emit(np.zeros, shape, *options, type=Array(np.dtype(dtype), len(shape.type.items)), name=name)

    def copy(self, value: Operand) -> Operand:
        return self.emit(np.ndarray.copy, value, type=value.type) if isinstance(value.type, Array) else value

    def placeholder(self, type_: Type) -> Operand:
        """A value of a type, for a variable that nothing will read."""
        if isinstance(type_, Array):
            result = self.zeros(Const((0,) * type_.ndim), type_.dtype)
            self.region.ops[-1].derived = True
            return result
        return Const(min(type_.classes, key=str)(0)) if isinstance(type_, Scalar) else Const(None)


def never_raising(prim: Any, args: list[Operand]) -> Any:
    """Python's scalars raise where a derivative needs an infinity."""
    on_python_numbers = all(isinstance(arg.type, Scalar) and not arg.type.is_numpy for arg in args)
    if prim not in (operator.truediv, operator.pow) or not on_python_numbers:
        return prim
    if prim is operator.truediv:
        return prim if number(args[1]) else primitives.divide
    return prim if all(isinstance(arg, Const) for arg in args) else primitives.power


def is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(is_immutable, value))
    plain = (int, float, complex, str, bytes, np.generic, np.dtype, slice, range, type, type(None), type(...))
    return isinstance(value, plain)


def fold(prim: Any, args: list[Any], keywords: tuple[str, ...]) -> Const | None:
    """The result of a pure call on constants, unless it raises or must be made anew each time."""
    if prim in (np.zeros, np.ones, np.empty, np.eye, np.full):
        return None
    try:
        with np.errstate(all="raise"):
            result = call_plainly(prim, [arg.value for arg in args], keywords)
    except Exception:
        return None
    return Const(result) if is_immutable(result) else None
