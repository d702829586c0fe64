"""The Cholesky and QR factorisations, pseudoinverses and least squares.

The pulls that involve conjugates are the usual adjoint formulas, applied to the conjugated factors.
"""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.linalg import pull_solve_left, pull_solve_right
from ssagrad.rules.numpy.matrices import (
    adjoint,
    as_floating,
    fold_hermitian,
    half_triangle,
    hermitian_from,
    resized,
    this_call,
)
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.reductions import squared_magnitude
from ssagrad.rules.registry import constant, define, primitive, refuse
from ssagrad.runtime.primitives import scale_matmul


def solve_upper(a: Any, b: Any) -> Any:
    """`solve` for an upper triangular matrix, which native code has a faster way to."""
    return np.linalg.solve(a, b)


primitive(solve_upper, signature=lambda a, b: None, a=pull_solve_left, b=pull_solve_right)


def pull_cholesky(d: Any, y: Any, upper: Any) -> Any:
    if upper:
        return pull_cholesky(d.mT, y.mT, False).mT
    left = solve_upper(y.mT, half_triangle(y.mT @ d, True))
    return fold_hermitian(adjoint(solve_upper(y.mT, adjoint(left))), True)


primitive(np.linalg.cholesky, signature=lambda a, /, *, upper=False: None, a=pull_cholesky)


def arbitrary_basis(columns: Any, a: Any) -> Any:
    """`columns`, which are refused if `a` is active."""
    return columns.copy()


refuse(
    "the columns that complete an orthonormal basis are not unique. Ask for the reduced factorisation.", arbitrary_basis
)


def completed(thin: Any, full: Any, a: Any) -> Any:
    """The orthonormal columns `thin`, which depend on `a`, followed by the rest of the constant `full`."""
    rest = full[..., thin.shape[-1] :]
    if rest.shape[-1] == 0:
        return thin
    if rest.shape[-1] == 1 and not np.iscomplexobj(full):  # the one normal to the others
        normal = rest - thin @ (thin.mT @ rest)
        rest = exact_value(normal / np.linalg.norm(normal, axis=-2, keepdims=True), rest.copy())
    else:
        rest = arbitrary_basis(rest, a)
    return np.concatenate([thin, rest], -1)


def qr_of(a: Any, q: Any, r: Any) -> tuple[Any, Any]:
    """The reduced factors of a matrix that is not wide."""
    return q.copy(), r.copy()


def pull_qr(d: Any, y: Any) -> Any:
    q, r = y[0].conj(), y[1].conj()
    middle = hermitian_from(r @ adjoint(d[1]) - adjoint(d[0]) @ q, True)
    return scale_matmul(d[0] + q @ middle, adjoint(np.linalg.inv(r)))


def dependent_columns(factor: Any, a: Any) -> Any:
    return factor.copy()


def is_singular(r: Any) -> bool:
    """Whether a triangular matrix is singular up to rounding."""
    pivots = np.abs(np.diagonal(r, 0, -2, -1))
    return bool(np.any(pivots <= np.finfo(r.dtype).eps * np.max(pivots, -1, keepdims=True, initial=0)))


primitive(qr_of, signature=lambda a, q, r: None, a=pull_qr)
refuse("a QR factorisation is not unique when the leading columns are linearly dependent.", dependent_columns)
constant(is_singular)


def follow_qr(a: Any, q: Any, r: Any) -> tuple[Any, Any]:
    """Give the constant factors of `a`, reduced or complete, their derivatives."""
    k = min(a.shape[-2:])
    if is_singular(r):
        return dependent_columns(q, a), dependent_columns(r, a)
    thin, square = qr_of(a[..., :k], q[..., :k], r[..., :k, :k])
    if k < a.shape[-1]:
        return thin, exact_value(np.concatenate([square, adjoint(thin) @ a[..., k:]], -1), r)
    return completed(thin, q, a), resized(square, r.shape[-2], -2)


@define(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        return this_call(np.linalg.qr, a, mode)
    result = plain(np.linalg.qr, a, "reduced" if mode == "r" else mode)
    q, r = follow_qr(as_floating(a), result[0], result[1])
    return r if mode == "r" else type(result)(q, r)


def pseudoinverse_of(a: Any, inverse: Any) -> Any:
    return inverse.copy()


def pull_pseudoinverse(d: Any, a: Any, y: Any) -> Any:
    """Holds while the rank stays the same. No product is larger than `a`."""
    if a.shape[-2] < a.shape[-1]:
        return pull_pseudoinverse(d.mT, a.mT, y.mT).mT
    a, y, d_h = a.conj(), y.conj(), adjoint(d)
    y_h = adjoint(y)
    outside_range = (d_h - a @ (y @ d_h)) @ (y @ y_h)
    outside_rows = y_h @ (y @ (d_h - d_h @ (y @ a)))
    return outside_range + outside_rows - y_h @ (d @ y_h)


def is_truncated(a: Any, inverse: Any) -> bool:
    """Whether a pseudoinverse leaves out singular values that are more than rounding errors."""
    rank = np.rint(np.real(np.sum(a * inverse.mT, (-2, -1)))).astype(int)[..., None]
    if np.all(rank >= min(a.shape[-2:])):
        return False
    s = np.linalg.svdvals(a)
    kept = np.arange(s.shape[-1]) < rank
    dropped, smallest = np.max(s, -1, where=~kept, initial=0), np.min(s, -1, where=kept, initial=np.inf)
    return bool(np.any(dropped > np.sqrt(np.finfo(s.dtype).eps) * smallest))


def truncated_pseudoinverse(a: Any) -> Any:
    return a.copy()


def inverse_of_rank(a: Any, rank: Any) -> Any:
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return adjoint(vh[:rank]) @ adjoint(u[:, :rank] / s[:rank])


primitive(pseudoinverse_of, signature=lambda a, inverse: None, a=pull_pseudoinverse)
refuse("the cutoff drops singular values that are not zero. Write it with np.linalg.svd.", truncated_pseudoinverse)
constant(is_truncated, inverse_of_rank)


def follow_pseudoinverse(a: Any, inverse: Any) -> Any:
    return pseudoinverse_of(truncated_pseudoinverse(a) if is_truncated(a, inverse) else a, inverse)


@define(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, **cutoff: Any) -> Any:
    inverse = plain(np.linalg.pinv, a, rcond, hermitian, **cutoff)
    return follow_pseudoinverse(hermitian_from(as_floating(a), True) if hermitian else as_floating(a), inverse)


def follow_least_squares(a: Any, b: Any, result: tuple) -> tuple:
    """Give the constant result of `lstsq` its derivatives."""
    x, residuals, rank, s = result
    x = exact_value(follow_pseudoinverse(a, inverse_of_rank(a, rank)) @ b, x)
    if np.size(residuals):
        residuals = exact_value(np.reshape(np.sum(squared_magnitude(b - a @ x), 0), np.shape(residuals)), residuals)
    return x, residuals, rank, None if s is None else exact_value(np.linalg.svdvals(a), s)


@define(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    return follow_least_squares(as_floating(a), np.asarray(b), plain(np.linalg.lstsq, a, b, rcond))
