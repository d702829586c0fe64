import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import factorized, splu, spsolve

import ssagrad
from tests.rules.table import case, normal, rule_test

DENSE = np.where(normal(4, 4) > 0, normal(4, 4, seed=1), 0) + 4 * np.eye(4)
REAL, COMPLEX = sparse.csc_array(DENSE), sparse.csc_array(DENSE + 1j * DENSE.T)
CLASSES = [
    sparse.csr_matrix,
    sparse.csc_array,
    sparse.coo_array,
    sparse.coo_matrix,
    sparse.dia_array,
    sparse.lil_matrix,
]


def products(matrix):
    return lambda x: (matrix @ x, x[:3].T @ matrix, matrix.dot(x))


def changed_after_use(x):
    matrix = sparse.csr_array(DENSE)
    y = matrix @ x
    matrix.data[:] = 0.0
    return y


def assembled(cls, store):
    def function(x):
        matrix = cls(DENSE)
        store(matrix, x)
        return matrix.tocsr() @ x

    return function


def store_entry(matrix, x):
    matrix[0, 0] += x[0]


def store_data(matrix, x):
    matrix.data = matrix.data * x[0]


test_rule = rule_test(
    [
        *(
            case(f"{cls.__name__}-{shape}", products(cls(DENSE[:3])), normal(*shape), complex=True)
            for cls in CLASSES
            for shape in [(4,), (4, 2)]
        ),
        case("complex", products(COMPLEX[:3]), normal(4), complex=True),
        case("star", lambda x: (sparse.csr_matrix(DENSE) * x, x * sparse.csr_matrix(DENSE)), normal(4)),
        case("changed-after-use", changed_after_use, normal(4)),
        *(case(f"spsolve-{s}", lambda b: spsolve(REAL, b), normal(*s), complex=True) for s in [(4,), (4, 1), (4, 2)]),
        *(case(f"splu-{t}", lambda b, t=t: splu(COMPLEX).solve(b, t), normal(4, 2), complex=True) for t in "NTH"),
        case("factorized", lambda b: factorized(REAL)(b), normal(4)),
    ]
)


@pytest.mark.parametrize(
    "function",
    [
        *(assembled(cls, store_entry) for cls in (sparse.lil_matrix, sparse.csr_array, sparse.dok_array)),
        assembled(sparse.csr_array, store_data),
        assembled(sparse.lil_array, lambda matrix, x: matrix.setdiag(x)),
        assembled(sparse.dok_array, lambda matrix, x: matrix.setdiag(x)),
        lambda x: sparse.csr_array(np.diag(0 * x)) @ x,
        lambda x: sparse.diags_array(x) @ x,
        lambda x: (x[0] * REAL) @ x,
        lambda x: (REAL * x[0]) @ np.ones(4),
        lambda x: (REAL * x) @ x,
        lambda x: spsolve(REAL * x[0], x),
        lambda x: splu(REAL * x[0]).solve(x),
        lambda x: factorized(REAL * x[0])(np.ones(4)),
    ],
)
def test_an_active_sparse_matrix_is_refused(function):
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.pullback(function, normal(4))[1](np.ones(4))
