"""Differences, integrals and interpolation of sampled functions."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.reductions import reduced_axes
from ssagrad.rules.numpy.shapes import along, one_or_all
from ssagrad.rules.registry import define


def neighbours(a: Any, axis: int) -> tuple[Any, Any]:
    """All but the last entry along `axis`, and all but the first."""
    return a[along(axis, a.ndim, slice(None, -1))], a[along(axis, a.ndim, slice(1, None))]


def as_border(value: Any, a: Any, axis: int) -> Any:
    return value if np.ndim(value) else np.broadcast_to(value, (*a.shape[:axis], 1, *a.shape[axis + 1 :]))


@define(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    a = np.asarray(a)
    if prepend is not None or append is not None:
        axis = normalize_axis_index(axis, a.ndim)
        a = np.concatenate([as_border(part, a, axis) for part in (prepend, a, append) if part is not None], axis)
    earlier, later = neighbours(a, axis)
    return later - earlier if n == 1 else diff(later - earlier, n - 1, axis)


@define(np.ediff1d)
def flat_diff(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    steps = diff(np.ravel(ary))
    return np.concatenate([part for part in (to_begin, steps, to_end) if part is not None], None, dtype=steps.dtype)


@define(np.trapezoid, getattr(np, "trapz", np.trapezoid))  # the old name lasted until NumPy 2.4
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = np.asarray(y)
    if x is not None and np.ndim(x) == 1:
        dx = diff(x)[(..., *(None,) * (y.ndim - 1 - normalize_axis_index(axis, y.ndim)))]
    elif x is not None:
        dx = diff(x, 1, axis)
    earlier, later = neighbours(y, axis)
    return np.sum(dx * (later + earlier) / 2.0, axis)


def slopes_along(f: Any, spacing: Any, axis: int, edge_order: int) -> Any:
    """At each sample, the slope of the parabola through it and its neighbours; at the ends, optionally of a line."""
    if f.shape[axis] <= edge_order:
        raise ValueError("Shape of array too small to calculate a numerical gradient.")
    result = np.empty_like(f, np.result_type(f.dtype, 1.0))
    slopes, f = np.swapaxes(result, axis, 0), np.swapaxes(f, axis, 0)
    if np.ndim(spacing) == 0:
        first = last = spacing
        slopes[1:-1] = (f[2:] - f[:-2]) / (2.0 * spacing)
    elif np.shape(spacing) != f.shape[:1]:
        raise ValueError("when 1d, distances must match the length of the corresponding dimension")
    else:
        h = diff(np.multiply(spacing, 1.0))[(..., *(None,) * (f.ndim - 1))]
        chords = diff(f, 1, 0) / h
        slopes[1:-1] = (h[1:] * chords[:-1] + h[:-1] * chords[1:]) / (h[:-1] + h[1:])
        first, last = np.ravel(h)[0], np.ravel(h)[-1]
    start, end = (f[1] - f[0]) / first, (f[-1] - f[-2]) / last
    # A parabola's slope at the middle of a chord is the chord's, so it is the mean of the slopes at its two ends.
    slopes[0] = start if edge_order == 1 else 2.0 * start - slopes[1]
    slopes[-1] = end if edge_order == 1 else 2.0 * end - slopes[-2]
    return result


@define(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = np.asarray(f)
    axes = reduced_axes(f.ndim, axis)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    if f.dtype.kind in "iu":
        f = f.astype(float)
    return one_or_all([slopes_along(f, spacing, k, edge_order) for spacing, k in zip(spacings, axes)])


@define(np.interp)
def interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), np.asarray(fp, complex if np.iscomplexobj(fp) else float)
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError("fp and xp must be one-dimensional, of the same length and not empty.")
    if period is not None:
        period = abs(period)
        order = np.argsort(xp % period)
        xp, fp = xp[order] % period, fp[order]
        xp, fp = np.concatenate((xp[-1:] - period, xp, xp[:1] + period)), np.concatenate((fp[-1:], fp, fp[:1]))
        return interpolate(x % period, xp, fp)
    before, after = x < xp[0], x > xp[-1]
    upper = np.minimum(np.maximum(np.searchsorted(xp, x, "right"), 1), len(xp) - 1)
    start, base, top = xp[upper - 1], fp[upper - 1], fp[upper]
    width = xp[upper] - start
    # Only the last knot can be met in an interval of no width.
    slope = (top - base) / np.where(width == 0, 1.0, width)
    inside = np.where(width == 0, top, slope * np.where(before | after, 0.0, x - start) + base)
    if np.any(inside != inside):  # next to an infinite entry, NumPy then works from the other end
        other = np.where(base == top, top, slope * (x - xp[upper]) + top)
        other = np.where(x == start, base, np.where(x == xp[upper], top, other))
        inside = np.where((inside == inside) | (x != x), inside, other)
    inside = np.where(after, fp[-1] if right is None else right, inside)
    return np.where(before, fp[0] if left is None else left, inside)[()]


@define(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi) -> Any:
    exact = plain(np.unwrap, p, discont, axis, period=period)
    return exact_value(p + np.rint((exact - p) / period) * period, exact)
