"""The matrices that `scipy.linalg` builds by placing given entries."""

from typing import Any

import numpy as np
import scipy.linalg

from ssagrad.rules.numpy.matrices import this_call
from ssagrad.rules.registry import define


@define(scipy.linalg.block_diag)
def block_diag(*arrs: Any) -> Any:
    blocks = [np.asarray(block)[(None,) * (2 - np.ndim(block))] for block in arrs]
    stack = np.broadcast_shapes(*[block.shape[:-2] for block in blocks])
    rows, columns = sum([block.shape[-2] for block in blocks]), sum([block.shape[-1] for block in blocks])
    result, row, column = np.zeros((*stack, rows, columns), np.result_type(*blocks)), 0, 0
    for block in blocks:
        result[..., row : row + block.shape[-2], column : column + block.shape[-1]] = block
        row, column = row + block.shape[-2], column + block.shape[-1]
    return result


@define(scipy.linalg.toeplitz)
def toeplitz(c: Any, r: Any = None) -> Any:
    if np.ndim(c) > 1 or np.ndim(r) > 1:
        return this_call(scipy.linalg.toeplitz, c, r)
    c, r = np.ravel(c), np.ravel(c).conj() if r is None else np.ravel(r)
    return np.concatenate([c, r[:0:-1]])[np.arange(len(c))[:, None] - np.arange(len(r))]


@define(scipy.linalg.hankel)
def hankel(c: Any, r: Any = None) -> Any:
    if np.ndim(c) > 1 or np.ndim(r) > 1:
        return this_call(scipy.linalg.hankel, c, r)
    c, r = np.ravel(c), np.zeros_like(np.ravel(c)) if r is None else np.ravel(r)
    return np.concatenate([c, r[1:]])[np.arange(len(c))[:, None] + np.arange(len(r))]


@define(scipy.linalg.circulant)
def circulant(c: Any) -> Any:
    c = np.asarray(c) if np.ndim(c) else np.ravel(c)
    return c[..., np.arange(c.shape[-1])[:, None] - np.arange(c.shape[-1])]
