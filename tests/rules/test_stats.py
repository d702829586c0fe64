import numpy as np
import pytest
from scipy import stats

import ssagrad
from tests.rules.table import case, normal, rule_test, uniform

SHAPELESS = "norm cauchy gumbel_l gumbel_r logistic laplace uniform expon rayleigh halfnorm halfcauchy"
SHAPES = dict.fromkeys(SHAPELESS.split(), ()) | {"lognorm": (0.7,), "weibull_min": (1.6,), "pareto": (2.5,)}
SHAPES |= {"truncnorm": (0.1, 1.5)}
SHAPES_IN_DENSITY_ONLY = {"gamma": (2.5,), "chi2": (3.5,), "invgamma": (2.5,), "t": (4.5,), "beta": (2.5, 1.5)}
COUNTS = {"poisson": (1.5,), "bernoulli": (0.3,), "binom": (3, 0.3), "geom": (0.3,), "nbinom": (2.5, 0.3)}
X = np.array([-1.0, 0.5, 0.9, 1.2, 2.6])  # on both sides of a bounded support
Q = np.array([0.05, 0.4, 0.9])
COV = np.array([[2.0, 0.3], [0.4, 1.0]])
mvn = stats.multivariate_normal


def finite(y):
    return np.where(np.isfinite(y), y, 0.0)


def methods(distribution, names, *fixed):
    def call(x, q, *args):
        given = (*fixed, *args)
        return [finite(getattr(distribution, name)(q if name in ("ppf", "isf") else x, *given)) for name in names]

    return call


def masses(distribution):
    k = np.array([-1, 0, 0.5, 1, 2, 5])
    return lambda *shapes: (finite(distribution.logpmf(k, *shapes)), distribution(*shapes).pmf(k))


DENSITIES, TAILS = ("logpdf", "pdf"), ("cdf", "logcdf", "sf", "logsf", "ppf", "isf")

test_rule = rule_test(
    [
        *(
            case(name, methods(getattr(stats, name), DENSITIES + TAILS), X, Q, *shapes, 0.1, 1.3, single=False)
            for name, shapes in SHAPES.items()
        ),
        *(
            row
            for name, shapes in SHAPES_IN_DENSITY_ONLY.items()
            for row in (
                case(name, methods(getattr(stats, name), DENSITIES), X, Q, *shapes, 0.1, 1.3),
                case(f"{name}-tails", methods(getattr(stats, name), TAILS, *shapes), X, Q, 0.1, 1.3),
            )
        ),
        *(case(name, masses(getattr(stats, name)), *shapes) for name, shapes in COUNTS.items()),
        case("keywords", lambda a, s: stats.gamma.logpdf([1, 2], scale=s, a=a), 2.5, uniform(1, 2, 3, 1)),
        case("number", stats.norm.cdf, 0.3),
        case("far-tail", stats.norm.logsf, 60.0),
        case("infinite", lambda m, s: stats.norm.cdf([-np.inf, 0, np.inf], m, s), 0.3, 1.2),
        case("edge", lambda s: stats.expon.logpdf(0.0, scale=s), 1.2),
        case("half-open", lambda a: stats.truncnorm.logpdf(2.0, a, np.inf), 0.3),
        case("frozen", lambda x, m, s: stats.norm(m, scale=s).logpdf(x), X, 0.3, 1.2),
        case("frozen-constant", lambda x: stats.t(3).cdf(x), X),
        case("multivariate", mvn.logpdf, normal(3, 2), normal(2), COV),
        case("multivariate-diagonal", lambda x, v: mvn.pdf(x, [0, 1], v), normal(2), uniform(1, 2, 2)),
        case("multivariate-1d", mvn.logpdf, normal(3), 0.3, 1.5),
        case("multivariate-frozen", lambda x, m, c: mvn(m, c).pdf(x), normal(3, 2), normal(2), COV),
        case("multivariate-frozen-constant", lambda x: mvn([0, 1], COV).logpdf(x), normal(2)),
    ]
)

REFUSED = {
    "shape-of-a-tail": lambda a: stats.gamma.cdf(1.0, a),
    "distribution": lambda a: stats.rice.logpdf(1.0, a),
    "frozen-distribution": lambda a: stats.rice(a).logpdf(1.0),
    "frozen-method": lambda a: stats.norm(a).entropy(),
    "frozen-covariance": lambda a: mvn([0, 0], a).cov[0, 0],
    "frozen-entropy": lambda a: mvn([0, 0], a).entropy(),
    "singular": lambda a: mvn([0, 0], a, allow_singular=True).logpdf([0, 0]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(name):
    with pytest.raises(ssagrad.UnsupportedError, match="test_stats.py"):
        ssagrad.grad(REFUSED[name])(1.5)


def test_an_invalid_parameter_has_no_slope():
    assert np.isnan(ssagrad.grad(lambda s: stats.norm.logpdf(0.5, 0.0, s))(-1.0))
