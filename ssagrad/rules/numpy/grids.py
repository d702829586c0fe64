"""Evenly spaced points, grids of them, and the bracket notations `r_`, `c_`, `mgrid` and `ogrid`."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.joining import as_columns
from ssagrad.rules.numpy.options import exact_value, plain, refused
from ssagrad.rules.numpy.shapes import along_axis, with_rank
from ssagrad.rules.registry import constant, define
from ssagrad.runtime.primitives import spread


@define(np.linspace)
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    stop = np.multiply(stop, 1.0) if np.ndim(stop) else stop * 1.0  # short integers would wrap round
    width, gaps = np.subtract(stop, start), int(num) - 1 if endpoint else int(num)
    step = width / max(gaps, 1)
    points = np.arange(len(range(num))).astype(width.dtype)[(..., *(None,) * np.ndim(width))] * step + start
    if endpoint and num > 1:
        points[-1] = stop
    if axis != 0:
        points = np.moveaxis(points, 0, axis)
    if dtype is not None:
        points = (np.floor(points) if np.issubdtype(dtype, np.integer) else points).astype(dtype)
    return (points, step if gaps > 0 else np.nan) if retstep else points


@define(np.logspace)
def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Any:
    if np.ndim(base):
        start, stop, base = np.broadcast_arrays(start, stop, base)
    return np.asarray(np.moveaxis(np.power(base, linspace(start, stop, num, endpoint)), 0, axis), dtype)


@define(np.geomspace)
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Any:
    exact = plain(np.geomspace, start, stop, num, endpoint, dtype, axis)
    if exact.dtype.kind not in "fc":
        return exact
    ratio = np.asarray(np.divide(stop, start), exact.dtype)
    return exact_value(np.moveaxis(start * np.exp(linspace(0.0, np.log(ratio), num, endpoint)), 0, axis), exact)


def count_steps(start: Any, stop: Any, step: Any) -> np.ndarray:
    return np.arange(len(np.arange(start, stop, step)))


constant(count_steps)


@define(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    if dtype is not None and np.issubdtype(dtype, np.integer):
        return plain(np.arange, start, stop, step, dtype)
    points = start + step * count_steps(start, stop, step)
    return np.asarray(points, np.result_type(points.dtype, stop) if dtype is None else dtype)


@define(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = [1 - k if k < 2 and indexing == "xy" and len(xi) > 1 else k for k in range(len(xi))]
    lines = [along_axis(x, axis, len(xi)) for x, axis in zip(xi, axes)]
    if not copy:
        return tuple(lines) if sparse else np.broadcast_arrays(*lines)
    shape = np.broadcast_shapes(*[line.shape for line in lines])
    return tuple([spread(line, line.shape if sparse else shape) for line in lines])


@define(np.ix_)
def open_mesh(*args: Any) -> Any:
    # Usually these are indices, but floats pass through too, and keep their derivative.
    exact = plain(np.ix_, *[np.array(each) for each in args])
    lines = [a if line.dtype.kind in "fc" else line for a, line in zip(args, exact)]
    return tuple([along_axis(line, axis, len(args)) for axis, line in enumerate(lines)])


def points_of(key: slice) -> Any:
    """What a slice stands for in the bracket notations. An imaginary step is a number of points."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    return np.linspace(start, key.stop, int(abs(step))) if np.iscomplexobj(step) else np.arange(start, key.stop, step)


join_with_directive = refused(type(np.r_).__getitem__, "a string directive is not covered. Use np.concatenate.")


@define(type(np.r_).__getitem__)
def join_in_brackets(self: Any, key: Any) -> Any:
    items = key if type(key) is tuple else (key,)
    if isinstance(items[0], str) or self is not np.r_ and self is not np.c_:
        return join_with_directive(self, key)
    parts = [
        points_of(item) if type(item) is slice else item if np.isscalar(item) else np.asarray(item) for item in items
    ]
    arrays = [with_rank(part, 1) if self is np.r_ else as_columns(part) for part in parts]
    return np.concatenate(arrays, 0 if self is np.r_ else -1, dtype=np.result_type(*parts))


@define(type(np.mgrid).__getitem__)
def grid_in_brackets(self: Any, key: Any) -> Any:
    if type(key) is slice:
        return points_of(key)
    lines = [points_of(item) for item in key]
    dtype = np.result_type(*lines)
    grids = meshgrid(*[np.asarray(line, dtype) for line in lines], sparse=self.sparse, indexing="ij")
    return grids if self.sparse else np.stack(grids)


@define(type(np.s_).__getitem__)
def index_in_brackets(self: Any, item: Any) -> Any:
    return (item,) if self.maketuple and not isinstance(item, tuple) else item
