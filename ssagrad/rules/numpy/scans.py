"""Running sums and products. Their derivatives divide by no entry, so every order is right at zero."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import into
from ssagrad.rules.numpy.shapes import along
from ssagrad.rules.registry import define, members, primitive
from ssagrad.runtime.primitives import scale


def shifted(a: Any, axis: int, first: float) -> Any:
    """`a` moved one place along `axis`, with `first` in the place that comes free."""
    result = np.empty(a.shape, np.result_type(a.dtype, first))
    result[along(axis, a.ndim, slice(1))] = first
    result[along(axis, a.ndim, slice(1, None))] = a[along(axis, a.ndim, slice(None, -1))]
    return result


def products_before(a: Any, axis: int) -> Any:
    return shifted(np.cumprod(a, axis), axis, 1.0)


def recurrence(factors: np.ndarray, terms: np.ndarray, axis: int) -> np.ndarray:
    """The solution of `s[i] = factors[i] * s[i - 1] + terms[i]` along `axis`, with `s[0] = terms[0]`."""
    dtype = np.result_type(factors, terms)
    factors, sums = np.moveaxis(factors.astype(dtype), axis, 0), np.moveaxis(terms, axis, 0)
    factors[:1] = 1
    try:
        with np.errstate(all="raise"):
            products = np.cumprod(factors, 0)
            return np.moveaxis(products * np.cumsum(sums / products, 0), 0, axis)
    except FloatingPointError:
        # A product vanished or overflowed. Each pass below doubles the span of terms that an entry has absorbed.
        sums, span = sums.astype(dtype), 1
    while span < len(sums):
        sums[span:] += scale(factors[span:], sums[:-span])
        factors[span:] = scale(factors[span:], factors[:-span])
        span *= 2
    return np.moveaxis(sums, 0, axis)


def recur_backwards(d: Any, factors: Any, axis: int) -> Any:
    """The transpose of `recurrence` in its terms: `s[i] = factors[i + 1] * s[i + 1] + d[i]`."""
    return np.flip(recurrence(shifted(np.flip(factors, axis), axis, 1.0), np.flip(d, axis), axis), axis)


primitive(
    recurrence,
    signature=lambda factors, terms, axis: None,
    factors=lambda d, factors, y, axis: scale(recur_backwards(d, factors, axis), shifted(y, axis, 0.0)),
    terms=recur_backwards,
)


def pull_cumsum(d: Any, a_shape: tuple[int, ...], axis: int | None) -> Any:
    return np.reshape(np.flip(np.cumsum(np.flip(d, axis), axis), axis), a_shape)


def pull_cumprod(d: Any, a: Any, y: Any, axis: int | None) -> Any:
    axis = 0 if axis is None else axis
    return np.reshape(scale(recur_backwards(d, np.reshape(a, y.shape), axis), shifted(y, axis, 1.0)), np.shape(a))


primitive(np.cumsum, np.ndarray.cumsum, signature=lambda a, axis=None: None, linear=True, a=pull_cumsum)
primitive(np.cumprod, np.ndarray.cumprod, signature=lambda a, axis=None: None, a=pull_cumprod)


def define_scan(scan: Callable[..., Any], standard: Callable[..., Any], identity: int) -> None:
    """The options of a scan, and its namesake from the array API standard."""

    @define(scan, *members(scan.__name__))
    def with_options(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        return into(out, scan(np.asarray(a, dtype), axis))

    @define(standard)
    def with_initial(x: Any, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False) -> Any:
        if axis is None and np.ndim(x) > 1:
            raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
        result = scan(np.asarray(x, dtype), axis)
        return np.insert(result, 0, identity, axis) if include_initial else result


define_scan(np.cumsum, np.cumulative_sum, 0)
define_scan(np.cumprod, np.cumulative_prod, 1)
