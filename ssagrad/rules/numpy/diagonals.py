"""Diagonals and triangles of matrices."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import into, plain
from ssagrad.rules.numpy.selection import flat_index, write_cyclically
from ssagrad.rules.registry import define, primitive


def diagonal_view(a: np.ndarray, offset: int, axis1: int, axis2: int) -> np.ndarray:
    """`np.diagonal`, but writable: the same view of a shadow has to collect cotangents."""
    view = np.diagonal(a, offset, axis1, axis2)
    view.flags.writeable = a.flags.writeable
    return view


def pull_diagonal(d: Any, a_shape: tuple[int, ...], offset: int, axis1: int, axis2: int) -> Any:
    result = np.zeros(a_shape, d.dtype)
    diagonal_view(result, offset, axis1, axis2)[...] = d
    return result


primitive(diagonal_view, signature=lambda a, offset, axis1, axis2: None, linear=True, view=True, a=pull_diagonal)


@define(np.diagonal, np.ndarray.diagonal)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return diagonal_view(np.asarray(a), offset, axis1, axis2)


@define(np.trace, np.ndarray.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    return into(out, np.sum(np.asarray(diagonal(a, offset, axis1, axis2), dtype), -1))


@define(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    v = np.asarray(v)
    if v.ndim == 2:
        return diagonal_view(v, k, 0, 1)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    size = len(v) + abs(k)
    return pull_diagonal(v, (size, size), k, 0, 1)


@define(np.diagflat)
def diag_flat(v: Any, k: int = 0) -> Any:
    return diag(np.ravel(v), k)


@define(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2 or a.ndim > 2 and len(set(a.shape)) > 1:
        plain(np.fill_diagonal, np.empty(a.shape), 0)  # for NumPy's own error
    if wrap and a.ndim == 2:
        write_cyclically(a, flat_index(a.shape, slice(None, None, a.shape[1] + 1)), val)
    else:
        write_cyclically(a, (np.arange(min(a.shape)),) * a.ndim, val)


def on_or_below(shape: tuple[int, ...], k: int) -> np.ndarray:
    return np.tri(shape[-2:][0], shape[-1], k, bool)


@define(np.tril)
def lower_triangle(m: Any, k: int = 0) -> Any:
    m = np.asarray(m)
    return np.where(on_or_below(m.shape, k), m, 0)


@define(np.triu)
def upper_triangle(m: Any, k: int = 0) -> Any:
    m = np.asarray(m)
    return np.where(on_or_below(m.shape, k - 1), 0, m)
