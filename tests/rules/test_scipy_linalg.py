import numpy as np
import pytest
import scipy
from scipy import linalg as la

from tests.oracle import check
from tests.rules.table import case, normal, rule_test

A, B, PIVOTED = normal(4, 4) + 6 * np.eye(4), 0.3 * normal(4, 4, seed=1) + 2 * np.eye(4), normal(4, 4, seed=2)
VECTOR, COLUMNS, TALL = normal(4), normal(4, 2), normal(4, 3)
STRUCTURES = ["gen", "sym", "her", "pos", "diagonal", "tridiagonal", "banded", "upper triangular", "lower triangular"]
BATCHES = tuple(map(int, scipy.__version__.split(".")[:2])) >= (1, 16)


def call(function, *args, complex=True, **options):
    labels = [np.shape(arg) for arg in args] + [getattr(value, "__name__", value) for value in options.values()]
    name = f"{function.__name__}-{labels}"
    return case(name, lambda *args: function(*args, **options), *args, complex=complex)


def cholesky_solve(a, b, lower):
    factor = la.cho_factor(a, lower)
    return la.cho_solve(factor, b), factor[0]


def lu_solve(a, b, trans):
    return la.lu_solve(la.lu_factor(a), b, trans)


def banded_solve(ab, b, widths):
    return la.solve_banded(widths, ab, b)


def squared_vectors(*matrices, solver):
    """LAPACK's choice of signs can change with rounding."""
    w, v = solver(*matrices)
    return w, v * v


def riccati(a, b, q, r, solver):
    return solver(a, b, q + q.T, r + r.T)


def band(rows, main):
    return normal(rows, 4) + 8 * (np.arange(rows) == main)[:, None]


test_rule = rule_test(
    [
        *(call(la.solve, A, VECTOR, assume_a=kind, lower=lower) for kind in STRUCTURES for lower in (False, True)),
        call(la.solve, A, COLUMNS, transposed=True, complex=False),
        *(
            call(la.solve_triangular, A, b, trans=trans, lower=lower, unit_diagonal=unit)
            for b, trans, lower, unit in [
                (VECTOR, 0, True, False),
                (COLUMNS, "T", False, True),
                (VECTOR, 2, True, False),
            ]
        ),
        *(call(cholesky_solve, A, b, lower=lower) for b, lower in [(VECTOR, True), (COLUMNS, False)]),
        *(call(lu_solve, PIVOTED, b, trans=trans) for b, trans in [(VECTOR, 0), (COLUMNS, 1), (VECTOR, 2)]),
        call(banded_solve, band(3, 1), VECTOR, widths=(1, 1)),
        call(banded_solve, band(4, 1), COLUMNS, widths=(2, 1)),
        call(la.solveh_banded, band(3, 2), VECTOR),
        call(la.solveh_banded, band(2, 0), COLUMNS, lower=True),
        *(call(f, A) for f in (la.inv, la.det, la.cholesky, la.eigvalsh, la.svd, la.sqrtm, la.pinvh)),
        *(call(f, PIVOTED) for f in (la.lu, la.lu_factor, la.eigvals, la.expm, la.qr)),
        *(call(f, TALL) for f in (la.pinv, la.svdvals, la.norm)),
        call(la.cholesky, A, lower=True),
        call(la.lu, PIVOTED, permute_l=True),
        call(la.lu, PIVOTED, p_indices=True),
        *(call(squared_vectors, A, solver=solver) for solver in (la.eigh, la.eig)),
        *(
            call(riccati, 0.3 * PIVOTED, COLUMNS, A, B[:2, :2], solver=solver, complex=False)
            for solver in (la.solve_continuous_are, la.solve_discrete_are)
        ),
        call(squared_vectors, A, B, solver=la.eigh),
        call(la.eigh, A, B, lower=False),
        call(la.eigh, A, subset_by_index=(1, 2)),
        call(la.eigvalsh, A, B, subset_by_value=(2.5, 100.0)),
        call(la.svd, TALL.T, full_matrices=False, lapack_driver="gesvd"),
        call(la.qr, TALL, mode="economic", pivoting=True),
        call(la.qr, TALL, mode="r"),
        call(la.lstsq, TALL, VECTOR),
        call(la.lstsq, TALL, COLUMNS, lapack_driver="gelsy"),
        call(la.norm, TALL, ord=1, axis=0),
        call(la.expm, normal(2, 3, 3)),
        call(la.solve_sylvester, A, B[:2, :2], COLUMNS),
        call(la.solve_continuous_lyapunov, A, PIVOTED),
        call(la.solve_discrete_lyapunov, 0.2 * PIVOTED, A),
        call(la.block_diag, TALL, 2.0, VECTOR),
        *(call(f, VECTOR) for f in (la.toeplitz, la.hankel, la.circulant)),
        *(call(f, VECTOR, normal(3)) for f in (la.toeplitz, la.hankel)),
        *(call(f, np.array([A, B]), b) for f in (la.solve, la.solve_triangular) for b in (VECTOR, COLUMNS) if BATCHES),
    ]
)


WIDE = normal(203, 203) / 20


def large_cholesky(a):
    return la.cholesky(a + 3 * np.eye(len(a)), lower=True)


def large_lu(a):
    return la.lu_solve(factors := la.lu_factor(a + 3 * np.eye(len(a))[::-1]), a[0]), factors[0]


@pytest.mark.parametrize("function", [large_cholesky, large_lu])
def test_factorisations_of_several_blocks(function):
    check(function, WIDE, order=2)
