"""The functions that apply one of the user's to the entries or the lanes of an array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ssagrad.rules.numpy.options import refused
from ssagrad.rules.registry import constant, define
from ssagrad.runtime.attributes import annotate


@define(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    axis = normalize_axis_index(axis, np.ndim(arr))
    lanes, result = np.moveaxis(np.asarray(arr), axis, -1), None
    for index in np.ndindex(lanes.shape[:-1]):
        value = np.asarray(func1d(lanes[index], *args, **kwargs))
        if result is None:
            result = np.zeros(lanes.shape[:-1] + value.shape, value.dtype)
        result[index] = value
    if result is None:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    outer = lanes.ndim - 1
    return np.transpose(result, (*range(axis), *range(outer, result.ndim), *range(axis, outer)))


@define(np.apply_over_axes)
def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Any:
    a = np.asarray(a)
    for axis in axes if np.ndim(axes) else (axes,):
        axis = normalize_axis_index(axis, a.ndim)
        result = func(a, axis)
        if a.ndim - result.ndim not in (0, 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = result if result.ndim == a.ndim else np.expand_dims(result, axis)
    return a


@define(np.fromfunction)
def from_function(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any
) -> Any:
    return function(*np.indices(shape, dtype), **kwargs)


def piece_masks(ndim: int, condlist: Any, count: int) -> list[np.ndarray]:
    """One mask for each of `count` pieces. The last may be for wherever no condition holds."""
    is_single = np.isscalar(condlist) or ndim > 0 and not isinstance(condlist[0], (list, np.ndarray))
    masks = list(np.array([condlist] if is_single else condlist, bool))
    if len(masks) not in (count, count - 1):
        raise ValueError(
            f"with {len(masks)} condition(s), either {len(masks)} or {len(masks) + 1} functions are expected"
        )
    return [*masks, ~np.any(masks, 0)][:count]


constant(piece_masks)


@define(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = np.asarray(x)
    result = np.zeros_like(x)
    for mask, piece in zip(piece_masks(x.ndim, condlist, len(funclist)), funclist):
        if not callable(piece):
            result[mask] = piece
        elif np.any(mask):
            result[mask] = piece(x[mask], *args, **kw)
    return result


def new_vectorized(pyfunc: Any, args: tuple, options: dict) -> Any:
    return np.vectorize(pyfunc, *args, **options)


constant(new_vectorized, pure=False)


@define(np.vectorize)
def vectorize(pyfunc: Any, *args: Any, **options: Any) -> Any:
    return annotate(new_vectorized(pyfunc, args, options), {"pyfunc": pyfunc})


call_with_signature = refused(np.vectorize.__call__, "np.vectorize with `signature` is not covered. Write the loop.")


@define(np.vectorize.__call__)
def call_vectorized(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    if self.signature is not None:
        return call_with_signature(self, *args, **kwargs)
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    keys = [key for key in given if key not in self.excluded]

    def call(values: Any) -> Any:
        merged = {**given, **dict(zip(keys, values))}
        return self.pyfunc(*[merged[k] for k in range(len(args))], **{name: merged[name] for name in kwargs})

    if not keys:
        return call(())
    arrays = np.broadcast_arrays(*[given[key] for key in keys])
    rows, results, dtypes = list(zip(*[np.ravel(a).tolist() for a in arrays])), [], self.otypes
    if dtypes is None:
        if not rows:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        # NumPy learns the types from a call of its own, whose effects count too.
        first = call([np.ravel(a)[0] for a in arrays])
        dtypes = [np.asarray(part).dtype for part in (first if isinstance(first, tuple) else (first,))]
        results = [first] if self.cache else []
    results += [call(row) for row in rows[len(results) :]]
    if len(dtypes) == 1:
        return np.reshape(np.array(results, dtypes[0]), arrays[0].shape)
    return tuple(
        [np.reshape(np.array([each[k] for each in results], dtype), arrays[0].shape) for k, dtype in enumerate(dtypes)]
    )
