"""Means, spreads, covariances and histograms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ssagrad.rules.numpy.options import exact_value, into, plain
from ssagrad.rules.numpy.reductions import count_along, squared_magnitude
from ssagrad.rules.numpy.shapes import new_axes
from ssagrad.rules.registry import constant, define, members
from ssagrad.runtime.primitives import bet_on, scatter_add


def mean_over(a: Any, axis: Any, keepdims: bool, where: Any, ddof: Any) -> Any:
    """The sum of the entries that `where` selects, divided by their count less `ddof`."""
    if where is True:
        count = count_along(a.shape, axis)
        return np.sum(a, axis, keepdims=keepdims) / (float(max(count - ddof, 0)) if ddof else count)
    total = np.sum(a, axis, keepdims=keepdims, where=where)
    counts = np.count_nonzero(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)
    return total / np.asarray(np.maximum(counts - ddof, 0), np.result_type(total, 1.0))


@define(np.mean, *members("mean"))
def arithmetic_mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    result = mean_over(np.asarray(a, dtype), axis, keepdims, where, 0)
    return into(out, result if dtype is None else result.astype(dtype))


@define(np.var, *members("var"))
def variance(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a = np.asarray(a, dtype)
    offsets = a - (mean_over(a, axis, True, where, 0) if mean is None else mean)
    squares = squared_magnitude(offsets if where is True else np.where(where, offsets, 0))
    return into(out, mean_over(squares, axis, keepdims, where, ddof if correction is None else correction))


@define(np.std, *members("std"))
def deviation(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    return into(
        out, np.sqrt(variance(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction))
    )


def masking_nans(statistic: Callable[..., Any]) -> Callable[..., Any]:
    def definition(a: Any, *args: Any, where: Any = True, **options: Any) -> Any:
        return statistic(a, *args, where=np.logical_and(where, np.logical_not(np.isnan(a))), **options)

    return definition


define(np.nanmean)(masking_nans(np.mean))
define(np.nanvar)(masking_nans(np.var))
define(np.nanstd)(masking_nans(np.std))


def aligned(weights: Any, shape: tuple[int, ...], axis: Any) -> Any:
    """Weights that were given along `axis` only, shaped to broadcast against an array of `shape`."""
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = normalize_axis_tuple(axis, len(shape))
    if weights.shape != tuple([shape[k] for k in axes]):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    in_order = weights if len(axes) == 1 else np.transpose(weights, tuple(np.argsort(axes).tolist()))
    return in_order[new_axes(len(shape), tuple([k for k in range(len(shape)) if k not in axes]))]


@define(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    if weights is None:
        result, total = mean_over(a, axis, keepdims, True, 0), count_along(a.shape, axis)
    else:
        weights = np.asarray(weights)
        weights = weights if weights.shape == a.shape else aligned(weights, a.shape, axis)
        total = np.sum(weights, axis, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        result = np.sum(a * weights, axis, keepdims=keepdims) / total
    return (result, np.full(np.shape(result), total, result.dtype)[()]) if returned else result


def as_variables(m: Any, rowvar: bool) -> Any:
    """One row for each variable."""
    m = np.asarray(m)
    if m.ndim > 2:
        raise ValueError("m has more than 2 dimensions")
    return np.atleast_2d(m if rowvar else m.T)


def unless_single(covariances: Any, m: Any, y: Any) -> Any:
    """One variable gets a number, not a matrix."""
    has_several = y is not None or np.ndim(m) == 2 and bet_on(len(covariances) != 1)
    return covariances if has_several else covariances[0, 0, ...]


@define(np.cov)
def covariance(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    rows = as_variables(m, rowvar)
    if y is not None:
        rows = np.concatenate((rows, as_variables(y, rowvar or np.shape(y)[:1] == (1,))))
    rows = np.asarray(rows, np.result_type(rows.dtype, np.float64) if dtype is None else dtype)
    ddof = (0 if bias else 1) if ddof is None else ddof
    if fweights is None and aweights is None:
        offsets = rows - np.mean(rows, 1, keepdims=True)
        return unless_single(offsets @ offsets.T.conj() / max(rows.shape[1] - ddof, 0), m, y)
    plain(np.cov, rows[:1], ddof=0, fweights=fweights, aweights=aweights)  # raises if the weights are invalid
    reliability = 1.0 if aweights is None else np.asarray(aweights, float)
    weights = reliability if fweights is None else plain(np.array, fweights) * reliability
    offsets = rows - np.average(rows, 1, weights, keepdims=True)
    freedom = np.sum(weights) - ddof * np.sum(weights * reliability) / np.sum(weights)
    return unless_single(offsets @ (offsets * weights).T.conj() / np.maximum(freedom, 0.0), m, y)


@define(np.corrcoef)
def correlation(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    c = covariance(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = np.sqrt(np.real(np.diagonal(c)))
    c = c / deviations[:, None] / deviations
    # The clipping only removes rounding errors, so it must not count as a kink.
    return c if np.iscomplexobj(c) else exact_value(c, plain(np.clip, c, -1.0, 1.0))


@define(np.bincount)
def bin_count(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    counts = plain(np.bincount, x, minlength=minlength)
    if weights is None:
        return counts
    if np.shape(weights) != np.shape(x):
        raise ValueError("The weights and list don't have the same length.")
    totals = np.zeros(len(counts))
    scatter_add(totals, np.asarray(x, np.intp), weights)
    return totals


def moving_edges(edges: Any, a: Any, bins: Any, limits: Any) -> Any:
    """The `edges` that NumPy chose for the samples `a`, with their derivative."""
    if np.ndim(bins):
        return exact_value(bins, edges)
    if limits is None and np.size(a) == 0:
        return edges
    low, high = (np.min(a), np.max(a)) if limits is None else limits
    even: Any = np.linspace(low, high, len(edges))
    return exact_value(even, edges)


def bins_of(a: Any, edges: np.ndarray) -> np.ndarray:
    """Each sample's bin, counted from 1. The first and the last number are for samples outside the edges."""
    return np.searchsorted(edges, a, "right") - np.equal(a, edges[-1])


