"""Sorting, sets and quantiles. An entry keeps its derivative wherever it is moved; of equal entries, one is taken."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import exact_value, into, plain, refused
from ssagrad.rules.numpy.shapes import as_lanes
from ssagrad.rules.registry import constant, define


@define(np.sort)
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: bool | None = None) -> Any:
    a = np.asarray(a)
    order = np.argsort(a, axis) if kind is None and stable is None else np.argsort(a, axis, kind, stable=stable)
    return np.take_along_axis(a, order, axis)


@define(np.ndarray.sort)
def sort_in_place(a: Any, /, axis: int = -1, kind: Any = None, *, stable: bool | None = None) -> None:
    a[...] = sort(a, axis, kind, stable=stable)


@define(np.sort_complex)
def sort_complex(a: Any) -> Any:
    a = sort(a)
    return a if np.iscomplexobj(a) else a.astype(complex)


def partition_order(a: np.ndarray, kth: np.ndarray, axis: int | None, kind: Any) -> np.ndarray:
    """Where each entry of `np.partition` came from. `np.argpartition` may arrange the two sides differently."""
    result = np.partition(a, kth, axis, kind)
    if a.ndim == 1 and a.dtype == float and np.all(np.isfinite(a)):
        # With its position in place of its last bits, each entry nearly always goes the same way.
        mask = (1 << a.size.bit_length()) - 1
        order = a.view(np.int64) & ~mask
        order |= np.arange(a.size)
        order.view(float).partition(kth)
        order &= mask
        if np.array_equal(a[order], result):
            return order
    order = np.empty(result.shape, np.intp)
    np.put_along_axis(order, np.argsort(result, axis), np.argsort(a, axis), axis)
    return order


@define(np.partition)
def partition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Any:
    a = np.asarray(a)
    return np.take_along_axis(a, partition_order(a, np.ravel(kth), axis, kind), axis)


@define(np.ndarray.partition)
def partition_in_place(a: Any, kth: Any, /, axis: int = -1, kind: str = "introselect") -> None:
    a[...] = partition(a, kth, axis, kind)


def first_places(values: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Where each of `values`, which are distinct, first occurs in `pool`."""
    order = np.argsort(pool)
    if len(values) == len(pool) and np.all(values[1:] > values[:-1]):
        return order
    ordered = pool[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    return np.minimum.reduceat(order, starts)[np.searchsorted(ordered[starts], values)]


def drawn_from(values: Any, *arrays: Any) -> Any:
    """`values`, each with the derivative of its first occurrence in `arrays`."""
    pool = np.concatenate(arrays, None)
    return exact_value(pool[first_places(values, pool)], values)


@define(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    if axis is None and not (return_index or return_inverse or return_counts):
        return drawn_from(plain(np.unique, ar, equal_nan=equal_nan), ar)
    _, first, *others = plain(np.unique, ar, True, return_inverse, return_counts, axis, equal_nan=equal_nan)
    values, extras = np.take(ar, first, axis), [first, *others] if return_index else others
    return (values, *extras) if extras else values


def define_set_function(function: Callable[..., Any], count: int) -> None:
    """For a function whose result, or the first of them, holds entries of its first `count` arguments."""

    @define(function)
    def definition(*args: Any, **options: Any) -> Any:
        result = plain(function, *args, **options)
        sources = [*args, *[options[name] for name in ("ar1", "ar2") if name in options]][:count]
        if not isinstance(result, tuple):
            return drawn_from(result, *sources)
        return tuple.__new__(type(result), (drawn_from(result[0], *sources), *result[1:]))


for of_one in (np.unique_values, np.unique_counts, np.unique_inverse, np.unique_all):
    define_set_function(of_one, 1)
for of_two in (np.union1d, np.intersect1d, np.setdiff1d, np.setxor1d):
    define_set_function(of_two, 2)


def ranked(lanes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Where in each lane the entries of these ranks are."""
    wanted = np.unique(ranks)
    order = np.argpartition(lanes, wanted) if 0 < len(wanted) <= 8 else np.argsort(lanes)
    return np.take_along_axis(order, ranks, -1)


def method_ranks(count: Any, dtype: Any, function: Any, q: Any, method: Any) -> np.ndarray:
    """The fractional ranks that a quantile function gives, in lanes that hold `count` numbers. It rounds by `dtype`."""
    ranks = np.empty((*count.shape[:-1], np.size(q)))
    for size in np.unique(count):
        ranks[count[..., 0] == size] = np.ravel(function(np.arange(size, dtype=dtype), q, method=method))
    return ranks


constant(partition_order, first_places, ranked)
ranks_by_method = refused(method_ranks, 'a quantile is differentiated in `q` only for method="linear".')


def with_quantile_slopes(exact: Any, a: Any, fractions: Any, axis: Any, call: tuple = ()) -> Any:
    """NumPy's quantiles, with the derivative of an interpolation between two neighbours in rank.

    Unless the method is linear, `call` has the function, its `q` and the method.
    """
    if np.size(a) == 0:
        return exact
    lanes, fractions = as_lanes(np.asarray(a), axis), np.ravel(fractions)
    # NaNs are ranked last. Where they are not skipped the result is NaN, and which entry gets the cotangent is moot.
    count = np.maximum(np.count_nonzero(lanes == lanes, -1, keepdims=True), 1)
    ranks = ranks_by_method(count, np.result_type(lanes.dtype, np.float32), *call) if call else fractions * (count - 1)
    below = np.maximum(np.minimum(ranks.astype(np.intp), count - 2), 0)
    places = ranked(lanes, np.concatenate((below, np.minimum(below + 1, count - 1)), -1))
    low, high = np.split(np.take_along_axis(lanes, places, -1), 2, -1)
    with np.errstate(invalid="ignore"):
        rough = (below + 1 - ranks) * low + (ranks - below) * high
    slopes: Any = np.reshape(np.moveaxis(rough, -1, 0), np.shape(exact))
    return exact_value(slopes, exact)


def define_quantile(function: Callable[..., Any], whole: float) -> None:
    @define(function)
    def definition(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        exact = plain(function, a, q, axis, method=method, keepdims=keepdims)
        call = () if method == "linear" else (function, q, method)
        return into(out, with_quantile_slopes(exact, a, np.divide(q, whole), axis, call))


def define_median(function: Callable[..., Any]) -> None:
    @define(function)
    def definition(
        a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
    ) -> Any:
        return into(out, with_quantile_slopes(plain(function, a, axis, keepdims=keepdims), a, 0.5, axis))


define_quantile(np.quantile, 1.0)
define_quantile(np.nanquantile, 1.0)
define_quantile(np.percentile, 100.0)
define_quantile(np.nanpercentile, 100.0)
define_median(np.median)
define_median(np.nanmedian)
