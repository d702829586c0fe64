"""Constant data that the libraries treat with more care than a formula would: short integers, masks and extremes."""

import numpy as np
import pytest
from scipy import integrate, interpolate, linalg, spatial, special

import ssagrad
from tests.oracle import check
from tests.rules.table import normal, uniform

COUNTS, X = np.array([200, 1, 30, 120, 90]), uniform(0.2, 0.9, 5)
MASK = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], bool)
OF_TWO = [np.power, np.arctan2, np.hypot, special.rel_entr, special.xlogy, special.xlog1py, special.huber]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, bool])
def test_short_integers_count_as_floats(dtype):
    data = COUNTS.astype(dtype)

    def f(x):
        pairs = [np.tanh(function(*args) / 99) for function in OF_TWO for args in ((data, x), (x + 0.5, data))]
        sums = np.einsum("i,i,i->", data, data, x), integrate.simpson(data, x=np.cumsum(x))
        return *pairs, *sums, x[:2] * np.linspace(data[0], data[1], 2)

    check(f, X, rtol=2e-6, step=1e-5)


def changed_spline(y):
    spline = interpolate.CubicSpline(np.arange(5.0), y)
    spline.extrapolate = "periodic"
    spline.c[-1] += y[0]
    return spline([1.5, 5.5]), spline(2.2 * y[1], 1)


AWKWARD = {
    "einsum-masks": lambda x: np.einsum("ij,jk,k->", MASK, MASK, x[:3]),
    "spline": changed_spline,
    "interp-open-ends": lambda x: np.interp(3 * x - 1, [-np.inf, 0, 1, np.inf], [2.0, 2, 3, 3]),
    "interp-log-table": lambda x: np.exp(np.interp(2 * x, [0, 1, 2.0], [-np.inf, 0, 1])),
    "complex-below-the-cut": lambda x: np.sqrt(complex(-1.0 - x[0] ** 2, -0.0)).imag,
    "complex-infinite-part": lambda x: complex(x[0], np.inf).real,
    "norm-huge": lambda x: linalg.norm(1e200 * x) / 1e200,
    "norm-tiny": lambda x: linalg.norm(1e-200 * x) * 1e200,
    "trapezoid-grid": lambda x: integrate.trapezoid(x[:2] * normal(3, 2, 2), np.array([[0, 1.0], [3, 7]]), axis=1),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_as_the_library_does(name):
    check(AWKWARD[name], X)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_series_at_infinity():
    assert ssagrad.value_and_grad(np.polynomial.chebyshev.chebval)(np.inf, [1.0, 2.0, 3.0])[0] == np.inf


@pytest.mark.parametrize("method", ["lower", "higher", "nearest", "inverted_cdf"])
def test_a_quantile_of_single_precision_follows_the_entry_that_was_chosen(method):
    for count, q in [(26, 28), (100, 7), (51, 59)]:
        value, slopes = ssagrad.value_and_grad(np.percentile)(np.arange(count, dtype=np.float32), q, method=method)
        assert np.flatnonzero(slopes).tolist() == [value]


@pytest.mark.filterwarnings("ignore::numpy.exceptions.RankWarning")
def test_a_fit_drops_the_ranks_that_single_precision_does():
    check(lambda y: np.polyfit(np.linspace(10, 11, 20, dtype=np.float32), y, 4)[0], normal(20), rtol=1e-4)


@pytest.mark.parametrize(
    "name, function",
    [
        ("multi_dot", lambda x: np.linalg.multi_dot([x[:3], MASK, MASK])[0]),
        ("euclidean", lambda x: spatial.distance.euclidean(1j * x, X)),
        ("distance_matrix", lambda x: spatial.distance_matrix([1j * x], [X])[0, 0]),
    ],
)
def test_the_rest_is_refused_by_name(name, function):
    with pytest.raises(ssagrad.UnsupportedError, match=f"`{name}` has no derivative"):
        ssagrad.grad(function)(X)


class Compiled:
    """Like the class of Cython's functions, it has a `__module__` for each instance and none of its own."""

    __module__ = property(lambda self: "extension")

    def __call__(self):
        return 3.0


FACTOR = Compiled()


def test_a_class_whose_module_is_no_string():
    check(lambda x: x * FACTOR() * callable(FACTOR), X)