constant(bins_of)


def binned(counts: Any, columns: Any, edges: Any, density: Any, weights: Any) -> Any:
    """A histogram in any number of dimensions. `counts` is NumPy's own, without `density`."""
    if weights is not None:
        totals: Any = np.zeros([len(each) + 1 for each in edges], np.result_type(counts.dtype, float))
        scatter_add(totals, tuple([bins_of(column, each) for column, each in zip(columns, edges)]), weights)
        counts = exact_value(totals[(slice(1, -1),) * len(edges)], counts)
    if not density:
        return counts
    result = counts / np.sum(counts)
    for k, each in enumerate(edges):
        result = result / np.reshape(np.asarray(np.diff(each), float), (-1,) + (1,) * (len(edges) - 1 - k))
    return result


@define(np.histogram_bin_edges)
def bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    return moving_edges(np.copy(plain(np.histogram_bin_edges, a, bins, range, weights)), a, bins, range)


@define(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    counts, edges = plain(np.histogram, a, bins, range, weights=weights)
    edges = moving_edges(np.copy(edges), a, bins, range)
    return binned(counts, [a], [edges], density, weights), edges


@define(np.histogramdd)
def histogram_nd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    counts, fixed = plain(np.histogramdd, sample, bins, range, weights=weights)
    columns = sample.T if type(sample) is np.ndarray and sample.ndim == 2 else np.atleast_2d(sample)
    edges = [
        moving_edges(
            np.copy(each), columns[k], bins if np.isscalar(bins) else bins[k], None if range is None else range[k]
        )
        for k, each in enumerate(fixed)
    ]
    return binned(counts, columns, edges, density, weights), edges


@define(np.histogram2d)
def histogram_2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    for_both = not np.isscalar(bins) and len(bins) > 2
    counts, edges = histogram_nd([x, y], [bins, bins] if for_both else bins, range, density, weights)
    return counts, edges[0], edges[1]
