"""Rearranging arrays. Views are built from indexing, `transpose` and `reshape`, so that writes show through them."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ssagrad.rules.registry import constant, define, members, primitive
from ssagrad.runtime.primitives import stack_items, unbroadcast


def inverse_permutation(axes: Any) -> Any:
    return None if axes is None else tuple(np.argsort([axis % len(axes) for axis in axes]).tolist())


def new_axes(ndim: int, axis: Any) -> tuple:
    """The index that inserts `axis` to give `ndim` dimensions."""
    axes = normalize_axis_tuple(axis, ndim)
    return (*(None if k in axes else slice(None) for k in range(ndim)), ...)


def along(axis: int, ndim: int, index: Any) -> tuple:
    """The index that applies `index` to one axis."""
    return (slice(None),) * normalize_axis_index(axis, ndim) + (index,)


def moved_axes(ndim: int, source: Any, destination: Any) -> tuple[int, ...]:
    return tuple(size - 2 for size in np.moveaxis(np.broadcast_to(0, range(2, ndim + 2)), source, destination).shape)


def swapped_axes(ndim: int, first: int, second: int) -> tuple[int, ...]:
    axes = list(range(ndim))
    axes[first], axes[second] = axes[second], axes[first]
    return tuple(axes)


def memory_order(a: np.ndarray) -> tuple[int, ...]:
    return tuple(sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis])))


def is_fortran(a: np.ndarray) -> bool:
    return bool(np.isfortran(a))


constant(
    inverse_permutation,
    new_axes,
    moved_axes,
    swapped_axes,
    memory_order,
    is_fortran,
    normalize_axis_index,
    normalize_axis_tuple,
)

primitive(
    np.transpose,
    signature=lambda a, axes=None: None,
    linear=True,
    view=True,
    a=lambda d, axes: np.transpose(d, inverse_permutation(axes)),
)
primitive(
    np.reshape, signature=lambda a, shape, /: None, linear=True, view=True, a=lambda d, a_shape: np.reshape(d, a_shape)
)
primitive(np.ravel, signature=lambda a: None, linear=True, view=True, a=lambda d, a_shape: np.reshape(d, a_shape))
primitive(
    np.broadcast_to,
    signature=lambda array, shape: None,
    linear=True,
    array=lambda d, array_shape: unbroadcast(d, array_shape),
)


@define(*members("T"))
def transposed(a: Any) -> Any:
    return np.transpose(a)


@define(*members("mT"), np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(a: Any, /) -> Any:
    return np.swapaxes(a, -1, -2)


@define(*members("transpose"))
def transpose_method(a: Any, /, *axes: Any) -> Any:
    return np.transpose(a, None if not axes else axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes)


@define(np.swapaxes, *members("swapaxes"))
def swap_axes(a: Any, axis1: int, axis2: int) -> Any:
    return np.transpose(a, swapped_axes(np.ndim(a), axis1, axis2))


@define(np.moveaxis)
def move_axis(a: Any, source: Any, destination: Any) -> Any:
    return np.transpose(a, moved_axes(np.ndim(a), source, destination))


@define(np.reshape)
def reshape(a: Any, /, shape: Any, order: str = "C") -> Any:
    if order == "F" or order == "A" and is_fortran(a):
        return np.reshape(np.transpose(a), tuple(shape)[::-1] if np.ndim(shape) else shape).T
    return np.reshape(a, shape)


@define(*members("reshape"))
def reshape_method(a: Any, /, *shape: Any, order: str = "C") -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order)


@define(np.ravel, *members("ravel"))
def ravel(a: Any, order: str = "C") -> Any:
    if order == "K":
        return np.ravel(np.transpose(a, memory_order(a)))
    return np.ravel(np.transpose(a) if order == "F" or order == "A" and is_fortran(a) else a)


@define(*members("flatten"))
def flatten(a: Any, /, order: str = "C") -> Any:
    return ravel(a, order).copy()


@define(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    a = np.asarray(a)
    return a[new_axes(a.ndim + (len(axis) if isinstance(axis, (tuple, list)) else 1), axis)]


def squeezed_shape(shape: tuple[int, ...], axis: Any) -> tuple[int, ...]:
    return np.squeeze(np.broadcast_to(0, shape), axis).shape


constant(squeezed_shape)


@define(np.squeeze, *members("squeeze"))
def squeeze(a: Any, axis: Any = None) -> Any:
    return np.reshape(a, squeezed_shape(np.shape(a), axis))


@define(np.stack)
def stack(arrays: Any, axis: int = 0) -> Any:
    stacked = stack_items(*[np.asarray(array) for array in arrays])
    return stacked if axis == 0 else np.moveaxis(stacked, 0, axis)


@define(np.concatenate)
def concatenate(arrays: Any, /, axis: int | None = 0) -> Any:
    parts = [np.ravel(array) if axis is None else np.asarray(array) for array in arrays]
    ndim = parts[0].ndim
    axis = normalize_axis_index(axis or 0, ndim)
    before, after, total = parts[0].shape[:axis], parts[0].shape[axis + 1 :], 0
    for part in parts:
        if part.ndim != ndim or part.shape[:axis] != before or part.shape[axis + 1 :] != after:
            raise ValueError("all the input array dimensions except for the concatenation axis must match exactly")
        total += part.shape[axis]
    result, start = np.empty((*before, total, *after), np.result_type(*[part.dtype for part in parts])), 0
    for part in parts:
        result[along(axis, ndim, slice(start, start + part.shape[axis]))] = part
        start += part.shape[axis]
    return result


@define(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    a = np.asarray(a)
    if n == 0:
        return a
    return diff(a[along(axis, a.ndim, slice(1, None))] - a[along(axis, a.ndim, slice(None, -1))], n - 1, axis)


@define(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = np.asarray(m)
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if k in axes else None) for k in range(m.ndim)])]
