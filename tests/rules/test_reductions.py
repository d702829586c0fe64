import collections

import numpy as np
import pytest

import ssagrad
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import case, normal, rule_test, uniform

X, W = normal(2, 3, 4), uniform(0.5, 1.5, 4)
MASK = np.array([True, False, True, True])
HOLES = np.where(normal(2, 3, 4, seed=3) > 1.0, np.nan, 0.0)


def over_axes(f, holes=0.0):
    def apply(x):
        x = x + holes if np.ndim(holes) else x
        return f(x), f(x, -1), f(x, axis=(0, 2), keepdims=True), f(list(x[0, 0]))

    return apply


def quantiles(method):
    return lambda x: np.quantile(x, [0.1, 0.45, 1.0], axis=-1, method=method)


CASES = [
    *(case(f.__name__, over_axes(f), X, complex=True) for f in (np.sum, np.prod, np.mean, np.var, np.std, np.average)),
    *(case(f.__name__, over_axes(f), X) for f in (np.max, np.min, np.ptp, np.median)),
    *(
        case(f"nan{name}", over_axes(getattr(np, f"nan{name}"), HOLES), X)
        for name in "sum prod max min mean var std median".split()
    ),
    *(case(f"quantile-{method}", quantiles(method), X) for method in ("linear", "lower", "midpoint", "hazen")),
    *calls(X, W, complex=True)(
        scans=lambda x, w: (np.cumsum(x), x.cumsum(1), np.cumprod(x[0]), x.cumprod(-1), np.cumprod(w, 0, complex)),
        standard_scans=lambda x, w: (
            np.cumulative_sum(w, include_initial=True),
            np.cumulative_prod(x, axis=1, include_initial=True),
        ),
        nan_scans=lambda x, w: (np.nancumsum(x + HOLES, 1), np.nancumprod(x + HOLES, axis=2)),
        sum_options=lambda x, w: (
            np.sum(x, 1, None, None, True),
            x.sum((0, 1), initial=w[0], where=MASK, keepdims=True),
        ),
        prod_options=lambda x, w: (x.prod(-1, where=MASK, initial=w[1]), np.prod(w[:0], initial=w[0]), np.prod(x, ())),
        numbers=lambda x, w: (w[0].sum(), w[0].prod(), w[1].mean(), np.prod(w[2]), np.sum(w[3], dtype=complex)),
        mean_options=lambda x, w: (x.mean(-1, where=MASK), np.mean(x, 0, complex), np.mean(collections.deque(w))),
        var_options=lambda x, w: (
            x.var(2, ddof=1, where=MASK),
            np.std(x, 0, correction=1),
            np.var(w, mean=x[0, 0, :1]),
        ),
        weighted=lambda x, w: (
            np.average(x, 2, w, True),
            np.average(x, (2, 0), np.outer(w, w[:2])),
            np.average(w, returned=True),
        ),
        cov=lambda x, w: (
            np.cov(x[0]),
            np.cov(w),
            np.cov(x[0], w, bias=True),
            np.cov(x[0], x[1], rowvar=False, ddof=0),
        ),
        corrcoef=lambda x, w: (np.corrcoef(x[0]), np.corrcoef(x[0, 0], w)),
    ),
    *calls(X, W)(
        positional_out=lambda x, w: np.sum(x[0], 0, None, w),
        extreme_options=lambda x, w: (
            x.max(2, initial=w[0], where=MASK),
            np.min(w[:0], initial=w[1]),
            np.nanmax(x, 0, None, True),
        ),
        cov_weights=lambda x, w: (np.cov(x[0], aweights=w), np.cov(x[0], fweights=[1, 2, 3, 1], aweights=w)),
        active_quantile=lambda x, w: (np.quantile(x, w / 2, 1), np.percentile(x, 40 * w[0], (0, 1), keepdims=True)),
        nan_quantiles=lambda x, w: (
            np.nanquantile(x + HOLES, w / 2, 2),
            np.nanpercentile(x + HOLES, 30, 2, method="higher"),
        ),
        bincount=lambda x, w: np.bincount([0, 2, 2, 1], w, minlength=5),
        histogram=lambda x, w: (
            np.histogram(x[0, 0], 3, weights=w),
            np.histogram(x, 4, density=True),
            np.histogram_bin_edges(x, "auto"),
        ),
        histogram_edges=lambda x, w: (
            np.histogram(x, np.cumsum(w) - 2, density=True, weights=x * x),
            np.histogram(x, 3, (-w[0], w[1]), True),
        ),
        histogram_nd=lambda x, w: (
            np.histogram2d(x[0, 0], x[0, 1], 2, density=True, weights=w),
            np.histogramdd(x[0].T, (2, 1, 3), weights=w),
        ),
    ),
    *(
        case(f"zeros-{k}", lambda x: (np.prod(x), np.cumprod(x)), np.array(x))
        for k, x in enumerate([[2.0, 0.0, 3.0], [0.0, 2.0, 0.0, 3.0], [0.0, 0.0, 0.0], [1e-20, 2.0, 3.0]])
    ),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


def test_a_product_with_two_zeros_has_its_second_derivative():
    slope = ssagrad.jvp(ssagrad.grad(np.prod), (np.array([0.0, 2.0, 0.0]),), (np.array([1.0, 0.0, 0.0]),))[1]
    assert slope.tolist() == [0.0, 0.0, 2.0]


def test_a_running_product_that_underflows_keeps_its_gradient():
    gradient = ssagrad.grad(lambda x: np.cumprod(x)[1])(np.array([1e-200, 1e-200, 1e-200]))
    assert gradient.tolist() == [1e-200, 1e-200, 0.0]


def test_extremes_split_ties_equally():
    assert ssagrad.grad(lambda x: np.max(x, initial=2.0))(np.array([2.0, 1.0, 2.0])) == pytest.approx([1 / 3, 0, 1 / 3])


@pytest.mark.parametrize(
    "function",
    [
        lambda w: np.quantile(X, w[0] / 2, method="hazen"),
        lambda w: np.quantile(w, 0.5, weights=W, method="inverted_cdf"),
    ],
)
def test_uncovered_quantiles_are_refused(function):
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(function)(W)
