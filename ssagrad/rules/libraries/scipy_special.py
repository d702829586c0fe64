"""`scipy.special`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from ssagrad.rules.numpy.reductions import restore_axes
from ssagrad.rules.registry import constant, define, elementwise, primitive, refuse
from ssagrad.runtime.primitives import scale, unbroadcast

ROOT_PI, ROOT_2, ROOT_2PI = math.sqrt(math.pi), math.sqrt(2.0), math.sqrt(2.0 * math.pi)


def not_known() -> float:
    return math.nan


def last_only(function: Any, **partials: Callable[..., Any] | None) -> None:
    """A rule for the last argument. A derivative that needs one of the others, given as None, is refused."""

    def known(*args: Any) -> Any:
        return function(*args)

    def unknown(parameter: Any) -> Any:
        return parameter if np.isscalar(parameter) else np.copy(parameter)

    def of_two(a: Any, x: Any, /) -> Any:
        return known(unknown(a), x)

    def of_three(a: Any, b: Any, x: Any, /) -> Any:
        return known(unknown(a), unknown(b), x)

    def of_four(a: Any, b: Any, c: Any, x: Any, /) -> Any:
        return known(unknown(a), unknown(b), unknown(c), x)

    unknown.__name__ = function.__name__
    refuse("only its last argument can be differentiated.", unknown)
    # A NaN cannot cancel on its way to `unknown`, which refuses it at the user's line.
    elementwise(known, **{name: partial or not_known for name, partial in partials.items()})
    define(function)((of_two, of_three, of_four)[len(partials) - 2])


# The gamma and beta functions


def rgamma_slope(x: Any, y: Any) -> Any:
    # At the poles of gamma, the product -y * digamma(x) is zero times infinity; the reflection formula is not.
    reflected = sp.gamma(1.0 - x) * (np.cos(np.pi * x) - sp.digamma(1.0 - x) * np.sin(np.pi * x) / np.pi)
    return np.where(np.real(x) < 0.5, reflected, -scale(y, sp.digamma(x)))


def gamma_density(a: Any, x: Any) -> Any:
    return np.exp(sp.xlogy(a - 1.0, x) - x - sp.gammaln(a))


def beta_density(a: Any, b: Any, x: Any) -> Any:
    return np.exp(sp.xlogy(a - 1.0, x) + sp.xlog1py(b - 1.0, -x) - sp.betaln(a, b))


def student_log_density(df: Any, x: Any) -> Any:
    return -sp.betaln(0.5 * df, 0.5) - 0.5 * np.log(df) - 0.5 * (df + 1.0) * np.log1p(x * x / df)


def trigamma(x: Any) -> Any:
    """`polygamma(1, x)`, which SciPy has for real arguments only, and takes twenty times as long over as `digamma`."""
    # Reflect into the right half-plane, move right by recurrence, and sum the asymptotic series there.
    left = np.real(x) < 0.5
    z = np.where(left, 1.0 - x, x)
    r = 1.0 / (z + 16.0)
    s = r * r
    total = r + 0.5 * s + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s * 5 / 66))))
    for k in range(16):
        total = total + 1.0 / (z + k) ** 2
    return np.where(left, (np.pi / np.sin(np.pi * x)) ** 2 - total, total)


elementwise(sp.gamma, x=lambda x, y: y * sp.digamma(x))
elementwise(sp.gammaln, sp.loggamma, x=lambda x: sp.digamma(x))
elementwise(sp.rgamma, x=rgamma_slope)
elementwise(sp.digamma, x=trigamma)
elementwise(sp.polygamma, n=None, x=lambda n, x: sp.polygamma(n + 1, x))
elementwise(sp.poch, z=lambda z, m, y: y * (sp.digamma(z + m) - sp.digamma(z)), m=lambda z, m, y: y * sp.digamma(z + m))
elementwise(
    sp.beta,
    a=lambda a, b, y: y * (sp.digamma(a) - sp.digamma(a + b)),
    b=lambda a, b, y: y * (sp.digamma(b) - sp.digamma(a + b)),
)
elementwise(
    sp.betaln, a=lambda a, b: sp.digamma(a) - sp.digamma(a + b), b=lambda a, b: sp.digamma(b) - sp.digamma(a + b)
)
last_only(sp.zeta, s=None, q=lambda s, q: -s * sp.zeta(s + 1.0, q))
last_only(sp.gammainc, a=None, x=gamma_density)
last_only(sp.gammaincc, a=None, x=lambda a, x: -gamma_density(a, x))
last_only(sp.gammaincinv, a=None, p=lambda a, y: 1.0 / gamma_density(a, y))
last_only(sp.gammainccinv, a=None, p=lambda a, y: -1.0 / gamma_density(a, y))
last_only(sp.betainc, a=None, b=None, x=beta_density)
last_only(sp.betaincc, a=None, b=None, x=lambda a, b, x: -beta_density(a, b, x))
last_only(sp.betaincinv, a=None, b=None, p=lambda a, b, y: 1.0 / beta_density(a, b, y))
last_only(sp.stdtr, df=None, x=lambda df, x: np.exp(student_log_density(df, x)))
last_only(sp.chdtr, df=None, x=lambda df, x: 0.5 * gamma_density(0.5 * df, 0.5 * x))
last_only(sp.chdtrc, df=None, x=lambda df, x: -0.5 * gamma_density(0.5 * df, 0.5 * x))
constant(sp.gammasgn)


def binomial_slope(n: Any, k: Any, y: Any) -> Any:
    """The part of either partial that comes from the factor 1 / gamma(n - k + 1), whose zeros are common."""
    at_zero = sp.poch(k + 1.0, n - k) * rgamma_slope(n - k + 1.0, sp.rgamma(n - k + 1.0))
    return np.where(y == 0, at_zero, -y * sp.digamma(n - k + 1.0))


elementwise(
    sp.binom,
    n=lambda n, k, y: y * sp.digamma(n + 1.0) + binomial_slope(n, k, y),
    k=lambda n, k, y: -y * sp.digamma(k + 1.0) - binomial_slope(n, k, y),
)


@define(sp.multigammaln)
def log_multivariate_gamma(a: Any, d: int) -> Any:
    a = np.asarray(a)
    if np.any(a <= 0.5 * (d - 1)):
        raise ValueError(f"a must be greater than 0.5 * (d - 1), which is {0.5 * (d - 1)}")
    return sum([sp.gammaln(a - 0.5 * k) for k in range(d)], 0.25 * d * (d - 1) * np.log(np.pi))


# The error function and the normal distribution

elementwise(sp.erf, x=lambda x: 2.0 / ROOT_PI * np.exp(-x * x))
elementwise(sp.erfc, x=lambda x: -2.0 / ROOT_PI * np.exp(-x * x))
elementwise(sp.erfi, x=lambda x: 2.0 / ROOT_PI * np.exp(x * x))
elementwise(sp.erfinv, x=lambda y: 0.5 * ROOT_PI * np.exp(y * y))
elementwise(sp.erfcinv, x=lambda y: -0.5 * ROOT_PI * np.exp(y * y))
elementwise(sp.dawsn, x=lambda x, y: np.where(np.abs(np.real(x)) > 1e3, far_slope(1.0 / (x * x)), 1.0 - 2.0 * x * y))
elementwise(sp.erfcx, x=lambda x, y: erfcx_slope(x, y))
elementwise(sp.wofz, x=lambda x, y: -1j * erfcx_slope(-1j * x, y))
elementwise(sp.ndtr, x=lambda x: np.exp(-0.5 * x * x) / ROOT_2PI)
elementwise(sp.log_ndtr, x=lambda x: 2.0 / ROOT_2PI / sp.erfcx(-x / ROOT_2))
elementwise(sp.ndtri, x=lambda y: ROOT_2PI * np.exp(0.5 * y * y))
elementwise(sp.ndtri_exp, x=lambda y: 0.5 * ROOT_2PI * sp.erfcx(-y / ROOT_2))


def far_slope(r: Any) -> Any:
    """The slope of Dawson's integral as a series in r = 1 / x**2, for where the exact formula cancels."""
    return -r * (0.5 + r * (0.75 + r * 1.875))


