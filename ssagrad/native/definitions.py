"""Primitives that have no loop form, written in terms of those that do. Their derivatives have been taken already.

A definition that raises leaves the call to Python, so it needs to cover only the usual values.
"""

import math
from typing import Any

import numpy as np

from ssagrad.native.tables import defines
from ssagrad.rules.numpy import convolutions, creation, grids, linalg, options, products, scans
from ssagrad.runtime.primitives import last_writes, scale


def require(condition: Any) -> None:
    if not condition:
        raise ArithmeticError


@defines(grids.count_steps)
def count_steps(start: Any, stop: Any, step: Any) -> Any:
    return np.arange(math.ceil((stop - start) / step))


@defines(np.arange)
def arange(start: Any, stop: Any, step: Any) -> Any:
    return start + ((start + step) - start) * count_steps(start, stop, step)  # rounded as NumPy's is


@defines(creation.truncate)
def truncate(a: Any, dtype: Any) -> Any:
    return a  # every result is converted to the type of the one that it replaces


@defines(products.size_of)
def size_of(shape: Any) -> Any:
    size = 1
    for extent in shape:
        size *= extent
    return size


@defines(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    columns = N if M is None else M
    return np.arange(N)[:, None] + k >= np.arange(columns)


@defines(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(a != 0, axis, keepdims=keepdims)


def first_of(extreme: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    if axis is None:
        require(not keepdims)
        a, axis = np.ravel(a), 0
    count = a.shape[axis]
    positions = np.arange(count)[(..., *(None,) * (a.ndim - 1 - axis % a.ndim))]
    first = np.min(np.where(a == extreme(a, axis, keepdims=True), positions, count), axis, keepdims=keepdims)
    require(np.all(first < count))  # or there is a NaN
    return first


@defines(np.argmax, np.ndarray.argmax)
def argmax(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return first_of(np.max, a, axis, keepdims)


@defines(np.argmin, np.ndarray.argmin)
def argmin(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return first_of(np.min, a, axis, keepdims)


def bisect(a: Any, value: Any, side: str) -> int:
    require(value == value)
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        if a[middle] < value if side == "left" else a[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@defines(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if np.ndim(v) == 0:
        return bisect(a, v, side)
    values = np.ravel(v)
    found = np.empty(len(values), np.int64)
    for k in range(len(values)):
        found[k] = bisect(a, values[k], side)
    return np.reshape(found, v.shape)


@defines(convolutions.convolve_part)
def convolve_part(a: Any, v: Any, start: Any, shape: Any, method: Any = np.convolve) -> Any:
    require(method is np.convolve)  # the others may use Fourier transforms
    part, backwards = np.empty(shape, np.result_type(a.dtype, v.dtype)), v[::-1].copy()
    for k in range(len(part)):
        shift = start[0] + k + 1 - len(v)
        first = min(max(shift, 0), len(a))
        count = max(min(shift + len(v), len(a)) - first, 0)
        part[k] = np.sum(scale(a[first:][:count], backwards[max(first - shift, 0) :][:count]))
    return part


@defines(np.convolve)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    require(len(a) > 0 and len(v) > 0 and np.isfinite(np.sum(a) + np.sum(v)))  # or `scale` would hide a NaN
    short, long = min(len(a), len(v)), max(len(a), len(v))
    size = {"full": long + short - 1, "same": long, "valid": long - short + 1}[mode]
    return convolve_part(a, v, convolutions.centred_start(a.shape, v.shape, (size,)), (size,))


@defines(scans.recurrence)
def recurrence(factors: Any, terms: Any, axis: int) -> Any:
    factors, sums = np.moveaxis(factors, axis, 0), np.moveaxis(terms, axis, 0) * 1.0
    for k in range(1, len(sums)):
        sums[k] += scale(factors[k], sums[k - 1])
    return np.moveaxis(sums, 0, axis)


@defines(math.isclose)
def numbers_are_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    require(math.isfinite(a - b) and rel_tol >= 0 and abs_tol >= 0)
    return abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)


@defines(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return (np.abs(a - b * 1.0) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)


defines(np.linspace)(grids.linspace)
defines(last_writes)(last_writes)
defines(np.allclose)(lambda a, b, rtol=1e-5, atol=1e-8: np.all(isclose(a, b, rtol, atol)))
defines(options.exact_value, linalg.log_determinant_of)(lambda *args: args[-1])
defines(np.fmax)(lambda a, b: np.where((a >= b) | (b != b), a, b))
defines(np.fmin)(lambda a, b: np.where((a <= b) | (b != b), a, b))
defines(np.heaviside)(lambda x, at_zero: np.where(x == 0, at_zero, 0.5 + 0.5 * np.sign(x)))
defines(np.reciprocal)(lambda x: np.divide(1.0, x))
