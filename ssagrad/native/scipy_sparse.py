"""Definitions for `scipy.sparse`. This is imported only once that has been."""

from typing import Any

import numpy as np

from ssagrad.native.tables import defines
from ssagrad.rules.libraries import scipy_sparse


@defines(scipy_sparse.sparse_product)
def sparse_product(data: Any, indices: Any, indptr: Any, shape: Any, transposed: bool, x: Any) -> Any:
    if len(x) != shape[not transposed]:
        raise ValueError
    result = np.zeros((shape[transposed], *x.shape[1:]), np.result_type(data.dtype, x.dtype))
    for row in range(shape[0]):
        entries = range(int(indptr[row]), int(indptr[row + 1]))
        if transposed:
            for k in entries:
                result[indices[k]] += data[k] * x[row]
        else:
            total = result[row]
            for k in entries:
                total = total + data[k] * x[indices[k]]
            result[row] = total
    return result