def erfcx_slope(x: Any, y: Any) -> Any:
    is_far = (np.abs(x) > 1e3) & (np.real(x) >= 0)
    return np.where(is_far, -2.0 / ROOT_PI * far_slope(-1.0 / (x * x)), 2.0 * x * y - 2.0 / ROOT_PI)


# Logistic functions, entropies and losses

elementwise(sp.expit, x=lambda x, y: y * sp.expit(-x))
elementwise(sp.logit, x=lambda x: 1.0 / (x * (1.0 - x)))
elementwise(sp.log_expit, x=lambda x: sp.expit(-x))
elementwise(sp.xlogy, a=lambda b: np.log(b), b=lambda a, b: scale(a, 1.0 / b))
elementwise(sp.xlog1py, a=lambda b: np.log1p(1.0 * b), b=lambda a, b: scale(a, 1.0 / (1.0 + b)))
elementwise(sp.entr, x=lambda x: -1.0 - np.log(x))
elementwise(sp.rel_entr, a=lambda a, b: 1.0 + np.log(a / b), b=lambda a, b: scale(a, -1.0 / b))
elementwise(sp.kl_div, a=lambda a, b: np.log(a / b), b=lambda a, b: 1.0 - scale(a, 1.0 / b))
elementwise(
    sp.huber,
    delta=lambda delta, r: np.maximum(np.abs(r) - delta, 0.0),
    r=lambda delta, r: np.clip(r, -1.0 * delta, delta),
)
elementwise(
    sp.pseudo_huber,
    delta=lambda delta, r, y: scale(y, 1.0 / delta) * (1.0 - delta / np.hypot(delta, r)),
    r=lambda delta, r: r * delta / np.hypot(delta, r),
)
elementwise(sp.softplus, x=lambda x: sp.expit(x))


