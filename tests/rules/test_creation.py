import numpy as np
import pytest

import ssagrad
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import normal, rule_test, uniform

M, V = normal(3, 4), uniform(0.5, 1.5, 4)
KNOTS = np.array([-1.0, -0.2, 0.3, 1.1])


class Ramp:
    def __init__(self, slope):
        self.slope = slope

    def at(self, x, offset=0.0):
        return self.slope * x + offset if x > 0 else x * x


CASES = [
    *calls(M, V, complex=True)(
        array=lambda m, v: (
            np.array([v, m[0]]),
            np.array(m.T, order="C", ndmin=3),
            np.array(m, copy=None),
            np.array(v[0]),
            np.copy(m),
        ),
        asarray=lambda m, v: (
            np.asarray(m),
            np.asarray(m, order="F"),
            np.asarray(v, complex),
            np.asanyarray(v, copy=True),
            np.asarray_chkfinite(v),
        ),
        layouts=lambda m, v: (
            np.ascontiguousarray(m),
            np.ascontiguousarray(m.T),
            np.asfortranarray(m),
            np.require(m, None, "F"),
            np.require(m, requirements="C"),
        ),
        methods=lambda m, v: (
            m.astype(complex, "F"),
            m.view(),
            m.view(m.dtype),
            m.tolist(),
            m.item(5),
            v.to_device("cpu"),
        ),
        full=lambda m, v: (np.full((2, 4), v, order="F"), np.full_like(m, v[0], shape=2), np.full_like(m, v)),
        fromiter=lambda m, v: (np.fromiter((x * x for x in v), complex), np.fromiter(v, v.dtype, 2)),
        linspace=lambda m, v: (
            np.linspace(v[0], v[1], 4),
            np.linspace(m[0], 2, 3, False, True, axis=1),
            np.linspace(v[0], v, 1),
        ),
        logspace=lambda m, v: (
            np.logspace(v[0], v[1], 3),
            np.logspace(0, 1, 3, base=v, axis=-1),
            np.geomspace(v, 3.0, 4),
            np.geomspace(-v[0], -v[1], 3),
        ),
        meshgrid=lambda m, v: (
            np.meshgrid(v, m[:, 0]),
            np.meshgrid(v, m[0], [1, 2], indexing="ij", sparse=True),
            np.meshgrid(v, v[:2], copy=False),
            np.ix_(v, [0, 1]),
        ),
        brackets=lambda m, v: (
            np.r_[v, 0, v[0], 1:3, 0:1:3j],
            np.r_[m, m],
            np.c_[v, m.T],
            np.c_[v[0], 1],
            m[np.s_[1:, ::2]],
        ),
        diff=lambda m, v: (
            np.diff(m),
            np.diff(m, 2, 0),
            np.diff(m, axis=0, prepend=v[0], append=[v]),
            np.ediff1d(m, v[0], v),
        ),
        trapezoid=lambda m, v: (
            np.trapezoid(m, v),
            np.trapezoid(m, dx=v[0], axis=0),
            np.trapezoid(m.T, v, axis=0),
            np.trapezoid(v, m),
        ),
        gradient=lambda m, v: (
            np.gradient(v),
            np.gradient(m, v[0]),
            np.gradient(m, v[0], np.cumsum(v), edge_order=2),
            np.gradient(m, KNOTS, axis=1),
        ),
        interp_values=lambda m, v: np.interp(M, KNOTS, v),
        apply_along_axis=lambda m, v: (
            np.apply_along_axis(lambda row: row @ v, 1, m),
            np.apply_along_axis(np.outer, 0, m, v[:2]),
        ),
        apply_over_axes=lambda m, v: np.apply_over_axes(np.prod, m, [0, -1]),
        fromfunction=lambda m, v: np.fromfunction(lambda i, j: v[0] * i + j, (2, 3)),
    ),
    *calls(M, V)(
        arange=lambda m, v: (np.arange(v[0], 4.0, v[1]), np.arange(v[0], 3, dtype=float), v[0] * np.arange(3 * v[1])),
        interp=lambda m, v: (
            np.interp(m, KNOTS * v[0], v),
            np.interp(m[0, 0], KNOTS, v),
            np.interp(m, KNOTS, v, v[1], 2.0),
            np.interp(m, [0.0], v[:1]),
        ),
        interp_periodic=lambda m, v: np.interp(3 * m, KNOTS * v[1], v, period=3 * v[0]),
        unwrap=lambda m, v: (np.unwrap(5 * m), np.unwrap(m, axis=0, period=v[0])),
        piecewise=lambda m, v: np.piecewise(m, [m < -0.5, m > 0.5], [np.sin, v[0], lambda x: x * v[1]]),
        vectorize=lambda m, v: (np.vectorize(Ramp(v[0]).at)(m, offset=v), np.vectorize(Ramp(2.0).at, [float])(v[0])),
        vectorize_closure=lambda m, v: np.vectorize(lambda x, p: (x * v[0], p[1] * x), excluded={1})(KNOTS, m[0]),
    ),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


def test_linspace_ends_exactly_at_its_stop():
    assert ssagrad.value_and_grad(lambda b: np.linspace(0.1, b, 8)[-1])(0.3) == (0.3, 1.0)


def test_vectorize_calls_its_function_as_often_as_numpy_does():
    def total(v, log):
        return np.vectorize(lambda x: log.append(type(x)) or x * x)(v).sum()

    own, plain = [], []
    ssagrad.grad(total)(V, own)
    total(V, plain)
    assert own == plain


@pytest.mark.parametrize(
    "function",
    [
        lambda v: v.view(np.int64).view(float).sum(),
        lambda v: np.frombuffer(v.tobytes()).sum(),
        lambda v: np.r_["0,2", v, v].sum(),
        lambda v: np.vectorize(np.sum, signature="(n)->()")(v)[()],
        lambda v: float(np.array(v, dtype=object).sum()),
    ],
)
def test_what_cannot_be_followed_is_refused(function):
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(function)(V)
