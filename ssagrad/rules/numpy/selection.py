"""Reading and writing the entries that indices or conditions select."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ssagrad.rules.numpy.options import into, plain
from ssagrad.rules.numpy.shapes import along, along_axis
from ssagrad.rules.registry import constant, define, members
from ssagrad.runtime.attributes import annotate


def in_range(indices: Any, size: int, mode: str) -> Any:
    indices = np.asarray(indices)
    if indices.dtype.kind == "b" or indices.size == 0:
        indices = indices.astype(np.intp)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    # Even one index comes back as an array, so that it selects a copy and not a view.
    if mode == "raise":
        return indices
    return np.asarray(indices % size if mode == "wrap" else np.clip(indices, 0, size - 1))


@define(np.take, *members("take"))
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a = np.ravel(a) if axis is None else np.asarray(a)
    axis = normalize_axis_index(axis or 0, a.ndim)
    result = a[along(axis, a.ndim, in_range(indices, a.shape[axis], mode))]
    return into(out, result if axis == 0 or np.ndim(result) == 0 else np.ascontiguousarray(result))


def index_along(shape: tuple[int, ...], indices: np.ndarray, axis: int) -> tuple:
    """The index that takes `indices` along one axis, and keeps the place along the others."""
    if indices.ndim != len(shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis, ndim = normalize_axis_index(axis, len(shape)), len(shape)
    return tuple([indices if k == axis else along_axis(np.arange(shape[k]), k, ndim) for k in range(ndim)])


@define(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    return np.ravel(arr)[indices] if axis is None else arr[index_along(arr.shape, indices, axis)]


@define(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    arr[flat_index(arr.shape, indices) if axis is None else index_along(arr.shape, indices, axis)] = values


@define(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, np.flatnonzero(condition), axis, out)


@define(*members("compress"))
def compress_method(a: Any, /, condition: Any, axis: int | None = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@define(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return np.ravel(arr)[np.flatnonzero(condition)]


@define(np.choose, *members("choose"))
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    chosen = plain(np.choose, a, range(len(choices)), mode=mode)
    return into(out, select([chosen == k for k in range(len(choices))], list(choices), choices[0])[()])


@define(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    dtype = np.result_type(*[each if np.isscalar(each) else np.asarray(each) for each in (*choicelist, default)])
    result = np.asarray(default, dtype)
    for k in range(len(condlist) - 1, -1, -1):
        result = np.where(condlist[k], np.asarray(choicelist[k], dtype), result)
    return result


def flat_index(shape: tuple[int, ...], key: Any) -> tuple:
    """The ordinary index that selects what `a.flat[key]` does."""
    size = math.prod(shape)
    if isinstance(key, (int, np.integer)):
        return np.unravel_index(range(size)[key], shape)
    return np.unravel_index(np.arange(*key.indices(size)) if type(key) is slice else np.arange(size).flat[key], shape)


def new_flat(a: np.ndarray) -> np.flatiter:
    return a.flat


constant(flat_index)
constant(new_flat, np.flatiter.__len__, pure=False)


@define(np.ndarray.flat)
def flat(a: Any) -> Any:
    return annotate(new_flat(a), {"base": a})


# The array behind an iterator may have become active since the iterator was made.
@define(np.flatiter.__getitem__, lazy=True)
def read_flat(self: Any, key: Any, /) -> Any:
    return self.base[flat_index(self.base.shape, key)]


@define(np.flatiter.__setitem__, lazy=True)
def write_flat(self: Any, key: Any, values: Any, /) -> None:
    write_cyclically(self.base, flat_index(self.base.shape, key), values)


@define(np.flatiter.__iter__, lazy=True)
def iterate_flat(self: Any, /) -> Iterator[Any]:
    while (position := self.index) < len(self):
        plain(next, self)
        yield read_flat(self, position)


@define(np.flatiter.copy, lazy=True)
def copy_flat(self: Any, /) -> Any:
    return self.base.flatten()


constant(np.flatiter.index, np.flatiter.coords, pure=False)


@define(np.ndenumerate)
def enumerate_entries(arr: Any) -> Iterator[tuple]:
    arr = np.asarray(arr)
    for index in np.ndindex(arr.shape):
        yield index, arr[index]


def write_cyclically(a: Any, index: tuple, values: Any) -> None:
    """`a[index] = values`, where too few values are repeated and too many are cut short."""
    if np.ndim(values) == 0:
        a[index] = values
    elif np.size(values):
        a[index] = np.resize(values, np.shape(index[0]))


@define(np.put, np.ndarray.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    write_cyclically(a, flat_index(a.shape, np.ravel(in_range(ind, a.size, mode))), v)


@define(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    write_cyclically(arr, np.nonzero(np.reshape(mask, arr.shape)), vals)


@define(np.putmask)
def put_mask(a: Any, /, mask: Any, values: Any) -> None:
    index = np.nonzero(np.reshape(mask, a.shape))
    a[index] = values if np.ndim(values) == 0 else np.resize(values, a.shape)[index]


def trimmed_index(a: np.ndarray, trim: Any, options: dict) -> tuple:
    """The slices that `np.trim_zeros` keeps, read off where its view starts."""
    marks = np.ascontiguousarray(a != 0)
    kept = np.trim_zeros(marks, trim, **options)
    start = np.unravel_index(kept.ctypes.data - marks.ctypes.data, a.shape) if kept.size else (0,) * a.ndim
    return tuple([slice(first, first + size) for first, size in zip(start, kept.shape)])


constant(trimmed_index)


@define(np.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb", **options: Any) -> Any:
    index = trimmed_index(np.asarray(filt), trim, options)
    return filt[index[0]] if len(index) == 1 else np.asarray(filt)[index]