def shares(a: Any, y: Any, axis: Any, keepdims: bool) -> Any:
    """Each term's part in a log-sum-exp. A term of -inf has none, even if all the others are -inf too."""
    return np.exp(a - restore_axes(np.where(y == -np.inf, 0.0, y), np.ndim(a), axis, keepdims))


def pull_logsumexp(d: Any, a: Any, y: Any, axis: Any, keepdims: bool) -> Any:
    return unbroadcast(scale(restore_axes(d, np.ndim(a), axis, keepdims), shares(a, y, axis, keepdims)), np.shape(a))


def pull_softmax(d: Any, y: Any, axis: Any) -> Any:
    weighted = scale(d, y)
    return weighted - scale(y, np.sum(weighted, axis, keepdims=True))


primitive(sp.logsumexp, signature=lambda a, axis=None, *, keepdims=False: None, a=pull_logsumexp)
primitive(sp.softmax, signature=lambda x, axis=None: None, x=pull_softmax)
primitive(
    sp.log_softmax,
    signature=lambda x, axis=None: None,
    x=lambda d, y, axis: d - scale(np.exp(y), np.sum(d, axis, keepdims=True)),
)


@define(sp.logsumexp)
def weighted_logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    a, b = np.asarray(a), 1.0 if b is None else np.asarray(b)
    shift = largest_exponent(a, b, axis)
    with np.errstate(all="ignore"):
        total = np.sum(scale(b, np.exp(a - shift)), axis, keepdims=keepdims)
        result = np.log(np.abs(total) if return_sign else total) + np.reshape(shift, np.shape(total))
        sign = total / np.abs(total) if np.iscomplexobj(total) else np.sign(total)
    return (result, sign) if return_sign else result


def largest_exponent(a: Any, b: Any, axis: Any) -> Any:
    largest = np.max(np.where(b == 0, -np.inf, np.real(a)), axis, keepdims=True)
    return np.where(np.isfinite(largest), largest, 0)


constant(largest_exponent)


# Exponentials and powers


