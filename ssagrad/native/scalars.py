"""Arithmetic on machine numbers, with the checks that keep Python's meaning."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.emitter import fold, number
from ssagrad.ir.builder import Builder, operand
from ssagrad.ir.nodes import FALSE, Const, Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import BOOL, FLOAT, INT, RANGE, Named, Numeric, Scalar, Type
from ssagrad.native import support
from ssagrad.optimize.simplify import operand_key
from ssagrad.rules.numpy.elementwise import real_sign
from ssagrad.runtime import intrinsics, primitives

POINTERS: dict[Any, Type] = {FLOAT: Named("float*"), INT: Named("int*"), BOOL: Named("bool*")}
CLASSES = {FLOAT: float, INT: int, BOOL: bool}
SIZE_BITS = 48  # of lengths and loop indices
TESTS = {*intrinsics.COMPARISONS.values()} - {operator.is_, operator.is_not}
EXACT = {operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod, operator.neg, abs}
BITWISE = {operator.and_, operator.or_, operator.xor}

NAMESAKES = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.power: operator.pow, math.pow: operator.pow, np.float_power: operator.pow, np.negative: operator.neg,
    np.remainder: operator.mod, np.floor_divide: operator.floordiv, np.absolute: abs, np.fabs: abs, math.fabs: abs,
    operator.abs: abs, np.less: operator.lt, np.less_equal: operator.le, np.greater: operator.gt,
    np.greater_equal: operator.ge, np.equal: operator.eq, np.not_equal: operator.ne, np.logical_not: operator.not_,
    primitives.divide: operator.truediv, primitives.power: operator.pow, np.isnan: math.isnan, np.isinf: math.isinf,
    np.isfinite: math.isfinite, round: np.rint, math.floor: np.floor, math.ceil: np.ceil, math.trunc: np.trunc,
    int: np.trunc, real_sign: np.sign, np.round: np.rint,
}  # fmt: skip
FROM_LIBM = (
    "sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh "
    "atan2 hypot copysign"
).split()
LIBM = {getattr(math, name) for name in (*FROM_LIBM, "erf", "erfc", "lgamma", "gamma")}
NAMESAKES |= {getattr(np, name): getattr(math, name) for name in FROM_LIBM}
FROM_NUMPY = {
    np.rint, np.floor, np.ceil, np.trunc, np.sign, np.logaddexp, np.cbrt, np.exp2,
    np.deg2rad, np.radians, np.rad2deg, np.degrees,
}  # fmt: skip
UNCHANGED = {
    float, np.float64, np.int64, bool, np.bool_, operator.truth, operator.pos, np.positive, np.conjugate, np.real,
    primitives.convert, primitives.usually, intrinsics.identity,
}  # fmt: skip


class NotNative(Exception):
    """Something that has no loop form. It stays in Python."""

    op: Op | None = None

    def blocks(self, loop: Op, function: Function) -> bool:
        """Whether a loop of the function would have no native form by itself either."""
        inside = all_ops(Region(ops=[loop]))
        return self.op is None or any((op.prim, op.loc) == (self.op.prim, self.op.loc) for op in inside)


class TooLarge(NotNative):
    def blocks(self, loop: Op, function: Function) -> bool:
        return len(list(all_ops(Region(ops=[loop])))) > len(list(all_ops(function.body))) / 4


def is_narrow(type_: Type) -> bool:
    """Whether it holds short integers. A kernel reads those from widened copies, and computes none."""
    return isinstance(type_, Numeric) and type_.dtype.kind in "iu" and type_.dtype.itemsize < 8


def machine_type(type_: Type) -> Any:
    if isinstance(type_, Numeric):
        dtypes = {np.dtype(cls) for cls in type_.classes} if isinstance(type_, Scalar) else {type_.dtype}
        if dtypes <= {np.dtype(float), np.dtype(np.int64), np.dtype(bool)}:
            return {"f": FLOAT, "i": INT, "b": BOOL}[type_.dtype.kind]
    raise NotNative(f"values of type {type_} have no native form")


class Scalars(Builder):
    """Emits each pure operation once, and integer arithmetic as far out as its operands allow."""

    substitutes: Mapping[Any, Any] = {np.cbrt: support.cube_root}  # for the functions that `compute` would call
    is_derived = False  # whether the operation being lowered is the compiler's own, and so needs no checks

    def __init__(self) -> None:
        super().__init__(derived=True)
        self.scopes: list[tuple[Region, dict[Any, Any]]] = [(self.region, {})]
        self.levels: dict[Operand, int] = {}
        self.generated: set[Op] = set()  # the loops over arrays' elements
        self.bits: dict[Operand, int] = {}
        self.least: dict[Operand, int] = {}  # lower bounds of integers, where known
        self.sums: dict[Operand, tuple[Operand, int]] = {}  # integers that are another plus a constant

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        self.scopes.append((region, {}))
        self.levels.update(dict.fromkeys(region.params, len(self.scopes) - 1))
        try:
            with super().inside(region):
                yield region
        finally:
            self.scopes.pop()

    @contextmanager
    def apart(self, region: Region) -> Iterator[None]:
        """Add to a finished region, with nothing shared or moved out of it."""
        outer = self.region, self.scopes, self.levels
        self.region, self.scopes, self.levels = region, [(region, {})], {}
        try:
            yield
        finally:
            self.region, self.scopes, self.levels = outer

    def once(self, key: Any, operands: Sequence[Operand], make: Callable[[], Any]) -> Any:
        """What `make` emits for `key`, as far out as `operands` allow."""
        level, inner = max(self.levels.get(each, 0) for each in operands), (self.region, self.scopes)
        self.region, known = self.scopes[level]
        self.scopes = self.scopes[: level + 1]
        try:
            if key not in known:
                known[key] = make()
            return known[key]
        finally:
            self.region, self.scopes = inner

    def add(self, prim: Any, args: Any, results: Any = (), regions: Any = (), keywords: tuple[str, ...] = ()) -> Op:
        op = super().add(prim, args, results, regions, keywords)
        op.derived = prim not in support.STATEFUL  # so that it is printed in its place
        self.levels.update(dict.fromkeys(op.results, len(self.scopes) - 1))
        return op

    def pure(self, prim: Any, *given: Any, type: Type) -> Operand:
        args = [operand(arg) for arg in given]
        if type in CLASSES and all(isinstance(arg, Const) for arg in args) and (folded := fold(prim, args, ())):
            return Const(CLASSES[type](folded.value))
        key = prim, *map(operand_key, args)
        for _, known in self.scopes:
            if key in known:
                return known[key]
        is_movable = (
            all(arg.type != FLOAT for arg in args)
            and prim not in (operator.floordiv, operator.mod)
            or prim is support.pointer_to
        )
        level = max(self.levels.get(arg, 0) for arg in args) if is_movable else len(self.scopes) - 1
        region, known = self.scopes[level]
        known[key] = result = Value("", type)
        region.ops.append(Op(prim, args, [result], loc=self.loc if region is self.region else None, derived=True))
        self.levels[result] = level
        return result

    def check(self, condition: Operand, how: Any = support.require) -> None:
        key = how, condition
        if number(condition) is not True and not any(key in known for _, known in self.scopes):
            self.scopes[-1][1][key] = condition
            self.add(how, [condition])

    def cast(self, value: Operand, type_: Any) -> Operand:
        if isinstance(value, Const):
            if type_ == INT and not -(2**63) <= value.value < 2**63:
                raise NotNative("an integer does not fit in 64 bits")
            return Const(CLASSES[type_](value.value))
        if value.type == type_:
            return value
        if type_ == BOOL:
            return self.pure(operator.ne, value, 0, type=BOOL)
        if value.type == BOOL:
            return self.choose(value, CLASSES[type_](1), CLASSES[type_](0))
        if value.type == FLOAT:
            self.check(self.test(operator.lt, self.pure(abs, value, type=FLOAT), 2.0**62))
        return self.pure(CLASSES[type_], value, type=type_)

    def require_exact(self, value: Operand) -> None:
        """Bail out unless a float that stands for an integer is surely that integer."""
        self.check(self.test(operator.lt, self.pure(abs, value, type=FLOAT), 2.0**53))

    def require_float(self, value: Operand, type_: Type) -> None:
        """Bail out if a number that is about to leave the kernel as a float might have been an integer."""
        if value.type == FLOAT and any(np.dtype(cls) != float for cls in getattr(type_, "classes", ())):
            self.check(self.test(operator.ne, value, self.pure(np.floor, value, type=FLOAT)))

    def test(self, prim: Any, first: Any, second: Any) -> Operand:
        if first is second and first.type == INT:
            return Const(prim(0, 0))
        bound = number(operand(second))
        if prim is operator.ge and bound is not None and self.lowest(first) is not None and self.lowest(first) >= bound:
            return Const(True)
        return self.pure(prim, first, second, type=BOOL)

    def either(self, first: Operand, second: Operand) -> Operand:
        return self.connected(operator.or_, True, first, second)

    def both(self, first: Operand, second: Operand) -> Operand:
        return self.connected(operator.and_, False, first, second)

    def connected(self, prim: Any, decisive: bool, first: Operand, second: Operand) -> Operand:
        constant, other = (first, second) if isinstance(first, Const) else (second, first)
        if not isinstance(constant, Const):
            return self.pure(prim, first, second, type=BOOL)
        return constant if bool(constant.value) == decisive else other

    def choose(self, condition: Operand, first: Any, second: Any) -> Operand:
        first, second = operand(first), operand(second)
        if isinstance(condition, Const):
            return first if condition.value else second
        return self.pure(support.select, condition, first, second, type=first.type)

    def lowest(self, value: Operand) -> Any:
        return value.value if isinstance(value, Const) else self.least.get(value)

    def width(self, value: Operand) -> int:
        return int(value.value).bit_length() if isinstance(value, Const) else self.bits.get(value, 63)

    def plus(self, first: Any, second: Any) -> Operand:
        """Arithmetic on indices, which cannot overflow."""
        first, second = sorted(map(operand, (first, second)), key=lambda each: isinstance(each, Const))
        if isinstance(first, Value) and isinstance(second, Const):
            first, shift = self.sums.get(first, (first, 0))
            second = Const(second.value + shift)
            if not second.value:
                return first
        shift = number(second) or 0
        result = (
            self.pure(operator.sub, first, -shift, type=INT)
            if shift < 0
            else self.pure(operator.add, first, second, type=INT)
        )
        if isinstance(result, Value):
            self.bits[result] = max(self.width(first), self.width(second)) + 1
            if shift:
                self.sums[result] = first, shift
            if None not in (self.lowest(first), self.lowest(second)):
                self.least[result] = self.lowest(first) + self.lowest(second)
        return result

    def minus(self, first: Any, second: Any) -> Operand:
        first, second = operand(first), operand(second)
        if isinstance(second, Const):
            return self.plus(first, -second.value)
        (left, shift), (right, other) = (self.sums.get(each, (each, 0)) for each in (first, second))
        if left is right:
            return Const(shift - other)
        result = self.pure(operator.sub, first, second, type=INT)
        self.bits[result] = max(self.width(first), self.width(second)) + 1
        return result

    def times(self, first: Any, second: Any) -> Operand:
        first, second = sorted(map(operand, (first, second)), key=lambda each: isinstance(each, Const))
        if number(second) in (0, 1):
            return first if number(second) else second
        result = self.pure(operator.mul, first, second, type=INT)
        self.bits[result] = self.width(first) + self.width(second)
        if all((self.lowest(each) or 0) >= 0 and self.lowest(each) is not None for each in (first, second)):
            self.least[result] = self.lowest(first) * self.lowest(second)
        return result

    def at_least(self, value: Operand, bound: int) -> Operand:
        result = self.choose(self.test(operator.ge, value, bound), value, bound)
        self.least[result], self.bits[result] = max(bound, self.lowest(value) or bound), self.width(value)
        return result

    def limit(self, value: Operand, bits: int) -> None:
        if self.width(value) > bits:
            self.check(self.both(self.test(operator.lt, value, 2**bits), self.test(operator.gt, value, -(2**bits))))

    def size(self, value: Operand) -> Operand:
        """Check that an integer is small enough to count with."""
        if self.width(value) > SIZE_BITS + 8:
            self.limit(value, SIZE_BITS)
        return value

    def count(
        self,
        start: Any,
        stop: Operand,
        initial: Sequence[Operand],
        body: Callable[..., Sequence[Operand]],
        name: str = "k",
    ) -> list[Value]:
        """A loop from `start` up to `stop`, whose body takes the index and the carried values."""
        index, carried = Value(name, INT), [Value("", value.type) for value in initial]
        self.least[index], self.bits[index] = 0, SIZE_BITS
        steps = self.emit(range, *([start] if number(operand(start)) != 0 else []), stop, type=RANGE)
        with self.inside(Region([index, *carried])) as region:
            region.results = [FALSE, *body(index, *carried)]
        loop = self.add(Form.FOR, [steps, *initial], [Value("", value.type) for value in initial], [region])
        self.generated.add(loop)
        return loop.results

    def of_floats(self, function: Any, *args: Operand) -> Operand:
        return self.pure(self.substitutes.get(function, function), *(self.cast(arg, FLOAT) for arg in args), type=FLOAT)

    def compute(self, prim: Any, args: Sequence[Operand], result: Any, raises: bool = False) -> Operand:
        """One number from an elementwise primitive. With `raises`, it bails out where Python's scalars would raise."""
        given, prim = prim, NAMESAKES.get(prim, prim)
        is_whole = prim in (np.rint, np.floor, np.ceil, np.trunc) and len(args) == 1 and args[0].type != FLOAT
        if prim in UNCHANGED or is_whole:
            return self.cast(args[0], result)
        if prim is np.where:
            return self.choose(self.cast(args[0], BOOL), self.cast(args[1], result), self.cast(args[2], result))
        if prim in TESTS:
            common = FLOAT if FLOAT in (args[0].type, args[1].type) else INT
            for arg in args:  # Python compares an integer with a float exactly
                if common == FLOAT and arg.type == INT and self.width(arg) > 53:
                    self.require_exact(self.cast(arg, FLOAT))
            return self.test(prim, self.cast(args[0], common), self.cast(args[1], common))
        if prim is operator.not_ or prim is operator.invert and result == BOOL:
            return self.pure(operator.not_, self.cast(args[0], BOOL), type=BOOL)
        if prim in (math.isnan, math.isinf, math.isfinite):
            return self.pure(prim, self.cast(args[0], FLOAT), type=BOOL)
        if prim in LIBM or prim in FROM_NUMPY and len(args) == getattr(prim, "nin"):
            value = self.of_floats(prim, *args)
            if prim is np.sign:  # Numba's keeps the sign of a zero
                value = self.pure(operator.add, value, 0.0, type=FLOAT)
            if raises and given in LIBM:
                self.check(self.pure(math.isfinite, value, type=BOOL))
            return self.cast(value, result)
        if prim is operator.pow:
            return self.power(args[0], args[1], result, raises)
        args = [self.cast(arg, result) for arg in args]
        if result == BOOL:
            logical = {
                np.logical_and: operator.and_,
                np.logical_or: operator.or_,
                operator.mul: operator.and_,
                operator.add: operator.or_,
            }
            if (prim := logical.get(prim, prim)) in BITWISE:
                return self.pure(prim, *args, type=BOOL)
        elif (computed := self.arithmetic(prim, args, result, raises)) is not None:
            return computed
        raise NotNative(f"`{getattr(given, '__name__', given)}` has no native form")

    def arithmetic(self, prim: Any, args: list[Operand], result: Any, raises: bool) -> Operand | None:
        if prim is np.square:
            prim, args = operator.mul, args * 2
        if prim in (np.maximum, np.minimum):
            wins = self.test(operator.ge if prim is np.maximum else operator.le, *args)
            return self.choose(self.either(wins, self.test(operator.ne, args[0], args[0])), *args)
        if prim in (operator.floordiv, operator.mod) or prim is operator.truediv and raises:
            self.check(self.test(operator.ne, args[1], 0))
        if result == INT and prim in (operator.add, operator.sub, operator.mul, primitives.scale):
            prim = operator.mul if prim is primitives.scale else prim
            value = {operator.add: self.plus, operator.sub: self.minus, operator.mul: self.times}[prim](*args)
            if self.width(value) > 63 and not self.is_derived:
                if prim is operator.mul:
                    estimate = self.pure(prim, *(self.cast(arg, FLOAT) for arg in args), type=FLOAT)
                    self.check(self.test(operator.lt, self.pure(abs, estimate, type=FLOAT), 2.0**62))
                else:
                    for arg in args:
                        self.limit(arg, 62)
                self.bits.pop(value, None)
            return self.cast(value, INT)
        if prim is primitives.scale:
            is_zero = self.either(*(self.test(operator.eq, arg, 0.0) for arg in args))
            return self.choose(is_zero, 0.0, self.pure(operator.mul, *args, type=FLOAT))
        if prim is operator.mul and 1 in map(number, args):
            return args[number(args[0]) == 1]
        if prim in EXACT or result == INT and prim in BITWISE:
            if result == INT and prim in (abs, operator.neg, operator.floordiv) and not self.is_derived:
                self.limit(args[0], 62)
            value = self.pure(prim, *args, type=result)
            if prim is operator.mod and result == INT and (self.lowest(args[1]) or 0) > 0:
                self.least[value] = 0
            return value
        return None

    def power(self, base: Operand, exponent: Operand, result: Any, raises: bool) -> Operand:
        known, is_integer = number(exponent), base.type != FLOAT and exponent.type != FLOAT
        if known in range(-16, 17):
            value, square, count = self.cast(Const(1), result), self.cast(base, result), abs(int(known))
            while count:
                value = self.compute(operator.mul, [value, square], result) if count & 1 else value
                square = self.compute(operator.mul, [square, square], result) if count > 1 else square
                count >>= 1
            value = value if known >= 0 else self.pure(operator.truediv, 1.0, value, type=FLOAT)
        elif known == 0.5:
            value = self.of_floats(math.sqrt, base)
        else:
            value = self.of_floats(math.pow, base, exponent)
            if is_integer:  # only small results are exact, and NumPy's integers refuse negative exponents
                self.require_exact(value)
                self.check(self.test(operator.ge, exponent, 0) if result == INT else Const(True))
        if raises and value.type == FLOAT:
            self.check(self.pure(math.isfinite, value, type=BOOL))
        return self.cast(value, result)
