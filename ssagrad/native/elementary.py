"""`exp`, `log` and their kin without calls or branches, so that loops over them use vector registers.

Each is within about two units in the last place, and treats infinities, NaNs and subnormal numbers as NumPy does.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times an exponent is exact
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


class Double:
    """A float in LLVM's IR, with Python's operators."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.value = value if isinstance(value, ir.Value) else ir.DoubleType()(value)

    def lift(self, other: Any) -> "Double":
        return other if isinstance(other, Double) else Double(self.builder, other)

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
        test = self.builder.fcmp_ordered(relation, self.value, self.lift(bound).value)
        return self.lift(self.builder.select(test, self.lift(then).value, self.lift(otherwise).value))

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


def reduce_exponential(x: Double) -> tuple[Double, Double]:
    """`k` and `p` such that exp(x) = 2**k * (1 + p)."""
    k = x.call("fmuladd", 1 / math.log(2), ROUNDER) - ROUNDER
    r = k.call("fmuladd", -LN2_LOW, k.call("fmuladd", -LN2_HIGH, x))
    return k, (r * r).call("fmuladd", r.polynomial([1 / math.factorial(n) for n in range(2, 14)]), r)


def power_of_two(k: Double) -> Double:
    return (k + (ROUNDER + 1023)).on_bits(("shl", 52))


def exp_of(x: Double) -> Double:
    k, p = reduce_exponential(x.where("<", -746.0, -746.0, x.where(">", 710.0, 710.0, x)))
    half = k.call("fmuladd", 0.5, ROUNDER) - ROUNDER  # in two factors, the power reaches the subnormal numbers
    return (p + 1.0) * power_of_two(half) * power_of_two(k - half)


def tanh_of(x: Double) -> Double:
    size = x.call("fabs")
    k, p = reduce_exponential(size.where(">", 20.0, 20.0, size) * 2.0)
    rise = p.call("fmuladd", power_of_two(k), power_of_two(k) - 1.0)
    return (rise / (rise + 2.0)).call("copysign", x)


def log_of(x: Double) -> Double:
    normal = x.where("<", 2.0**-1022, x * 2.0**54, x)
    # Shifting the bits splits off a mantissa between the roots of 1/2 and 2.
    shifted = normal.on_bits(("add", 0x3FF0000000000000 - 0x3FE6A09E667F3BCD))
    bias = x.where("<", 2.0**-1022, 2.0**52 + 1077, 2.0**52 + 1023)
    k = shifted.on_bits(("lshr", 52), ("or_", 0x4330000000000000)) - bias
    f = shifted.on_bits(("and_", 0x000FFFFFFFFFFFFF), ("add", 0x3FE6A09E667F3BCD)) - 1.0
    s = f / (f + 2.0)
    tail, half_square = (s * s) * (s * s).polynomial([2 / (2 * n + 1) for n in range(1, 11)]), f * f * 0.5
    result = k.call("fmuladd", LN2_HIGH, f - (half_square - s.call("fmuladd", half_square + tail, k * LN2_LOW)))
    return x.where(">", 0.0, x.where("<", math.inf, result, x), x.where("==", 0.0, -math.inf, math.nan))


def log1p_of(x: Double) -> Double:
    rounded = x + 1.0
    lost = (x - (rounded - 1.0)) / rounded
    return x.where("==", 0.0, x, log_of(rounded) + lost.call("fabs").where("<", 1.0, lost, 0.0))


def on_doubles(function: Any, count: int = 1) -> Any:
    signature = types.float64(*[types.float64] * count)
    return signature, lambda context, builder, _, args: function(*(Double(builder, arg) for arg in args)).value


@intrinsic
def vector_exp(typing: Any, x: Any) -> Any:
    return on_doubles(exp_of)


@intrinsic
def vector_tanh(typing: Any, x: Any) -> Any:
    return on_doubles(tanh_of)


@intrinsic
def vector_log(typing: Any, x: Any) -> Any:
    return on_doubles(log_of)


@intrinsic
def vector_log1p(typing: Any, x: Any) -> Any:
    return on_doubles(log1p_of)


@intrinsic
def vector_maximum(typing: Any, a: Any, b: Any) -> Any:
    return on_doubles(lambda first, second: first.call("maximum", second), 2)


@intrinsic
def vector_minimum(typing: Any, a: Any, b: Any) -> Any:
    return on_doubles(lambda first, second: first.call("minimum", second), 2)


VECTORISED: dict[Any, Any] = {np.exp: vector_exp, np.log: vector_log, np.log1p: vector_log1p, np.tanh: vector_tanh}
