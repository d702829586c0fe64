"""Sums, products and extremes along axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ssagrad.rules.numpy.options import into, refused
from ssagrad.rules.numpy.scans import products_before
from ssagrad.rules.numpy.shapes import as_lanes, new_axes
from ssagrad.rules.registry import constant, define, members, primitive
from ssagrad.runtime.memory import is_numeric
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


def reduced_axes(ndim: int, axis: Any) -> Any:
    return range(ndim) if axis is None else normalize_axis_tuple(axis, ndim)


def pull_product(d: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    """Each entry gets the product of the others. Dividing it out of the result would fail at zero."""
    d = restore_axes(d, np.ndim(a), axis, keepdims)
    axes = reduced_axes(np.ndim(a), axis)
    for k in axes:
        d = scale(d, products_before(a, k) * np.flip(products_before(np.flip(a, k), k), k))
        if k != axes[-1]:
            a = np.prod(a, k, keepdims=True)
    return d if axes else spread(d, np.shape(a))


def reduction(a: Any, axis: Any = None, *, keepdims: bool = False) -> None: ...


primitive(np.sum, np.ndarray.sum, signature=reduction, linear=True, a=pull_sum)
primitive(np.prod, np.ndarray.prod, signature=reduction, a=pull_product)
primitive(np.max, np.min, np.amax, np.amin, np.ndarray.max, np.ndarray.min, signature=reduction, a=pull_extreme)
primitive(np.nanmax, np.nanmin, signature=reduction, a=pull_extreme)

constant(np.any, np.all, np.argmax, np.argmin, np.argsort, np.count_nonzero, np.nonzero, np.array_equal)
constant(*members("any", "all", "argmax", "argmin", "argsort", "nonzero"))


def is_foreign(a: Any) -> bool:
    """Whether `a` is neither plain numbers nor a sequence, so that it may have reductions of its own."""
    is_sequence = type(a) is np.flatiter or hasattr(a, "__len__") and not hasattr(a, "__array__")
    return not is_numeric(a) and not is_sequence


constant(is_foreign)


def with_options(reduce: Callable[..., Any], neutral: Any) -> Callable[..., Any]:
    """The whole signature of a reduction, over a primitive that takes only `axis` and `keepdims`."""
    reduce_foreign = refused(reduce, "this kind of object cannot be followed into an array.")

    def definition(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        is_array = isinstance(a, np.ndarray) and a.dtype.kind in "biufc"
        if not is_array and dtype is None and initial is None and where is True and is_foreign(a):
            return into(out, reduce_foreign(a, axis, keepdims=True) if keepdims else reduce_foreign(a, axis))
        a = np.asarray(a, dtype)
        if where is not True:
            a = np.where(np.broadcast_to(where, a.shape), a, neutral)
        if initial is None:
            return into(out, reduce(a, axis, keepdims=keepdims))
        lanes = as_lanes(a, axis)
        result = reduce(np.concatenate((np.full((*lanes.shape[:-1], 1), initial, a.dtype), lanes), -1), -1)
        return into(out, np.expand_dims(result, tuple(reduced_axes(a.ndim, axis))) if keepdims else result)

    return definition


def extreme_with_options(reduce: Callable[..., Any], worst: float) -> Callable[..., Any]:
    general = with_options(reduce, worst)

    def definition(
        a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        if where is not True and initial is None:
            raise ValueError("this reduction has no identity, so to use a where mask one has to specify 'initial'")
        return general(a, axis, None, out, keepdims, initial, where)

    return definition


def skipping_nans(general: Callable[..., Any], neutral: int) -> Callable[..., Any]:
    def definition(a: Any, *args: Any, **options: Any) -> Any:
        return general(np.where(np.isnan(a), neutral, a), *args, **options)

    return definition


define(np.sum, *members("sum"))(with_options(np.sum, 0))
define(np.prod, *members("prod"))(with_options(np.prod, 1))
define(np.max, np.amax, *members("max"))(extreme_with_options(np.max, -np.inf))
define(np.min, np.amin, *members("min"))(extreme_with_options(np.min, np.inf))
define(np.nanmax)(extreme_with_options(np.nanmax, np.nan))
define(np.nanmin)(extreme_with_options(np.nanmin, np.nan))
define(np.nansum)(skipping_nans(np.sum, 0))
define(np.nanprod)(skipping_nans(np.prod, 1))
define(np.nancumsum)(skipping_nans(np.cumsum, 0))
define(np.nancumprod)(skipping_nans(np.cumprod, 1))


@define(np.ptp)
def peak_to_peak(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return into(out, np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims))


def count_along(shape: tuple[int, ...], axis: Any) -> int:
    count = 1
    for k in reduced_axes(len(shape), axis):
        count = count * shape[k]
    return count


def squared_magnitude(a: Any) -> Any:
    return np.real(a * np.conj(a)) if np.iscomplexobj(a) else a * a
