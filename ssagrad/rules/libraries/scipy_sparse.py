"""Products of a constant sparse matrix and a dense array.

Primitives take the matrix as its three arrays, which are saved like any others in case it is changed later.
"""

from typing import Any

import numpy as np
import scipy.sparse

from ssagrad.rules.numpy.matrices import this_call
from ssagrad.rules.registry import constant, define, primitive, refuse
from ssagrad.rules.solvers.probe import probes
from ssagrad.runtime.attributes import annotate

MUST_BE_CONSTANT = "the sparse matrix must be constant. Use a dense one."


def compressed_rows(matrix: Any) -> tuple:
    """The arrays and the shape of the matrix by rows, or of its transpose, and which of the two."""
    is_transposed = matrix.format == "csc"
    rows = matrix if is_transposed else matrix.tocsr()
    return rows.data, rows.indices, rows.indptr, rows.shape[::-1] if is_transposed else rows.shape, is_transposed


def sparse_matrix(matrix: Any, zeros: Any) -> Any:
    """The `zeros`, which are refused if `matrix` is active."""
    return zeros.copy()


constant(compressed_rows, pure=False)
refuse(MUST_BE_CONSTANT, sparse_matrix)


def unless_active(matrix: Any, result: Any) -> Any:
    """The stored entries could not stand for an active matrix, since those that happen to be zero are left out."""
    return result + sparse_matrix(matrix, np.zeros_like(result)) if probes(matrix) else result


def rebuilt(data: Any, indices: Any, indptr: Any, shape: tuple[int, int], transposed: bool) -> Any:
    if transposed:
        return scipy.sparse.csc_array((data, indices, indptr), shape[::-1])
    return scipy.sparse.csr_array((data, indices, indptr), shape)


def sparse_product(data: Any, indices: Any, indptr: Any, shape: tuple[int, int], transposed: bool, x: Any) -> Any:
    return rebuilt(data, indices, indptr, shape, transposed) @ x


primitive(
    sparse_product,
    signature=lambda data, indices, indptr, shape, transposed, x: None,
    linear=True,
    like=lambda data, indices, indptr, shape, transposed, x: data[0] * x,
    x=lambda d, data, indices, indptr, shape, transposed: sparse_product(
        data, indices, indptr, shape, not transposed, d
    ),
)


def is_dense_product(matrix: Any, other: Any) -> bool:
    return (
        len(shape_of_matrix(matrix)) == 2 and isinstance(other, (np.ndarray, list, tuple)) and np.ndim(other) in (1, 2)
    )


def shape_of_matrix(matrix: Any) -> tuple[int, int]:
    return matrix.shape


constant(shape_of_matrix, pure=False)


def product(matrix: Any, transposed: bool, x: Any) -> Any:
    data, indices, indptr, shape, is_transposed = compressed_rows(matrix)
    return unless_active(matrix, sparse_product(data, indices, indptr, shape, transposed != is_transposed, x))


def define_products(name: str, reflected: bool, *classes: type) -> None:
    """A method that multiplies matrices, in each version that the classes have."""
    for method in dict.fromkeys(getattr(cls, name) for cls in classes):
        define(method)(product_method(method, reflected))


def product_method(method: Any, reflected: bool) -> Any:
    def multiply(self: Any, other: Any) -> Any:
        if not is_dense_product(self, other):
            return this_call(method, self, other)
        return product(self, True, np.asarray(other).T).T if reflected else product(self, False, np.asarray(other))

    return multiply


def store_in_sparse_matrix(method: Any, matrix: Any, args: tuple, options: dict) -> float:
    """Call a method that writes entries. The number that comes back is refused if any of them is active."""
    method(matrix, *args, **options)
    return 0.0


refuse(MUST_BE_CONSTANT, store_in_sparse_matrix)


def define_stores(name: str, *classes: type) -> None:
    for method in dict.fromkeys(getattr(cls, name) for cls in classes if hasattr(cls, name)):
        define(method)(store_method(method))


def store_method(method: Any) -> Any:
    def store(self: Any, *args: Any, **options: Any) -> None:
        mark = store_in_sparse_matrix(method, self, args, options)
        if not isinstance(self, dict):  # whose entries are watched already
            annotate(self, {"data": mark})

    return store


FORMATS = ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")
MATRICES = [getattr(scipy.sparse, f"{name}_matrix") for name in FORMATS]
ARRAYS = [getattr(scipy.sparse, f"{name}_array") for name in FORMATS]

define_products("__matmul__", False, *MATRICES, *ARRAYS)
define_products("__rmatmul__", True, *MATRICES, *ARRAYS)
define_products("dot", False, *MATRICES, *ARRAYS)
define_products("__mul__", False, *MATRICES)
define_products("__rmul__", True, *MATRICES)
define_stores("__setitem__", *MATRICES, *ARRAYS)
define_stores("setdiag", *MATRICES, *ARRAYS)
