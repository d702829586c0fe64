"""The common distributions of `scipy.stats`. SciPy gives each value, and the formulas here give its derivatives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.special as sp
from scipy import stats

from ssagrad.rules.libraries.scipy_special import student_log_density
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, elementwise
from ssagrad.rules.solvers.probe import probes
from ssagrad.rules.solvers.results import detached, unfollowed

Formula = Callable[..., Any]


class Family(NamedTuple):
    """A distribution with `loc=0` and `scale=1`."""

    logpdf: Formula
    logcdf: Formula
    logsf: Formula


def log_complement(logarithm: Any) -> Any:
    return np.where(logarithm < -0.7, np.log1p(-np.exp(logarithm)), np.log(-np.expm1(logarithm)))


def symmetric(logpdf: Formula, logcdf: Formula) -> Family:
    return Family(logpdf, logcdf, lambda z, *shapes: logcdf(-z, *shapes))


def by_tail(logpdf: Formula, logsf: Formula) -> Family:
    return Family(logpdf, lambda z, *shapes: log_complement(logsf(z, *shapes)), logsf)


def mirrored(family: Family) -> Family:
    return Family(lambda z: family.logpdf(-z), lambda z: family.logsf(-z), lambda z: family.logcdf(-z))


def transformed(family: Family, inverse: Formula, log_slope: Formula, rising: bool = True) -> Family:
    """The distribution of `z`, where `inverse` maps `z` and its shapes to a variable of `family` and its shapes."""
    below, above = (family.logcdf, family.logsf) if rising else (family.logsf, family.logcdf)
    return Family(
        lambda *given: family.logpdf(*inverse(*given)) + log_slope(*given),
        lambda *given: below(*inverse(*given)),
        lambda *given: above(*inverse(*given)),
    )


def normal_mass(low: Any, high: Any) -> Any:
    """The logarithm of the normal probability of an interval, taken in the tail where it does not cancel."""
    near, far = np.where(low > 0, -low, high), np.where(low > 0, -high, low)
    return sp.log_ndtr(near) + log_complement(sp.log_ndtr(far) - sp.log_ndtr(near))


NORMAL = symmetric(lambda z: -0.5 * z * z - 0.5 * np.log(2.0 * np.pi), lambda z: sp.log_ndtr(z))
GUMBEL = by_tail(lambda z: z - np.exp(z), lambda z: -np.exp(z))
GAMMA = Family(
    lambda z, a: sp.xlogy(a - 1.0, z) - z - sp.gammaln(a),
    lambda z, a: np.log(sp.gammainc(a, z)),
    lambda z, a: np.log(sp.gammaincc(a, z)),
)
CAUCHY = symmetric(lambda z: -np.log(np.pi) - np.log1p(z * z), lambda z: np.log(np.arctan2(1.0, -z) / np.pi))

CONTINUOUS = {
    type(stats.norm): NORMAL,
    type(stats.gamma): GAMMA,
    type(stats.cauchy): CAUCHY,
    type(stats.gumbel_l): GUMBEL,
    type(stats.gumbel_r): mirrored(GUMBEL),
    type(stats.lognorm): transformed(NORMAL, lambda z, s: (np.log(z) / s,), lambda z, s: -np.log(z * s)),
    type(stats.chi2): transformed(GAMMA, lambda z, df: (0.5 * z, 0.5 * df), lambda z, df: np.log(0.5)),
    type(stats.invgamma): transformed(GAMMA, lambda z, a: (1.0 / z, a), lambda z, a: -2.0 * np.log(z), rising=False),
    type(stats.t): symmetric(lambda z, df: student_log_density(df, z), lambda z, df: np.log(sp.stdtr(df, z))),
    type(stats.logistic): symmetric(lambda z: sp.log_expit(z) + sp.log_expit(-z), lambda z: sp.log_expit(z)),
    type(stats.laplace): symmetric(
        lambda z: np.log(0.5) - np.abs(z), lambda z: np.where(z < 0, np.log(0.5) + z, np.log1p(-0.5 * np.exp(-z)))
    ),
    type(stats.uniform): Family(lambda z: 0.0, lambda z: np.log(z), lambda z: np.log1p(-z)),
    type(stats.expon): by_tail(lambda z: -z, lambda z: -z),
    type(stats.rayleigh): by_tail(lambda z: np.log(z) - 0.5 * z * z, lambda z: -0.5 * z * z),
    type(stats.weibull_min): by_tail(lambda z, c: np.log(c) + sp.xlogy(c - 1.0, z) - z**c, lambda z, c: -(z**c)),
    type(stats.pareto): by_tail(lambda z, b: np.log(b) - (b + 1.0) * np.log(z), lambda z, b: -b * np.log(z)),
    type(stats.halfnorm): by_tail(lambda z: np.log(2.0) + NORMAL.logpdf(z), lambda z: np.log(2.0) + NORMAL.logsf(z)),
    type(stats.halfcauchy): by_tail(lambda z: np.log(2.0) + CAUCHY.logpdf(z), lambda z: np.log(2.0) + CAUCHY.logsf(z)),
    type(stats.beta): Family(
        lambda z, a, b: sp.xlogy(a - 1.0, z) + sp.xlog1py(b - 1.0, -z) - sp.betaln(a, b),
        lambda z, a, b: np.log(sp.betainc(a, b, z)),
        lambda z, a, b: np.log(sp.betaincc(a, b, z)),
    ),
    type(stats.truncnorm): Family(
        lambda z, a, b: NORMAL.logpdf(z) - normal_mass(a, b),
        lambda z, a, b: normal_mass(a, z) - normal_mass(a, b),
        lambda z, a, b: normal_mass(z, b) - normal_mass(a, b),
    ),
}

# The logarithms of the probabilities, less the terms that depend on the count alone.
DISCRETE: dict[type, Formula] = {
    type(stats.poisson): lambda k, mu: sp.xlogy(k, mu) - mu,
    type(stats.bernoulli): lambda k, p: sp.xlogy(k, p) + sp.xlog1py(1.0 - k, -p),
    type(stats.binom): lambda k, n, p: sp.xlogy(k, p) + sp.xlog1py(detached(n) - k, -p),
    type(stats.geom): lambda k, p: sp.xlog1py(k - 1.0, -p) + np.log(p),
    type(stats.nbinom): lambda k, n, p: sp.gammaln(k + n) - sp.gammaln(n) + n * np.log(p) + sp.xlog1py(k, -p),
}


def within(rough: Any, exact: Any, inside: Any) -> Any:
    """`exact`, with the derivatives of `rough` where it is `inside`. Invalid parameters give NaN, as the value does."""
    return exact_value(rough, exact)


elementwise(
    within, rough=lambda exact, inside: np.where(np.isnan(exact), np.nan, 1.0 * inside), exact=None, inside=None
)


def shape_names(distribution: Any) -> tuple[str, ...]:
    return tuple((distribution.shapes or "").replace(",", " ").split())


def parameters(distribution: Any, args: tuple, named: dict) -> tuple[list, Any, Any]:
    """The shapes, `loc` and `scale` of a call that SciPy has accepted."""
    names = shape_names(distribution)
    given = {"loc": 0.0, "scale": 1.0, **dict(zip([*names, "loc", "scale"], args)), **named}
    return [as_real(given[name]) for name in names], as_real(given["loc"]), as_real(given["scale"])


def as_real(x: Any) -> Any:
    return np.asarray(x, dtype=float)


def support_of(distribution: Any, shapes: list) -> tuple:
    return distribution.support(*shapes)


constant(shape_names, support_of)


def method_of(base: type, name: str, derive: Formula, known: Any) -> None:
    """Define a method, by `derive(distribution, value, x, shapes, loc, scale)` for the distributions in `known`."""
    original = getattr(base, name)
    run = unfollowed(original, "there is no rule for this distribution.")

    @define(original)
    def method(self: Any, x: Any, /, *args: Any, **named: Any) -> Any:
        if type(self) not in known:
            return run(self, x, *args, **named)
        value = plain(original, self, x, *args, **named)
        with np.errstate(all="ignore"):
            return derive(self, value, as_real(x), *parameters(self, args, named))


def density(is_logarithm: bool) -> Formula:
    def derive(distribution: Any, value: Any, x: Any, shapes: list, loc: Any, scale: Any) -> Any:
        rough = CONTINUOUS[type(distribution)].logpdf((x - loc) / scale, *shapes) - np.log(scale)
        if is_logarithm:
            return within(rough, value, np.isfinite(value))
        return within(np.exp(rough), value, value > 0)

    return derive


def tail(name: str, is_logarithm: bool) -> Formula:
    def derive(distribution: Any, value: Any, x: Any, shapes: list, loc: Any, scale: Any) -> Any:
        z, (low, high) = (x - loc) / scale, support_of(distribution, shapes)
        rough = getattr(CONTINUOUS[type(distribution)], name)(z, *shapes)
        return within(rough if is_logarithm else np.exp(rough), value, (low < z) & (z < high))

    return derive


def quantile(name: str, sign: float) -> Formula:
    def derive(distribution: Any, value: Any, q: Any, shapes: list, loc: Any, scale: Any) -> Any:
        family, start = CONTINUOUS[type(distribution)], detached((value - loc) / scale)
        inside, z = (0 < q) & (q < 1), start
        run = detached(sign * np.exp(-family.logpdf(start, *shapes)))
        for _ in probes((q, shapes)):  # one Newton step for each order of derivative
            z = within(z - run * (np.exp(getattr(family, name)(z, *shapes)) - q), start, inside)
        if is_cut(distribution):
            z = np.where(inside, z, np.where((q == 0) == (sign > 0), shapes[0], shapes[1]))
        return within(loc + scale * z, value, np.isfinite(value))

    return derive


def log_mass(distribution: Any, value: Any, k: Any, shapes: list, loc: Any, scale: Any) -> Any:
    return within(DISCRETE[type(distribution)](detached(k - loc), *shapes), value, np.isfinite(value))


def mass(distribution: Any, value: Any, k: Any, shapes: list, loc: Any, scale: Any) -> Any:
    if type(distribution) is type(stats.bernoulli):  # linear, so it has a slope even where it is zero
        return within((2.0 * detached(k - loc) - 1.0) * shapes[0], value, (k == loc) | (k == loc + 1))
    logarithm = log_mass(distribution, detached(np.log(value)), k, shapes, loc, scale)
    return exact_value(np.exp(logarithm), value)


for name, derive in {
    "logpdf": density(True),
    "pdf": density(False),
    "logcdf": tail("logcdf", True),
    "cdf": tail("logcdf", False),
    "logsf": tail("logsf", True),
    "sf": tail("logsf", False),
    "ppf": quantile("logcdf", 1.0),
    "isf": quantile("logsf", -1.0),
}.items():
    method_of(stats.rv_continuous, name, derive, CONTINUOUS)
method_of(stats.rv_discrete, "logpmf", log_mass, DISCRETE)
method_of(stats.rv_discrete, "pmf", mass, DISCRETE)


def define_normal(name: str, formula: Formula) -> None:
    """The commonest distribution does without SciPy's value, which takes far longer than its formula."""

    @define(getattr(stats.norm, name))
    def method(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        scale = as_real(scale) * np.where(as_real(scale) > 0, 1.0, np.nan)
        return formula((as_real(x) - as_real(loc)) / scale, scale)


define_normal("logpdf", lambda z, scale: NORMAL.logpdf(z) - np.log(scale))
define_normal("pdf", lambda z, scale: np.exp(NORMAL.logpdf(z)) / scale)
define_normal("cdf", lambda z, scale: sp.ndtr(z))
define_normal("sf", lambda z, scale: sp.ndtr(-z))


# Frozen distributions

any_frozen = unfollowed(stats.rv_continuous.freeze, "there is no rule for this distribution.")


def new_frozen(distribution: Any, args: tuple, named: dict) -> Any:
    return distribution.freeze(*args, **named)


constant(new_frozen, pure=False)


@define(stats.rv_continuous.__call__, stats.rv_continuous.freeze)
def freeze(self: Any, /, *args: Any, **named: Any) -> Any:
    if type(self) not in CONTINUOUS and type(self) not in DISCRETE:
        return any_frozen(self, *args, **named)
    frozen = new_frozen(self, args, named)
    frozen.args, frozen.kwds = args, named  # the same values again, now followed
    if is_cut(self):
        frozen.a, frozen.b = parameters(self, args, named)[0]
    return frozen


def is_cut(distribution: Any) -> bool:
    """Whether the ends of the support are the shapes."""
    return type(distribution) is type(stats.truncnorm)


def frozen_method(cls: type, name: str) -> None:
    @define(getattr(cls, name))
    def method(self: Any, x: Any, /) -> Any:
        return getattr(self.dist, name)(x, *self.args, **self.kwds)


for name in ("logpdf", "pdf", "logcdf", "cdf", "logsf", "sf", "ppf", "isf"):
    frozen_method(type(stats.norm()), name)
for name in ("logpmf", "pmf"):
    frozen_method(type(stats.poisson(1.0)), name)


# The multivariate normal distribution

MULTIVARIATE = type(stats.multivariate_normal)
FROZEN_MULTIVARIATE = type(stats.multivariate_normal(0.0))
joint_logpdf = unfollowed(MULTIVARIATE.logpdf, "the covariance must be an array, and not singular.")
joint_frozen = unfollowed(MULTIVARIATE.__call__, "the covariance must be an array, and not singular.")


def is_plain(cov: Any, allow_singular: bool) -> bool:
    return not allow_singular and not isinstance(cov, stats.Covariance)


def full_parameters(mean: Any, cov: Any) -> tuple[Any, Any]:
    cov = as_real(1.0 if cov is None else cov)
    mean = np.zeros(len(cov) if cov.ndim else 1) if mean is None else np.ravel(as_real(mean))
    return mean, cov if cov.ndim == 2 else cov * np.eye(len(mean))


@define(MULTIVARIATE.logpdf)
def normal_logpdf(self: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    value = joint_logpdf(self, x, mean, cov, allow_singular)
    if not is_plain(cov, allow_singular):
        return value
    mean, cov = full_parameters(mean, cov)
    x, lower = as_real(x), np.tri(len(mean), dtype=bool)
    cov = np.where(lower, cov, cov.T)  # SciPy reads the lower triangle only
    offsets = np.reshape((x[:, None] if x.ndim == 1 and len(mean) == 1 else x) - mean, (-1, len(mean))).T
    rough = np.sum(offsets * np.linalg.solve(cov, offsets), 0) + np.linalg.slogdet(cov)[1]
    return exact_value(-0.5 * np.reshape(rough, np.shape(value)), value)


@define(MULTIVARIATE.pdf)
def normal_pdf(self: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    return np.exp(normal_logpdf(self, x, mean, cov, allow_singular))


def new_normal(distribution: Any, *args: Any) -> Any:
    return distribution(*args)


constant(new_normal, pure=False)


@define(MULTIVARIATE.__call__)
def freeze_normal(self: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False, seed: Any = None) -> Any:
    if not is_plain(cov, allow_singular):
        return joint_frozen(self, mean, cov, allow_singular, seed)
    frozen = new_normal(self, mean, cov, allow_singular, seed)
    mean, cov = full_parameters(mean, cov)
    # SciPy keeps only a factorisation of the covariance, so the matrix itself goes into an attribute of ours.
    frozen.mean, frozen.followed_cov = mean, cov.copy()
    frozen.cov_object = covariance_object(frozen.cov_object, cov)
    return frozen


def covariance_of(holder: Any, cov: Any) -> Any:
    return holder


covariance_object = unfollowed(covariance_of, "only `logpdf` and `pdf` follow a frozen covariance.")
frozen_logpdf = unfollowed(FROZEN_MULTIVARIATE.logpdf, "the covariance must be an array, and not singular.")


@define(FROZEN_MULTIVARIATE.logpdf)
def frozen_normal_logpdf(self: Any, x: Any) -> Any:
    if hasattr(self, "followed_cov"):
        return normal_logpdf(stats.multivariate_normal, x, self.mean, self.followed_cov)
    if self.allow_singular:
        return frozen_logpdf(self, x)
    return normal_logpdf(stats.multivariate_normal, x, self.mean, self.cov)


@define(FROZEN_MULTIVARIATE.pdf)
def frozen_normal_pdf(self: Any, x: Any) -> Any:
    return np.exp(frozen_normal_logpdf(self, x))
