"""Matrix products, and the other products that reduce to them."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ssagrad.rules.numpy.matrices import resized, this_call
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, members, primitive
from ssagrad.runtime.primitives import bet_on, scale, scale_matmul, unbroadcast


def pull_left(d: Any, a_shape: tuple[int, ...], b: Any) -> Any:
    if b.ndim == 1:
        return scale(d if len(a_shape) == 1 else d[..., None], b)
    if b.ndim == 2:
        return scale_matmul(d, b.T)
    return unbroadcast(scale_matmul(d[..., None, :] if len(a_shape) == 1 else d, b.mT), a_shape)


def pull_right(d: Any, a: Any, b_shape: tuple[int, ...]) -> Any:
    if a.ndim == 1:
        return scale(d, a) if len(b_shape) == 1 else scale(a[:, None], d[..., None, :])
    if len(b_shape) == 1:
        return scale_matmul(d, a) if a.ndim == 2 else unbroadcast(scale_matmul(d[..., None, :], a), b_shape)
    return scale_matmul(a.T, d) if a.ndim == len(b_shape) == 2 else unbroadcast(scale_matmul(a.mT, d), b_shape)


primitive(
    operator.matmul, np.matmul, scale_matmul, signature=lambda a, b, /: None, linear=True, a=pull_left, b=pull_right
)


@define(np.dot, *members("dot"))
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    return np.asarray(a) @ np.asarray(b) if np.ndim(b) <= 2 else np.tensordot(a, b, axes=(-1, -2))


@define(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.ravel(a).conj() @ np.ravel(b)


@define(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@define(np.linalg.outer)
def outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    return outer(x1, x2) if np.ndim(x1) == np.ndim(x2) == 1 else this_call(np.linalg.outer, x1, x2)


@define(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Any:
    return np.matmul(x1, x2)


@define(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) <= 1:
        return dot(a, b)
    return np.tensordot(a, b, axes=(-1, -1))


@define(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    a, b = np.asarray(x1).conj(), np.asarray(x2)
    if a.ndim == b.ndim == 1:
        return a @ b
    return (np.moveaxis(a, axis, -1)[..., None, :] @ np.moveaxis(b, axis, -1)[..., None])[..., 0, 0]


@define(np.matvec)
def matvec(x1: Any, x2: Any, /) -> Any:
    return (np.asarray(x1) @ np.asarray(x2)[..., None])[..., 0]


@define(np.vecmat)
def vecmat(x1: Any, x2: Any, /) -> Any:
    return (np.asarray(x1).conj()[..., None, :] @ np.asarray(x2))[..., 0, :]


def tensordot_orders(a_ndim: int, b_ndim: int, axes: Any) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    """Permutations that put the summed axes last in `a` and first in `b`, and how many those are."""
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    first, second = normalize_axis_tuple(first, a_ndim), normalize_axis_tuple(second, b_ndim)
    if len(first) != len(second):
        raise ValueError("shape-mismatch for sum")
    free_a, free_b = [k for k in range(a_ndim) if k not in first], [k for k in range(b_ndim) if k not in second]
    return (*free_a, *first), (*second, *free_b), len(first)


def size_of(shape: tuple[int, ...]) -> int:
    return math.prod(shape)


constant(tensordot_orders, size_of)


@define(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a_order, b_order, count = tensordot_orders(np.ndim(a), np.ndim(b), axes)
    a, b = np.transpose(np.asarray(a), a_order), np.transpose(np.asarray(b), b_order)
    rows, summed, columns = a.shape[: a.ndim - count], b.shape[:count], b.shape[count:]
    if a.shape[a.ndim - count :] != summed:
        raise ValueError("shape-mismatch for sum")
    product = np.reshape(a, (size_of(rows), size_of(summed))) @ np.reshape(b, (size_of(summed), size_of(columns)))
    return np.reshape(product, rows + columns)


@define(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    ndim = max(a.ndim, b.ndim)
    a, b = a[(None,) * (ndim - a.ndim)], b[(None,) * (ndim - b.ndim)]
    blocks = a[(slice(None), None) * ndim] * b[(None, slice(None)) * ndim]
    return np.reshape(blocks, tuple([a.shape[k] * b.shape[k] for k in range(ndim)]))


def cross_3d(a: Any, b: Any) -> Any:
    """The cross product along the last axis."""
    result = np.empty(np.broadcast_shapes(a.shape, b.shape), np.result_type(a, b))
    result[..., 0] = a[..., 1] * b[..., 2] - a[..., 2] * b[..., 1]
    result[..., 1] = a[..., 2] * b[..., 0] - a[..., 0] * b[..., 2]
    result[..., 2] = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return result


@define(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a = np.asarray(a) if axisa == -1 else np.moveaxis(np.asarray(a), axisa, -1)
    b = np.asarray(b) if axisb == -1 else np.moveaxis(np.asarray(b), axisb, -1)
    if not bet_on(a.shape[-1] == 3) or not bet_on(b.shape[-1] == 3):
        planar = plain(np.cross, a, b)  # for NumPy's warning or error
        if a.shape[-1] == b.shape[-1]:
            return exact_value(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0], planar)
        a, b = resized(a, 3, -1), resized(b, 3, -1)
    return cross_3d(a, b) if axisc == -1 else np.moveaxis(cross_3d(a, b), -1, axisc)


@define(np.linalg.cross)
def cross_of_3d_vectors(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    if np.shape(x1)[axis] != 3 or np.shape(x2)[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return cross(x1, x2, axis=axis)


@define(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    factors = [np.asarray(array) for array in arrays]
    if len(factors) < 2:
        raise ValueError("Expecting at least two arrays.")
    if sum([factor.dtype.kind in "biu" and factor.dtype != np.int64 for factor in factors]) > 1:
        return this_call(np.linalg.multi_dot, factors)  # the result depends on the order of the products
    while len(factors) > 2:
        k = cheapest_pair([factor.shape for factor in factors])
        factors = factors[:k] + [factors[k] @ factors[k + 1]] + factors[k + 2 :]
    return dot(factors[0], factors[1])


def cheapest_pair(shapes: list[tuple[int, ...]]) -> int:
    """Where in a chain of matrices the smallest product of two neighbours begins."""
    if any(len(shape) != 2 for shape in shapes[1:-1]) or any(len(shapes[k]) not in (1, 2) for k in (0, -1)):
        raise np.linalg.LinAlgError("Array must be two-dimensional")
    return min(range(len(shapes) - 1), key=lambda k: math.prod(shapes[k][:-1] + shapes[k + 1][1:]))


constant(cheapest_pair)
