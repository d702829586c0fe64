"""The less elementary functions of `numpy`, `numpy.emath`, `math` and `cmath`."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import exact_value, plain, present
from ssagrad.rules.registry import constant, define, elementwise


def digamma(x: Any) -> Any:
    """The logarithmic derivative of the gamma function, for one real number."""
    total, x = 0.0, np.float64(x)
    if x < 0.0:
        total, x = -np.pi / np.tan(np.pi * (x - np.rint(x))), 1.0 - x
    while x < 16.0:  # from here on, the asymptotic series is exact to rounding
        total, x = total - 1.0 / x, x + 1.0
    w = 1.0 / (x * x)
    return total + np.log(x) - 0.5 / x - w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w / 132))))


def sinc_slope(x: Any, y: Any) -> Any:
    # The quotient cancels near zero, where the Taylor series takes over.
    small = np.abs(x) < 0.03
    t = np.pi * np.where(small, x, 0.0)
    w = t * t
    series = -np.pi * t * (1 / 3 - w * (1 / 30 - w * (1 / 840 - w * (1 / 45360 - w / 3991680))))
    return np.where(small, series, (np.cos(np.pi * x) - y) / np.where(small, 1.0, x))[()]


def bessel_i(order: Any, x: Any) -> Any:
    """The modified Bessel function of a whole order, from its power series, whose terms all have one sign."""
    order, half = abs(int(order)), np.multiply(x, 0.5, dtype=float)
    total = term = half**order / math.factorial(order)
    k, square = 0, half * half
    while np.any(np.abs(term) > 1e-17 * np.abs(total)):
        k += 1
        term = term * (square / (k * (k + order)))
        total = total + term
    return total


elementwise(math.gamma, x=lambda x, y: y * digamma(x))
elementwise(math.lgamma, x=lambda x: digamma(x))
elementwise(np.sinc, x=sinc_slope)
elementwise(np.i0, x=lambda x: bessel_i(1, x))
elementwise(bessel_i, order=None, x=lambda order, x: 0.5 * (bessel_i(order - 1, x) + bessel_i(order + 1, x)))
elementwise(*present(math, "fma"), a=lambda b: b, b=lambda a: a, c=lambda: 1.0)


@define(np.kaiser)
def kaiser(M: int, beta: Any) -> Any:
    if M <= 1:
        return plain(np.kaiser, M, beta)
    middle = (int(M) - 1) / 2
    return np.i0(beta * np.sqrt(1.0 - ((np.arange(int(M)) - middle) / middle) ** 2)) / np.i0(np.float64(beta))


def define_parts(modf: Callable[..., Any], frexp: Callable[..., Any], ldexp: Callable[..., Any]) -> None:
    @define(modf)
    def fraction_and_whole(x: Any, /) -> tuple:
        fraction, whole = plain(modf, x)
        return exact_value(x, fraction), whole

    @define(frexp)
    def mantissa_and_exponent(x: Any, /) -> tuple:
        exponent = plain(frexp, x)[1]
        return ldexp(x, -exponent), exponent


define_parts(np.modf, np.frexp, np.ldexp)
define_parts(math.modf, math.frexp, math.ldexp)


def largest_of(dtype: Any) -> Any:
    return np.finfo(dtype).max


constant(largest_of)


def replace_non_finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    largest = largest_of(x.dtype)
    result = np.where(x == np.inf, largest if posinf is None else posinf, np.where(np.isnan(x), nan, x))
    return np.asarray(np.where(x == -np.inf, -largest if neginf is None else neginf, result), x.dtype)


@define(np.nan_to_num)
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = np.array(x) if copy else np.asarray(x)
    for part in (x.real, x.imag) if np.iscomplexobj(x) else (x,) if x.dtype.kind == "f" else ():
        part[...] = replace_non_finite(part, nan, posinf, neginf)
    return x if x.ndim else x[()]


@define(np.real_if_close)
def real_if_close(a: Any, tol: float = 100) -> Any:
    a = np.asarray(a)
    return a if np.iscomplexobj(plain(np.real_if_close, a.copy(), tol)) else a.real


@define(math.dist)
def distance(p: Any, q: Any, /) -> Any:
    p, q = list(p), list(q)
    exact = plain(math.dist, p, q)
    return exact_value(math.hypot(*[a - b for a, b in zip(p, q)]), exact)


for sumprod in present(math, "sumprod"):

    @define(sumprod)
    def sum_of_products(p: Any, q: Any, /) -> Any:
        return sum([a * b for a, b in zip(p, q, strict=True)])


@define(cmath.polar)
def polar(z: Any, /) -> tuple:
    return float(abs(z)), cmath.phase(z)


@define(cmath.rect)
def rectangular(r: Any, phi: Any, /) -> Any:
    return complex(float(r) * math.cos(phi), float(r) * math.sin(phi))


def define_continued(continued: Callable[..., Any], function: Callable[..., Any]) -> None:
    """For a function of `np.emath`, which turns complex where the real one has no value."""

    @define(continued)
    def definition(x: Any, *others: Any) -> Any:
        exact = plain(continued, x, *others)
        return function(np.asarray(x, exact.dtype), *others)


for name in ("sqrt", "log", "log2", "log10", "arccos", "arcsin", "arctanh", "power"):
    define_continued(getattr(np.emath, name), getattr(np, name))


@define(np.emath.logn)
def logarithm_to_base(n: Any, x: Any) -> Any:
    return np.emath.log(x) / np.emath.log(n)
