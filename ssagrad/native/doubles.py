"""Floats in LLVM's IR with Python's operators, for writing functions that have neither calls nor branches."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


class Double:
    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.value = value if isinstance(value, ir.Value) else ir.DoubleType()(value)

    def lift(self, other: Any) -> "Double":
        return other if isinstance(other, Double) else Double(self.builder, other)

    def __neg__(self) -> "Double":
        return self.lift(self.builder.fneg(self.value))

    def __add__(self, other: Any) -> "Double":
        return self.lift(self.builder.fadd(self.value, self.lift(other).value))

    def __sub__(self, other: Any) -> "Double":
        return self.lift(self.builder.fsub(self.value, self.lift(other).value))

    def __mul__(self, other: Any) -> "Double":
        return self.lift(self.builder.fmul(self.value, self.lift(other).value))

    def __truediv__(self, other: Any) -> "Double":
        return self.lift(self.builder.fdiv(self.value, self.lift(other).value))

    def call(self, name: str, *others: Any) -> "Double":
        args = [self.value, *(self.lift(other).value for other in others)]
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * len(args))
        return self.lift(
            self.builder.call(self.builder.module.declare_intrinsic(f"llvm.{name}", [ir.DoubleType()], signature), args)
        )

    def where(self, relation: str, bound: Any, then: Any, otherwise: Any) -> "Double":
        """A NaN is in no relation to anything."""
        test = self.builder.fcmp_ordered(relation, self.value, self.lift(bound).value)
        return self.lift(self.builder.select(test, self.lift(then).value, self.lift(otherwise).value))

    def sign(self) -> "Double":
        """1 or -1, for a zero too."""
        return self.lift(1.0).call("copysign", self)

    def on_bits(self, *steps: tuple[str, int]) -> "Double":
        bits = self.builder.bitcast(self.value, ir.IntType(64))
        for name, operand in steps:
            bits = getattr(self.builder, name)(bits, ir.IntType(64)(operand))
        return self.lift(self.builder.bitcast(bits, ir.DoubleType()))

    def polynomial(self, coefficients: list[float]) -> "Double":
        """By Estrin's scheme, whose chain of dependences is short. The constant comes first."""
        terms, power = [self.lift(each) for each in coefficients], self
        while len(terms) > 1:
            unpaired = terms[len(terms) // 2 * 2 :]
            terms = [high.call("fmuladd", power, low) for low, high in zip(terms[::2], terms[1::2])] + unpaired
            power = power * power
        return terms[0]


class Wide(NamedTuple):
    """A number with twice the digits, as the sum of two."""

    high: Double
    low: Double

    def times(self, high: Any, low: Any = None) -> "Wide":
        product = self.high * high
        rest = self.low.call("fmuladd", high, self.high.call("fma", high, -product))
        return Wide(product, rest if low is None else self.high.call("fmuladd", low, rest))

    def plus(self, smaller: Double) -> "Wide":
        total = self.high + smaller
        return Wide(total, (self.high - total) + smaller + self.low)

    def rounded(self) -> Double:
        return self.high + self.low


def widen(x: Double) -> Wide:
    return Wide(x, x.lift(-0.0))  # adding which does nothing


def inlined(function: Callable[..., Double]) -> Any:
    """`function`, as something that a kernel can call on floats."""

    @intrinsic
    def vector(typing: Any, *given: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return function(*(Double(builder, arg) for arg in cgutils.unpack_tuple(builder, args[0]))).value

        return types.float64(types.StarArgTuple([types.float64] * len(given))), generate

    setattr(vector, "__name__", f"vector_{function.__name__}")
    return vector
