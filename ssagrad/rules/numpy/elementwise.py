"""Arithmetic and the elementary functions. An operator, its ufunc and its namesakes in `math` share one rule."""

import cmath
import math
import operator
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import exact_value, into, plain
from ssagrad.rules.registry import constant, define, elementwise, members, primitive
from ssagrad.runtime.primitives import convert, divide, power, scale, scale_numbers

LN2, LN10 = math.log(2), math.log(10)

elementwise(operator.add, np.add, a=lambda: 1.0, b=lambda: 1.0)
elementwise(operator.sub, np.subtract, a=lambda: 1.0, b=lambda: -1.0)
elementwise(operator.mul, np.multiply, scale, scale_numbers, a=lambda b: b, b=lambda a: a)
elementwise(operator.truediv, np.divide, divide, a=lambda b: 1.0 / b, b=lambda y, b: -y / b)
elementwise(
    *(operator.pow, np.power, np.float_power, math.pow, power),
    a=lambda a, b: scale(b, a ** (b - 1.0)),
    b=lambda a, y: scale(y, np.log(a + 0j) if np.iscomplexobj(y) else np.log(a)),
)
elementwise(operator.mod, np.remainder, a=lambda: 1.0, b=lambda a, b: -(a // b))
elementwise(np.fmod, math.fmod, math.remainder, a=lambda: 1.0, b=lambda a, b, y: -np.rint((a - y) / b))
elementwise(operator.neg, np.negative, x=lambda: -1.0)
elementwise(operator.pos, np.positive, float, np.float16, np.float32, np.float64, np.longdouble, x=lambda: 1.0)
elementwise(np.complex64, np.complex128, np.clongdouble, x=lambda: 1.0)
elementwise(
    abs,
    operator.abs,
    np.absolute,
    np.fabs,
    math.fabs,
    x=lambda x, y: scale(np.conj(x), 1.0 / y) if np.iscomplexobj(x) else np.sign(x),
)
elementwise(np.square, x=lambda x: 2.0 * x)
elementwise(np.reciprocal, x=lambda y: -y * y)
elementwise(np.sqrt, math.sqrt, cmath.sqrt, x=lambda y: 0.5 / y)
elementwise(np.cbrt, math.cbrt, x=lambda y: 1.0 / (3.0 * y * y))
elementwise(np.exp, math.exp, cmath.exp, x=lambda y: y)
elementwise(np.exp2, math.exp2, x=lambda y: LN2 * y)
elementwise(np.expm1, math.expm1, x=lambda x: np.exp(x))
elementwise(np.log, math.log, cmath.log, x=lambda x: 1.0 / x)
elementwise(np.log2, math.log2, x=lambda x: 1.0 / (LN2 * x))
elementwise(np.log10, math.log10, cmath.log10, x=lambda x: 1.0 / (LN10 * x))
elementwise(np.log1p, math.log1p, x=lambda x: 1.0 / (1.0 + x))
elementwise(np.sin, math.sin, cmath.sin, x=lambda x: np.cos(x))
elementwise(np.cos, math.cos, cmath.cos, x=lambda x: -np.sin(x))
elementwise(np.tan, math.tan, cmath.tan, x=lambda y: 1.0 + y * y)
# On a branch cut, only the result tells which side was taken.
elementwise(
    np.arcsin, math.asin, cmath.asin, x=lambda x, y: 1.0 / (np.cos(y) if np.iscomplexobj(y) else np.sqrt(1.0 - x * x))
)
elementwise(
    np.arccos, math.acos, cmath.acos, x=lambda x, y: -1.0 / (np.sin(y) if np.iscomplexobj(y) else np.sqrt(1.0 - x * x))
)
elementwise(np.arctan, math.atan, cmath.atan, x=lambda x: 1.0 / (1.0 + x * x))
elementwise(np.sinh, math.sinh, cmath.sinh, x=lambda x: np.cosh(x))
elementwise(np.cosh, math.cosh, cmath.cosh, x=lambda x: np.sinh(x))
elementwise(np.tanh, math.tanh, cmath.tanh, x=lambda y: 1.0 - y * y)
elementwise(np.arcsinh, math.asinh, cmath.asinh, x=lambda y: 1.0 / np.cosh(y))
elementwise(np.arccosh, math.acosh, cmath.acosh, x=lambda y: 1.0 / np.sinh(y))
elementwise(np.arctanh, math.atanh, cmath.atanh, x=lambda x: 1.0 / (1.0 - x * x))
elementwise(
    np.arctan2,
    math.atan2,
    a=lambda a, b: scale(b, 1.0 / (1.0 * a * a + 1.0 * b * b)),
    b=lambda a, b: scale(a, -1.0 / (1.0 * a * a + 1.0 * b * b)),
)
elementwise(np.hypot, math.hypot, a=lambda a, y: scale(a, 1.0 / y), b=lambda b, y: scale(b, 1.0 / y))
elementwise(np.logaddexp, a=lambda a, y: np.exp(a - y), b=lambda b, y: np.exp(b - y))
elementwise(np.logaddexp2, a=lambda a, y: np.exp2(a - y), b=lambda b, y: np.exp2(b - y))
elementwise(np.ldexp, math.ldexp, x=lambda exponent: np.exp2(np.multiply(1.0, exponent)), exponent=None)
elementwise(np.nextafter, math.nextafter, x=lambda: 1.0, towards=None)
elementwise(np.heaviside, x=None, at_zero=lambda x: np.where(np.equal(x, 0), 1.0, 0.0))
elementwise(np.radians, np.deg2rad, math.radians, x=lambda: math.pi / 180.0)
elementwise(np.degrees, np.rad2deg, math.degrees, x=lambda: 180.0 / math.pi)
elementwise(np.copysign, math.copysign, a=lambda a, y: np.sign(a) * np.sign(y), b=None)
elementwise(math.erf, x=lambda x: 2.0 / math.sqrt(math.pi) * np.exp(-x * x))
elementwise(math.erfc, x=lambda x: -2.0 / math.sqrt(math.pi) * np.exp(-x * x))
elementwise(
    np.where,
    condition=None,
    a=lambda condition: np.where(condition, 1.0, 0.0),
    b=lambda condition: np.where(condition, 0.0, 1.0),
)
elementwise(convert, x=lambda: 1.0, dtype=None)


def share(own: Any, other: Any, y: Any) -> Any:
    """The part of a maximum or a minimum that is due to `own`. Ties are split equally."""
    return (own == y) * (1.0 - 0.5 * (other == y))


elementwise(
    np.maximum, np.minimum, np.fmax, np.fmin, a=lambda a, b, y: share(a, b, y), b=lambda a, b, y: share(b, a, y)
)

primitive(np.conjugate, signature=lambda x, /: None, linear=True, x=lambda d: np.conj(d))
primitive(np.real, signature=lambda val: None, linear=True, view=True, val=lambda d: np.real(d))
primitive(np.imag, signature=lambda val: None, linear=True, view=True, val=lambda d: -1j * np.real(d))
elementwise(np.angle, cmath.phase, x=lambda x: scale(-1j * np.conj(x), 1.0 / np.real(x * np.conj(x))))

constant(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.isclose, np.allclose)
constant(np.logical_and, np.logical_or, np.logical_not, np.logical_xor, np.isnan, np.isinf, np.isfinite)
constant(np.floor, np.ceil, np.trunc, np.rint, np.round, np.around, np.floor_divide, *members("round"))
constant(math.floor, math.ceil, math.trunc, math.isnan, math.isinf, math.isfinite, math.isclose)
constant(math.factorial, math.comb, math.perm, math.gcd, math.lcm, math.isqrt, np.int64, np.int32, np.bool_)


def real_sign(x: Any) -> Any:
    return np.sign(x)


constant(real_sign)


@define(np.sign)
def sign(x: Any, /) -> Any:
    if not np.iscomplexobj(x):
        return real_sign(x)
    return np.where(np.equal(x, 0), 0, x)[()] / np.where(np.equal(x, 0), 1, np.abs(x))


@define(np.where)
def where_true(condition: Any, /) -> Any:
    return np.nonzero(condition)


@define(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    radians = np.angle(np.asarray(z))
    return np.degrees(radians) if deg else radians


@define(math.log)
def logarithm(x: Any, base: Any, /) -> Any:
    return math.log(x) / math.log(base)


@define(cmath.log)
def complex_logarithm(z: Any, base: Any, /) -> Any:
    return cmath.log(z) / cmath.log(base)


@define(math.hypot)
def length(*coordinates: Any) -> Any:
    total = 0.0
    for coordinate in coordinates:
        total = math.hypot(total, coordinate)
    return total


@define(complex)
def make_complex(real: Any = 0.0, imag: Any = 0.0) -> Any:
    return exact_value(real + 1j * imag, plain(complex, real, imag))  # the sum loses infinities and the sign of zero


@define(*members("real"))
def real_part(x: Any) -> Any:
    return np.real(x)


@define(*members("imag"))
def imaginary_part(x: Any) -> Any:
    return np.imag(x)


@define(*members("conj", "conjugate"))
def conjugate(x: Any, /) -> Any:
    return np.conj(x) if np.iscomplexobj(x) else x


@define(np.clip, *members("clip"))
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    raised = np.positive(a) if low is None else np.maximum(a, low)
    return into(out, raised if high is None else np.minimum(raised, high))
