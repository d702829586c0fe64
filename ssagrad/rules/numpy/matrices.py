"""What the rules of linear algebra share.

Many of them let the library compute a result, with the caller's options and its own errors, and then pass it through
a primitive such as `solution_of(a, b, x)`. That returns a copy of `x`, and says how it depends on `a` and `b`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.registry import constant, declare, refuse
from ssagrad.runtime.primitives import has_nan


def this_call(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """The result of a call that the function's definition does not cover."""
    return function(*args, **options)


refuse("its rule does not cover these options, or arguments of this kind or shape.", this_call)
declare((this_call,), is_go_between=True)


def scaled(product: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """A bilinear `product(a, b)`, with each of its terms taken as in `scale`."""
    result = product(a, b)
    if not has_nan(result):
        return result
    bad_a, bad_b = ~np.isfinite(a), ~np.isfinite(b)
    spoilt = product(1.0 * bad_a, 1.0 * (b != 0)) + product(1.0 * (a != 0), 1.0 * bad_b) > 0.5
    return np.where(spoilt, result, product(np.where(bad_a, 0, a), np.where(bad_b, 0, b)))[()]


def as_floating(a: Any) -> Any:
    a = np.asarray(a)
    return a if a.dtype.kind in "fc" else a.astype(float)


def per_matrix(number: Any) -> Any:
    """One number for each matrix, shaped to broadcast against the stack."""
    return number[..., None, None] if np.ndim(number) else number


def adjoint(a: Any) -> Any:
    return a.conj().mT


def triangle_mask(shape: tuple[int, ...], lower: Any, strict: Any = False) -> np.ndarray:
    rows, columns = shape[-2:]
    offset = -1 if strict else 0
    return np.tri(rows, columns, offset, bool) if lower else np.tri(columns, rows, offset, bool).T


def diagonal_mask(shape: tuple[int, ...]) -> np.ndarray:
    return np.eye(shape[-2], shape[-1], dtype=bool)


constant(triangle_mask, diagonal_mask)


def triangle(a: Any, lower: Any, strict: Any = False) -> Any:
    return np.where(triangle_mask(a.shape, lower, strict), a, 0)


def half_triangle(a: Any, lower: Any) -> Any:
    """One triangle of `a`, with its diagonal halved."""
    return np.where(diagonal_mask(a.shape), 0.5 * a, triangle(a, lower))


def hermitian_from(a: Any, lower: Any) -> Any:
    """The matrix that a routine for Hermitian matrices sees, reading one triangle of `a`."""
    half = half_triangle(a, lower)
    return half + adjoint(half)


def fold_hermitian(d: Any, lower: Any) -> Any:
    """The transpose of `hermitian_from`."""
    return half_triangle(d + adjoint(d), lower)


def with_diagonal(a: Any, diagonal: Any) -> Any:
    return np.where(diagonal_mask(a.shape), diagonal[..., None, :], a)


def resized(a: Any, length: int, axis: int) -> Any:
    """`a`, cut or padded with zeros at the end of one axis."""
    if a.shape[axis] == length:
        return a
    shape = list(a.shape)
    shape[axis] = length
    common = (slice(None),) * (axis % a.ndim) + (slice(min(length, a.shape[axis])),)
    result = np.zeros(shape, a.dtype)
    result[common] = a[common]
    return result
