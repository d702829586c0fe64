"""Sums, extremes, running totals and the statistics built on them."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ssagrad.rules.numpy.shapes import new_axes
from ssagrad.rules.registry import constant, define, members, primitive
from ssagrad.runtime.primitives import scale, spread


def restore_axes(reduced: Any, ndim: int, axis: Any, keepdims: bool) -> Any:
    """A reduction's result, shaped to broadcast against its argument."""
    return reduced if keepdims or np.ndim(reduced) == 0 else reduced[new_axes(ndim, axis)]


def pull_sum(d: Any, a_shape: tuple[int, ...], axis: Any, keepdims: bool) -> Any:
    return spread(restore_axes(d, len(a_shape), axis, keepdims), a_shape) if a_shape else d


def pull_extreme(d: Any, a: Any, y: Any, axis: Any, keepdims: bool) -> Any:
    """Ties share the cotangent equally."""
    chosen = a == restore_axes(y, np.ndim(a), axis, keepdims)
    ties = np.sum(chosen, axis) if axis is None else np.sum(chosen, axis, keepdims=True)
    return scale(restore_axes(d, np.ndim(a), axis, keepdims) / ties, chosen)


def pull_cumsum(d: Any, a_shape: tuple[int, ...], axis: int | None) -> Any:
    return np.reshape(np.flip(np.cumsum(np.flip(d, axis), axis), axis), a_shape)


def reduction(a: Any, axis: Any = None, *, keepdims: bool = False) -> None: ...


primitive(np.sum, np.ndarray.sum, signature=reduction, linear=True, a=pull_sum)
primitive(np.max, np.min, np.amax, np.amin, np.ndarray.max, np.ndarray.min, signature=reduction, a=pull_extreme)
primitive(np.cumsum, np.ndarray.cumsum, signature=lambda a, axis=None: None, linear=True, a=pull_cumsum)

constant(np.any, np.all, np.argmax, np.argmin, np.argsort, np.count_nonzero, np.nonzero, np.array_equal)
constant(*members("any", "all", "argmax", "argmin", "argsort", "nonzero"))


@define(np.generic.sum, np.generic.max, np.generic.min, np.generic.mean)
def reduce_number(x: Any) -> Any:
    return x


def count_along(shape: tuple[int, ...], axis: Any) -> int:
    count = 1
    for k in range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape)):
        count = count * shape[k]
    return count


@define(np.mean, np.ndarray.mean)
def mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    return np.sum(a, axis, keepdims=keepdims) / count_along(a.shape, axis)


def squared_magnitude(a: Any) -> Any:
    return np.real(a * np.conj(a)) if np.iscomplexobj(a) else a * a


@define(np.var, np.ndarray.var)
def variance(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    squares = squared_magnitude(a - mean(a, axis, keepdims=True))
    return np.sum(squares, axis, keepdims=keepdims) / max(count_along(a.shape, axis) - ddof, 0)


@define(np.std, np.ndarray.std)
def deviation(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    return np.sqrt(variance(a, axis, ddof=ddof, keepdims=keepdims))
