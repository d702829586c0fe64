import numpy as np
import pytest

import ssagrad
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import case, rule_test, uniform

X, Y = uniform(0.5, 1.5, 3, 4), uniform(0.5, 1.5, 4)
MASK = np.array([True, False, True, True])


def methods(ufunc):
    def apply(x, y):
        target = x[0].copy()
        ufunc.at(target, [2, 0, 2, 2], y)
        return (
            *(ufunc.reduce(x), ufunc.reduce(x, 1, keepdims=True), ufunc.reduce(y, initial=x[0, 0])),
            *(ufunc.accumulate(x), ufunc.accumulate(x, axis=-1), ufunc.reduceat(x, [0, 3, 1], 1)),
            *(ufunc.outer(x, y), target),
        )

    return apply


def unary_at(x, y):
    np.sin.at(x, ([0, 0, 1], [1, 1, 2]))
    np.maximum.at(x, [1, 1], y)


FOLDED = np.add, np.subtract, np.multiply, np.divide, np.maximum, np.fmin, np.hypot, np.logaddexp, np.logaddexp2
CASES = [
    *(case(ufunc.__name__, methods(ufunc), X, Y) for ufunc in FOLDED),
    *calls(X, Y)(
        unary_at=lambda x, y: (unary_at(x, y), x)[1],
        where_and_out=lambda x, y: np.divide(x, y * MASK, out=np.ones_like(x), where=MASK),
        where_keeps_active_out=lambda x, y: np.multiply(y, 2.0, out=x, where=MASK),
        where_alone=lambda x, y: np.exp(x, out=None, where=MASK)[:, MASK],
        out_forms=lambda x, y: (np.add(x, y, out=(x,)), np.sin(y, out=None), np.cos(y, y)),
        dtype=lambda x, y: (np.multiply(x, y, dtype=complex), np.abs(x * 1j, dtype=float), np.sin(y, dtype=None)),
        all_axes=lambda x, y: (np.add.reduce(x, None), np.hypot.reduce(x, (0, 1)), np.logaddexp.reduce(x, None)),
        reduce_where=lambda x, y: (np.logaddexp.reduce(x, 1, where=MASK), np.minimum.reduce(y, where=MASK, initial=9)),
        hypot_of_one=lambda x, y: np.hypot.reduce(-y[:1]),
        log_of_nothing=lambda x, y: np.logaddexp.accumulate(np.r_[-np.inf, -np.inf, y])[2:],
        lists=lambda x, y: (np.subtract.outer([y[0], 2.0], [1.0, y[1]]), np.add.reduce([y, y])),
        tests=lambda x, y: x * np.logical_or.reduce(np.greater.outer(y, y)),
    ),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


def test_an_uncovered_keyword_is_refused():
    with pytest.raises(ssagrad.UnsupportedError, match="casting"):
        ssagrad.grad(lambda y: np.sum(np.add(y, y, casting="no")))(Y)


def test_an_array_of_objects_is_refused():
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(lambda y: float(np.sum(np.add(y.astype(object), 1.0))))(Y)