def exprel_slope(x: Any) -> Any:
    series = 1 / 2 + x * (1 / 3 + x * (1 / 8 + x * (1 / 30 + x * (1 / 144 + x * (1 / 840 + x / 5760)))))
    return np.where(np.abs(x) < 0.03, series, (np.exp(x) - sp.exprel(x)) / x)


def boxcox_slope(logarithm: Any, power: Any) -> Any:
    """The transform is `logarithm * exprel(power * logarithm)`, or -1 / power at zero. This is its slope in `power`."""
    at_zero = (logarithm == -np.inf) & (power > 0)
    return np.where(at_zero, 1.0 / (power * power), logarithm * logarithm * exprel_slope(power * logarithm))


elementwise(sp.expm1, x=lambda x: np.exp(x))
elementwise(sp.log1p, x=lambda x: 1.0 / (1.0 + x))
elementwise(sp.exp2, x=lambda y: math.log(2.0) * y)
elementwise(sp.exp10, x=lambda y: math.log(10.0) * y)
elementwise(sp.cbrt, x=lambda y: 1.0 / (3.0 * y * y))
elementwise(sp.cosm1, x=lambda x: -np.sin(x))
elementwise(sp.exprel, x=exprel_slope)
elementwise(sp.boxcox, x=lambda x, p: x ** (p - 1.0), p=lambda x, p: boxcox_slope(np.log(x), p))
elementwise(sp.boxcox1p, x=lambda x, p: (1.0 + x) ** (p - 1.0), p=lambda x, p: boxcox_slope(np.log1p(1.0 * x), p))
elementwise(sp.inv_boxcox, x=lambda p, y: y ** (1.0 - p), p=lambda p, y: -(y ** (1.0 - p)) * boxcox_slope(np.log(y), p))
elementwise(sp.expi, x=lambda x: np.exp(x) / x)
elementwise(sp.exp1, x=lambda x: -np.exp(-x) / x)
elementwise(sp.expn, n=None, x=lambda n, x, y: np.where(n == 0, -y * (1.0 + 1.0 / x), -lower_expn(n, x)))
elementwise(sp.wrightomega, x=lambda y: y / (1.0 + y))
primitive(
    sp.lambertw,
    signature=lambda z, k=0, tol=1e-8: None,
    z=lambda d, y, z_shape: unbroadcast(scale(d, np.exp(-y) / (1.0 + y)), z_shape),
)


def lower_expn(n: Any, x: Any) -> Any:
    return sp.expn(np.asarray(n).astype(int) - 1, x)


# Hypergeometric functions and elliptic integrals


def ellipe_slope(m: Any) -> Any:
    return -np.pi / 8.0 * sp.hyp2f1(0.5, 1.5, 2.0, m)  # (E - K) / 2m, which would cancel near 0


elementwise(sp.ellipe, m=ellipe_slope)
elementwise(sp.ellipk, m=lambda m, y: (0.5 * y + ellipe_slope(m)) / (1.0 - m))
last_only(sp.hyp0f1, b=None, x=lambda b, x: sp.hyp0f1(b + 1.0, x) / b)
last_only(sp.hyp1f1, a=None, b=None, x=lambda a, b, x: scale(a / b, sp.hyp1f1(a + 1.0, b + 1.0, x)))
last_only(
    sp.hyp2f1, a=None, b=None, c=None, x=lambda a, b, c, x: scale(a * b / c, sp.hyp2f1(a + 1.0, b + 1.0, c + 1.0, x))
)


# Bessel functions. The slopes use neighbouring orders, not a division by x, so they hold at 0.


def pull_scaled_i(d: Any, v: Any, x: Any, y: Any) -> Any:
    # The factor exp(-abs(x.real)) is not holomorphic: it pulls on the real part alone.
    slope = 0.5 * (sp.ive(v - 1.0, x) + sp.ive(v + 1.0, x))
    return unbroadcast(scale(d, slope) - np.sign(np.real(x)) * np.real(scale(d, y)), np.shape(x))


def scaled_i(v: Any, x: Any) -> Any:
    return sp.ive(v, x)


