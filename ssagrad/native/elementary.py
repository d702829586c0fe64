"""The elementary functions without calls or branches, so that loops over them use vector registers.

Each is within three units in the last place, and treats zeros, infinities, NaNs and subnormal numbers as NumPy does.
Powers, roots and logarithms to a base work with extra digits, so that `10.0 ** 3` and `log10(1000.0)` are exact.
"""

import math
from typing import Any

import numpy as np

from ssagrad.native.doubles import Double, Wide, inlined, widen

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times an exponent is exact
LN2 = (0.6931471805599453, 2.3190468138462996e-17)
LOG2_E, LOG10_E = (1.4426950408889634, 2.0355273740931033e-17), (0.4342944819032518, 1.098319650216765e-17)
THIRD = (1 / 3, 2.0**-54 / 3)
HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
LARGEST_ANGLE = 2.0**40  # that `HALF_PI` has enough digits for


def nearest_integer(x: Double, factor: float) -> Double:
    return x.call("fmuladd", factor, ROUNDER) - ROUNDER


def power_of_two(k: Double) -> Double:
    return (k + (ROUNDER + 1023)).on_bits(("shl", 52))


def scaled(x: Double, k: Double) -> Double:
    half = nearest_integer(k, 0.5)  # in two factors, the power reaches the subnormal numbers
    return x * power_of_two(half) * power_of_two(k - half)


def split_exponent(x: Double) -> tuple[Double, Double]:
    """`k` and `r` such that x = k * LN2_HIGH + r exactly, within the range in which exp(x) matters."""
    x = x.where("<", -746.0, -746.0, x.where(">", 711.0, 711.0, x))
    k = nearest_integer(x, LOG2_E[0])
    return k, k.call("fmuladd", -LN2_HIGH, x)


def beyond_linear(r: Double, plus: Double) -> Double:
    """exp(r) - 1 - r + plus, for a small r."""
    return (r * r).call("fmuladd", r.polynomial([1 / math.factorial(n) for n in range(2, 14)]), plus)


def reduce_exponential(x: Double) -> tuple[Double, Double]:
    """`k` and `p` such that exp(x) = 2**k * (1 + p)."""
    k, r = split_exponent(x)
    r = k.call("fmuladd", -LN2_LOW, r)
    return k, beyond_linear(r, r)


def exp(x: Double) -> Double:
    k, p = reduce_exponential(x)
    return scaled(p + 1.0, k)


def half_exp(x: Double) -> Double:
    k, p = reduce_exponential(x)
    return scaled(p + 1.0, k - 1.0)


def moderate_expm1(x: Double) -> Double:
    k, p = reduce_exponential(x)
    return p.call("fmuladd", power_of_two(k), power_of_two(k) - 1.0)


def expm1(x: Double) -> Double:
    return x.call("fabs").where(">", 40.0, exp(x) - 1.0, moderate_expm1(x)).call("copysign", x)


def wide_exp(x: Wide) -> Double:
    k, exact = split_exponent(x.high)
    r = widen(exact).plus(k.call("fmuladd", -LN2_LOW, x.high.call("fabs").where("<", 746.0, x.low, 0.0)))
    total = widen(k.lift(1.0)).plus(r.high)
    return scaled(total.high + beyond_linear(r.high, r.low.call("fmuladd", total.high, total.low)), k)


def exp2(x: Double) -> Double:
    return wide_exp(widen(x).times(*LN2))


def sinh(x: Double) -> Double:
    size = x.call("fabs")
    rise = moderate_expm1(size)
    return size.where(">", 20.0, half_exp(size), (rise + rise / (rise + 1.0)) * 0.5).call("copysign", x)


def cosh(x: Double) -> Double:
    half = half_exp(x.call("fabs"))
    return half + x.lift(0.25) / half


def tanh(x: Double) -> Double:
    size = x.call("fabs")
    rise = moderate_expm1(size.where(">", 20.0, 20.0, size) * 2.0)
    return (rise / (rise + 2.0)).call("copysign", x)


