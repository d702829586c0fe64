import numpy as np
import pytest
from numpy import linalg as la

import ssagrad
from tests.rules.table import case, normal, rule_test

SQUARE, STACK = normal(3, 3) + 4 * np.eye(3), normal(2, 3, 3) + 4 * np.eye(3)
SHAPES = [(3, 3), (4, 3), (3, 4), (7, 2), (2, 7), (2, 4, 3)]


def both(name, function, *args, **options):
    return case(name, function, *args, complex=True, **options)


test_rule = rule_test(
    [
        *(both(f"solve-{a.shape}-{b}", la.solve, a, normal(*b)) for a in (SQUARE, STACK) for b in [(3,), (2, 3, 2)]),
        *(
            both(f"{f.__name__}-{a.shape}", f, a)
            for f in (la.det, la.slogdet, la.cholesky, la.eigh, la.eigvalsh, la.eig, la.eigvals, la.cond)
            for a in (SQUARE, STACK)
        ),
        both("eig-of-complex-pairs", la.eig, normal(4, 4) - 2 * normal(4, 4).T),
        both("cholesky-upper", lambda a: la.cholesky(a, upper=True), SQUARE),
        both("eigh-upper", lambda a: la.eigh(a, "U").eigenvectors, SQUARE),
        case("eigh-beside-a-repeated-value", lambda a: la.eigh(a)[1][:, 2] ** 2, np.diag([1.0, 1.0, 3.0]), order=1),
        case("eigvalsh-repeated", lambda a: np.sum(la.eigvalsh(a) ** 2), np.eye(3), order=1),
        *(both(f"svd-{s}", lambda a: la.svd(a, full_matrices=False), normal(*s)) for s in SHAPES),
        *(both(f"{f.__name__}-{s}", f, normal(*s)) for f in (la.qr, la.pinv, la.svdvals) for s in SHAPES),
        case("svd-null-vector", lambda a: la.svd(a).Vh, normal(3, 4)),
        both("svd-full", lambda a: la.svd(a).U[:, :2], normal(5, 2)),
        case("svd-hermitian", lambda a: la.svd(a, hermitian=True), SQUARE),
        both("qr-r", lambda a: la.qr(a, "r"), normal(4, 2)),
        case("qr-complete", lambda a: la.qr(a, "complete"), normal(4, 3)),
        both("pinv-hermitian", lambda a: la.pinv(a, hermitian=True), SQUARE),
        both("pinv-low-rank", lambda a, b: la.pinv(a @ b, rtol=1e-5), normal(4, 2), normal(2, 3)),
        *(
            both(f"lstsq-{a}-{b}", la.lstsq, normal(*a), normal(*b))
            for a, b in [((5, 3), (5,)), ((5, 3), (5, 2)), ((2, 4), (2,))]
        ),
        *(both(f"matrix_power-{n}", lambda a, n=n: la.matrix_power(a, n), STACK / 4) for n in (-2, 0, 1, 6, 7)),
        both("multi_dot", lambda *a: la.multi_dot(a), normal(2), normal(2, 3), normal(3, 4), normal(4)),
        both("tensorinv", lambda a: la.tensorinv(a, 1), normal(4, 2, 2)),
        both("tensorsolve", lambda a, b: la.tensorsolve(a, b, axes=(0,)), normal(2, 4, 2), normal(4)),
        both("trace", lambda a: (la.trace(a, offset=1), la.diagonal(a)), STACK),
        *(
            both(f"norm-vector-{p}", lambda a, p=p: (la.norm(a[0], p), la.norm(a, p, 0, True)), normal(2, 3))
            for p in (None, 0, 1, 2, 3, -1.5, np.inf, -np.inf)
        ),
        *(
            both(f"norm-matrix-{p}", lambda a, p=p: (la.norm(a[0], p), la.norm(a, p, (2, 0), True)), normal(2, 3, 4))
            for p in (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
        ),
        both("vector_norm", lambda a: (la.vector_norm(a, ord=3), la.matrix_norm(a, keepdims=True)), STACK),
        both("cond-1", lambda a: la.cond(a, 1), SQUARE),
    ]
)


@pytest.mark.parametrize(
    "function, a, reason",
    [
        (lambda a: la.eigh(a)[1][0, 0], np.eye(3), "repeated"),
        (lambda a: la.svd(a)[0][0, 0], np.eye(3), "repeated"),
        (lambda a: la.svd(a)[0][0, -1], normal(5, 2), "not unique"),
        (lambda a: la.eigvals(a)[0], np.array([[1.0, 1.0], [0.0, 1.0]]), "no basis"),
        (lambda a: la.qr(a)[0][0, 1], np.array([[1.0, 1.0], [0.0, 0.0]]), "dependent"),
        (lambda a: la.pinv(a, 0.5)[0, 0], np.diag([1.0, 0.1]), "cutoff"),
        (lambda a: la.qr(a, "raw")[0][0, 0], SQUARE, "options"),
    ],
)
def test_what_is_not_unique_or_smooth_is_refused(function, a, reason):
    with pytest.raises(ssagrad.UnsupportedError, match=reason):
        ssagrad.pullback(function, a)[1](1.0)


@pytest.mark.parametrize("order", [None, "nuc", 1, 2])
def test_a_norm_has_no_slope_at_zero(order):
    assert not ssagrad.pullback(lambda a: la.norm(a, order), np.zeros((2, 2)))[1](1.0)[0].any()
