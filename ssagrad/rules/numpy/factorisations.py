"""The Cholesky and QR factorisations.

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
from ssagrad.rules.registry import constant, define, primitive, refuse
from ssagrad.runtime.primitives import scale_matmul

BLOCK = 96  # columns


def solve_upper(a: Any, b: Any) -> Any:
    """`solve` for an upper triangular matrix, which native code has a faster way to."""
    return np.linalg.solve(a, b)


primitive(solve_upper, signature=lambda a, b: None, a=pull_solve_left, b=pull_solve_right)


def pull_cholesky_block(d: Any, y: Any) -> Any:
    left = solve_upper(y.mT, half_triangle(y.mT @ d, True))
    return fold_hermitian(adjoint(solve_upper(y.mT, adjoint(left))), True)


def pull_cholesky(d: Any, y: Any, upper: Any) -> Any:
    if upper:
        return pull_cholesky(d.mT, y.mT, False).mT
    if y.ndim > 2 or np.iscomplexobj(y) or len(y) <= 2 * BLOCK:
        return pull_cholesky_block(d, y)
    # Undo the elimination of one block of columns at a time, which takes a sixth of the arithmetic.
    folded = d.astype(y.dtype)  # the cotangent plus its transpose, from `stop` on
    for stop in range(len(y), 0, -BLOCK):
        start = max(stop - BLOCK, 0)
        corner, below = y[start:stop, start:stop], y[stop:, start:stop]
        d_rows = solve_upper(corner.T, (folded[stop:, start:stop] - folded[stop:, stop:] @ below).T)
        d_corner = pull_cholesky_block(folded[start:stop, start:stop] - d_rows @ below, corner)
        folded[stop:, start:stop], folded[start:stop, stop:] = d_rows.T, d_rows
        folded[start:stop, start:stop] = d_corner + d_corner.T
    return half_triangle(folded, True)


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