def reduce_logarithm(x: Double) -> tuple[Double, Double]:
    """`k` and `f` such that x = 2**k * (1 + f)."""
    normal = x.where("<", 2.0**-1022, x * 2.0**54, x)
    # Shifting the bits splits off a mantissa between the roots of 1/2 and 2.
    shifted = normal.on_bits(("add", 0x3FF0000000000000 - 0x3FE6A09E667F3BCD))
    bias = x.where("<", 2.0**-1022, 2.0**52 + 1077, 2.0**52 + 1023)
    k = shifted.on_bits(("lshr", 52), ("or_", 0x4330000000000000)) - bias
    return k, shifted.on_bits(("and_", 0x000FFFFFFFFFFFFF), ("add", 0x3FE6A09E667F3BCD)) - 1.0


def with_edges(x: Double, logarithm: Double) -> Double:
    return x.where(">", 0.0, x.where("<", math.inf, logarithm, x), x.where("==", 0.0, -math.inf, math.nan))


def log(x: Double) -> Double:
    k, f = reduce_logarithm(x)
    s = f / (f + 2.0)
    tail, half_square = (s * s) * (s * s).polynomial([2 / (2 * n + 1) for n in range(1, 11)]), f * f * 0.5
    small = f - (half_square - s.call("fmuladd", half_square + tail, k * LN2_LOW))
    return with_edges(x, k.call("fmuladd", LN2_HIGH, small))


def log1p(x: Double) -> Double:
    rounded = x + 1.0
    lost = (x - (rounded - 1.0)) / rounded
    return x.where("==", 0.0, x, log(rounded) + lost.call("fabs").where("<", 1.0, lost, 0.0))


def wide_log(x: Double) -> Wide:
    """log(1 + f) is 2 (s + s**3 / 3 + s**5 / 5 + ...), where s = f / (2 + f). Two terms need the extra digits."""
    k, f = reduce_logarithm(x)
    divisor = widen(f.lift(2.0)).plus(f)
    inverse = f.lift(1.0) / divisor.high
    near = f * inverse
    s = Wide(near, (-near).call("fmuladd", divisor.low, (-near).call("fma", divisor.high, f)) * inverse)
    square = s.times(*s)
    third = square.times(*s).times(*THIRD)
    rest = third.high * square.high * square.high.polynomial([3 / (2 * n + 1) for n in range(2, 13)])
    total = Wide(k * (LN2_HIGH / 2), k * (LN2_LOW / 2)).plus(s.high).plus(third.high)
    total = widen(total.high).plus(total.low + (s.low + third.low + rest))
    return Wide(with_edges(x, total.high * 2.0), total.low * 2.0)


def log2(x: Double) -> Double:
    return with_edges(x, wide_log(x).times(*LOG2_E).rounded())


def log10(x: Double) -> Double:
    return with_edges(x, wide_log(x).times(*LOG10_E).rounded())


def cbrt(x: Double) -> Double:
    return wide_exp(wide_log(x.call("fabs")).times(*THIRD)).call("copysign", x)


def power(x: Double, y: Double) -> Double:
    size, half = x.call("fabs"), y * 0.5
    result = size.where("==", 1.0, 1.0, wide_exp(wide_log(size).times(y)))
    if_whole = half.where("==", half.call("rint"), result, result.call("copysign", x))
    if_not = x.where("<", 0.0, size.where("<", math.inf, math.nan, result), result)
    return y.where("==", 0.0, 1.0, y.where("==", y.call("rint"), if_whole, if_not))


def area(size: Double, rise: Double) -> Double:
    """log1p(rise), where 1 + rise tends to 2 * size but may overflow."""
    return log1p(size.where(">", 2.0**60, size, rise)) + size.where(">", 2.0**60, LN2[0], 0.0)


def asinh(x: Double) -> Double:
    size, square = x.call("fabs"), x * x
    return area(size, size + square / ((square + 1.0).call("sqrt") + 1.0)).call("copysign", x)


def acosh(x: Double) -> Double:
    return x.where("<", 1.0, math.nan, area(x, (x - 1.0) + ((x - 1.0) * (x + 1.0)).call("sqrt")))


def atanh(x: Double) -> Double:
    size = x.call("fabs")
    return (log1p(size * 2.0 / (-size + 1.0)) * 0.5).call("copysign", x)


