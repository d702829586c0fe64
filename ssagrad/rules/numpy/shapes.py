"""Rearranging arrays. Views are built from indexing, `transpose` and `reshape`, so that writes show through them."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ssagrad.rules.numpy.options import plain
from ssagrad.rules.registry import constant, define, members, primitive
from ssagrad.runtime.primitives import bet_on, scatter_add, unbroadcast


def inverse_permutation(axes: Any) -> Any:
    return None if axes is None else tuple(np.argsort([axis % len(axes) for axis in axes]).tolist())


def new_axes(ndim: int, axis: Any) -> tuple:
    """The index that inserts `axis` to give `ndim` dimensions."""
    axes = normalize_axis_tuple(axis, ndim)
    return (*(None if k in axes else slice(None) for k in range(ndim)), ...)


def along(axis: int, ndim: int, index: Any) -> tuple:
    """The index that applies `index` to one axis."""
    return (slice(None),) * normalize_axis_index(axis, ndim) + (index,)


def along_axis(line: Any, axis: int, ndim: int) -> Any:
    """A vector, laid along one of `ndim` axes. Native code then knows that the others have length 1."""
    return np.reshape(line, tuple([-1 if k == axis else 1 for k in range(ndim)]))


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


def positions(shape: tuple[int, ...]) -> np.ndarray:
    """Each entry's place in the flattened array. A function that only moves entries can be run on these."""
    return np.arange(math.prod(shape)).reshape(shape)


constant(
    positions,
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
    signature=lambda array, shape, subok=False: None,
    linear=True,
    view=True,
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
    if len(axes) == 1 and not isinstance(axes[0], (int, np.integer)):
        return np.transpose(a, axes[0])
    return np.transpose(a, axes if axes else None)


@define(np.swapaxes, *members("swapaxes"))
def swap_axes(a: Any, axis1: int, axis2: int) -> Any:
    return np.transpose(a, swapped_axes(np.ndim(a), axis1, axis2))


@define(np.moveaxis)
def move_axis(a: Any, source: Any, destination: Any) -> Any:
    return np.transpose(a, moved_axes(np.ndim(a), source, destination))


@define(np.reshape)
def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    if copy is not None:
        plain(np.reshape, a, shape, order, copy=copy)  # raises if a forbidden copy is needed
        return np.copy(reshape(a, shape, order)) if copy else reshape(a, shape, order)
    if order == "F" or order == "A" and is_fortran(a):
        return np.reshape(np.transpose(a), tuple(shape)[::-1] if np.ndim(shape) else shape).T
    return np.reshape(a, shape)


@define(*members("reshape"))
def reshape_method(a: Any, /, *shape: Any, order: str = "C", copy: bool | None = None) -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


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
    a = a if np.isscalar(a) else np.asarray(a)
    if axis is not None and np.ndim(a):
        axes = normalize_axis_tuple(axis, a.ndim)
        if not all([a.shape[k] == 1 for k in axes]):
            raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
        return a[(*[0 if k in axes else slice(None) for k in range(a.ndim)], ...)]
    if np.ndim(a) in (1, 2) and bet_on(sum([int(extent == 1) for extent in a.shape]) == 1):
        return a[0, ...] if a.ndim == 1 else a[0] if len(a) == 1 else a[:, 0]
    return np.reshape(a, squeezed_shape(np.shape(a), axis))


@define(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = np.asarray(m)
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if k in axes else None) for k in range(m.ndim)])]


@define(np.flipud)
def flip_rows(m: Any) -> Any:
    return flip(m, 0)


@define(np.fliplr)
def flip_columns(m: Any) -> Any:
    return flip(m, 1)


@define(np.rot90)
def rotate(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    m = np.asarray(m)
    first, second = normalize_axis_tuple(axes, m.ndim)
    for _ in range(k % 4):
        m = np.swapaxes(flip(m, second), first, second)
    return m[...]


@define(np.rollaxis)
def roll_axis(a: Any, axis: int, start: int = 0) -> Any:
    axis, start = normalize_axis_index(axis, a.ndim), start + a.ndim if start < 0 else start
    return np.moveaxis(a, axis, start - 1 if axis < start else start)


def with_rank(a: Any, rank: int) -> Any:
    """`a` with leading axes added until it has `rank` of them."""
    return np.array(a, copy=None, ndmin=rank)


def one_or_all(arrays: list) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@define(np.atleast_1d)
def at_least_1d(*arys: Any) -> Any:
    return one_or_all([with_rank(a, 1) for a in arys])


@define(np.atleast_2d)
def at_least_2d(*arys: Any) -> Any:
    return one_or_all([with_rank(a, 2) for a in arys])


@define(np.atleast_3d)
def at_least_3d(*arys: Any) -> Any:
    return one_or_all([a if a.ndim > 2 else a[..., None] for a in [with_rank(a, 2) for a in arys]])


@define(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple:
    shape = np.broadcast_shapes(*[np.shape(a) for a in args])
    return tuple([np.asarray(a) if np.shape(a) == shape else np.broadcast_to(a, shape) for a in args])


def as_lanes(a: Any, axis: Any) -> Any:
    """`a` with the axes of a reduction merged into one, which comes last."""
    if axis is None:
        return np.ravel(a)
    axes = normalize_axis_tuple(axis, a.ndim)
    kept = [k for k in range(a.ndim) if k not in axes]
    return np.reshape(
        np.transpose(a, (*kept, *axes)), (*[a.shape[k] for k in kept], math.prod([a.shape[k] for k in axes]))
    )


def pull_windows(d: Any, x_shape: tuple[int, ...], window_shape: Any, axis: Any) -> Any:
    total = np.zeros(math.prod(x_shape), d.dtype)
    scatter_add(total, np.ravel(sliding_window_view(positions(x_shape), window_shape, axis)), np.ravel(d))
    return np.reshape(total, x_shape)


primitive(
    sliding_window_view,
    signature=lambda x, window_shape, axis=None: None,
    linear=True,
    view=True,
    like=lambda x, window_shape, axis=None: x[(None,) * np.size(window_shape)].copy(),
    x=pull_windows,
)
