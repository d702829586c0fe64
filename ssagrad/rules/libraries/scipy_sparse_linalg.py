"""Direct solves of a constant sparse matrix against a dense array."""

from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from ssagrad.rules.libraries.scipy_sparse import compressed_rows, rebuilt, shape_of_matrix, unless_active
from ssagrad.rules.numpy.matrices import this_call
from ssagrad.rules.registry import constant, define, primitive


def sparse_solve(data: Any, indices: Any, indptr: Any, transposed: bool, b: Any, options: Any) -> Any:
    """`spsolve`, but the result has the shape of `b`."""
    size = len(indptr) - 1
    # A copy, since `spsolve` sorts the entries in place.
    matrix = rebuilt(data, indices, indptr, (size, size), transposed).copy()
    return scipy.sparse.linalg.spsolve(matrix, b, *options).reshape(b.shape)


def pull_sparse_solve(d: Any, data: Any, indices: Any, indptr: Any, transposed: bool, options: Any) -> Any:
    return sparse_solve(data, indices, indptr, not transposed, d, options)


def is_dense_solve(matrix: Any, b: Any) -> bool:
    return scipy.sparse.issparse(matrix) and not scipy.sparse.issparse(b) and len(set(shape_of_matrix(matrix))) == 1


primitive(
    sparse_solve,
    signature=lambda data, indices, indptr, transposed, b, options: None,
    like=lambda data, indices, indptr, transposed, b, options: data[0] * b,
    linear=True,
    b=pull_sparse_solve,
)
constant(is_dense_solve)


@define(scipy.sparse.linalg.spsolve)
def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    if not is_dense_solve(A, b):
        return this_call(scipy.sparse.linalg.spsolve, A, b, permc_spec, use_umfpack)
    data, indices, indptr, _, transposed = compressed_rows(A)
    x = unless_active(A, sparse_solve(data, indices, indptr, transposed, np.asarray(b), (permc_spec, use_umfpack)))
    return np.ravel(x) if x.ndim == 2 and x.shape[1] == 1 else x


def factored_solve(factors: Any, b: Any, trans: str) -> Any:
    return factors.solve(b, trans)


def pull_factored(d: Any, factors: Any, trans: str) -> Any:
    if trans == "H":
        return factored_solve(factors, d.conj(), "N").conj()
    return factored_solve(factors, d, "T" if trans == "N" else "N")


primitive(factored_solve, signature=lambda factors, b, trans: None, linear=True, b=pull_factored)


@define(scipy.sparse.linalg.SuperLU.solve)
def solve_with_factors(self: Any, /, rhs: Any, trans: str = "N") -> Any:
    return unless_active(self, factored_solve(self, rhs, trans))