def reduce_angle(x: Double) -> tuple[Double, Double, Double]:
    """The nearest number of quarter turns, and the sine and cosine of the rest."""
    k = nearest_integer(x, 2 / math.pi)
    correction = widen(-k).times(*HALF_PI[1:])
    r, low = Wide(k.call("fma", -HALF_PI[0], x), correction.low).plus(correction.high)
    square = r * r
    odd, even = (square.polynomial([(-1) ** (n // 2) / math.factorial(n) for n in range(m, 19, 2)]) for m in (3, 4))
    cosine = widen(x.lift(1.0)).plus(square * -0.5)
    sine = r + (r * square).call("fmuladd", odd, low * cosine.high)
    return k, sine, cosine.high + (square * square).call("fmuladd", even, cosine.low - low * r)


def parity(k: Double, bit: int = 0) -> Double:
    """1 or -1, by one bit of an integer."""
    return (k + ROUNDER).on_bits(("shl", 63 - bit)).sign()


def turned(k: Double, sine: Double, cosine: Double) -> Double:
    return parity(k).where(">", 0.0, sine, cosine) * parity(k, 1)


def sin(x: Double) -> Double:
    return x.where("==", 0.0, x, turned(*reduce_angle(x)))


def cos(x: Double) -> Double:
    k, sine, cosine = reduce_angle(x)
    return turned(k + 1.0, sine, cosine)


def tan(x: Double) -> Double:
    k, sine, cosine = reduce_angle(x)
    return x.where("==", 0.0, x, parity(k).where(">", 0.0, sine, -cosine) / parity(k).where(">", 0.0, cosine, sine))


def atan2(y: Double, x: Double) -> Double:
    """A number of eighths of a turn, plus or minus a small angle whose tangent is `t`."""
    up, along = y.call("fabs"), x.call("fabs")
    short, long = up.where("<", along, up, along), up.where("<", along, along, up)
    unit = long.where(">", 2.0**500, 0.25, 2.0**60)  # away from overflow and from subnormal numbers
    short, long = (
        up.where("==", along, up.where(">", 0.0, 1.0, 0.0), short * unit),
        up.where("==", along, 1.0, long * unit),
    )
    bound = long * (math.sqrt(2) - 1)
    t = short.where(">", bound, short - long, short) / short.where(">", bound, short + long, long)
    eighths = short.where(">", bound, 1.0, 0.0)
    eighths, t = up.where(">", along, -eighths + 2.0, eighths), up.where(">", along, -t, t)
    eighths, t = (eighths - 2.0).call("fmuladd", x.sign(), 2.0), t * x.sign()
    series = (t * t).polynomial([(-1) ** n / (2 * n + 1) for n in range(1, 21)])
    small = t + (t * t * t).call("fmuladd", series, eighths * (HALF_PI[1] / 2))
    return eighths.call("fmuladd", HALF_PI[0] / 2, small).call("copysign", y)


def atan(x: Double) -> Double:
    return atan2(x, x.lift(1.0))


def other_side(x: Double) -> Double:
    return (-x).call("fma", x, 1.0).call("sqrt")


def asin(x: Double) -> Double:
    return atan2(x, other_side(x))


def acos(x: Double) -> Double:
    return atan2(other_side(x), x)


def maximum(a: Double, b: Double) -> Double:
    return a.call("maximum", b)


def minimum(a: Double, b: Double) -> Double:
    return a.call("minimum", b)


vector_maximum, vector_minimum = inlined(maximum), inlined(minimum)
FROM_MATH = (exp, expm1, log, log1p, log2, log10, sinh, cosh, tanh, asinh, acosh, atanh, asin, acos, atan, atan2)
PERIODIC: dict[Any, Any] = {math.sin: inlined(sin), math.cos: inlined(cos), math.tan: inlined(tan)}
UNBOUNDED: dict[Any, Any] = {
    **{getattr(math, function.__name__): inlined(function) for function in FROM_MATH},
    **{np.exp2: inlined(exp2), np.cbrt: inlined(cbrt), math.pow: inlined(power)},
}
VECTORISED = UNBOUNDED | PERIODIC