def bessel_order(v: Any) -> Any:
    return v if np.isscalar(v) else np.copy(v)


@define(sp.ive)
def scaled_i_of_fixed_order(v: Any, x: Any, /) -> Any:
    return scaled_i(bessel_order(v), x)


refuse("only the last argument of `ive` can be differentiated.", bessel_order)
primitive(
    scaled_i,
    signature=lambda v, x: None,
    v=lambda d, v_shape: unbroadcast(scale(d, math.nan), v_shape),
    x=pull_scaled_i,
)


def j1_slope_near_zero(square: Any) -> Any:
    return 1 / 2 - square * (3 / 16 - square * (5 / 384 - square * 7 / 18432))


elementwise(sp.j0, x=lambda x: -sp.j1(x))
elementwise(sp.y0, x=lambda x: -sp.y1(x))
elementwise(sp.i0, x=lambda x: sp.i1(x))
elementwise(sp.k0, x=lambda x: -sp.k1(x))
elementwise(sp.j1, x=lambda x, y: np.where(np.abs(x) < 0.01, j1_slope_near_zero(x * x), sp.j0(x) - y / x))
elementwise(sp.y1, x=lambda x, y: sp.y0(x) - y / x)
elementwise(sp.i1, x=lambda x: 0.5 * (sp.i0(x) + sp.iv(2.0, x)))
elementwise(sp.k1, x=lambda x, y: -sp.k0(x) - y / x)
elementwise(sp.i0e, x=lambda x, y: sp.i1e(x) - np.sign(x) * y)
elementwise(sp.i1e, x=lambda x, y: 0.5 * (sp.i0e(x) + sp.ive(2.0, x)) - np.sign(x) * y)
elementwise(sp.k0e, x=lambda x, y: y - sp.k1e(x))
elementwise(sp.k1e, x=lambda x, y: y - sp.k0e(x) - y / x)
elementwise(sp.yn, n=None, x=lambda n, x: 0.5 * (sp.yv(np.trunc(n) - 1.0, x) - sp.yv(np.trunc(n) + 1.0, x)))
elementwise(sp.kn, n=None, x=lambda n, x: -0.5 * (sp.kv(np.trunc(n) - 1.0, x) + sp.kv(np.trunc(n) + 1.0, x)))
last_only(sp.iv, v=None, x=lambda v, x: 0.5 * (sp.iv(v - 1.0, x) + sp.iv(v + 1.0, x)))
last_only(sp.kv, v=None, x=lambda v, x: -0.5 * (sp.kv(v - 1.0, x) + sp.kv(v + 1.0, x)))
last_only(sp.kve, v=None, x=lambda v, x, y: y - 0.5 * (sp.kve(v - 1.0, x) + sp.kve(v + 1.0, x)))


def cylindrical(function: Any) -> None:
    last_only(function, v=None, x=lambda v, x: 0.5 * (function(v - 1.0, x) - function(v + 1.0, x)))


def spherical(function: Any, below: float, above: float) -> None:
    """`below` and `above` are the signs with which the neighbouring orders enter the slope."""

    def slope(n: Any, z: Any) -> Any:
        lower = function(np.maximum(n - 1, 0), z)
        return (below * scale(n, lower) + above * (n + 1) * function(n + 1, z)) / (2 * n + 1)

    def definition(n: Any, z: Any, derivative: bool = False) -> Any:
        return slope(np.asarray(n), z) if derivative else function(n, z)

    elementwise(function, n=None, z=slope)
    define(function)(definition)


for function in (sp.jv, sp.yv, sp.hankel1, sp.hankel2):
    cylindrical(function)
spherical(sp.spherical_jn, 1.0, -1.0)
spherical(sp.spherical_yn, 1.0, -1.0)
spherical(sp.spherical_in, 1.0, 1.0)
spherical(sp.spherical_kn, -1.0, -1.0)
primitive(
    sp.airy, signature=lambda z, /: None, z=lambda d, z, y: d[0] * y[1] + d[2] * y[3] + z * (d[1] * y[0] + d[3] * y[2])
)
