"""Eigenvalues, singular values and their vectors.

A vector whose value is repeated is not unique, and is refused. The pulls are the usual adjoint formulas, applied to
the conjugated factors. They say nothing of a complex vector's phase: LAPACK fixes that by holding one entry real,
and `steadying` does the same.
"""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.factorisations import completed
from ssagrad.rules.numpy.matrices import (
    adjoint,
    as_floating,
    diagonal_mask,
    fold_hermitian,
    hermitian_from,
    this_call,
    with_diagonal,
)
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, primitive, refuse
from ssagrad.runtime.primitives import scale, scale_matmul


def rounding_of(values: Any) -> Any:
    """How far apart two equal eigenvalues may be computed."""
    return 64 * np.finfo(values.dtype).eps * np.max(np.abs(values), -1, keepdims=True, initial=0)


def is_repeated(values: Any) -> Any:
    return np.sum(np.abs(values[..., None, :] - values[..., None]) <= rounding_of(values)[..., None], -1) > 1


def held_real(vectors: Any, row: int | None) -> Any:
    """Marks the entry that fixes each vector's phase: that in `row`, or else the largest real one."""
    size, rows = np.abs(vectors), np.arange(vectors.shape[-2])[:, None]
    if row is None:
        return rows == np.argmax(size * (vectors.imag == 0), -2, keepdims=True)
    # Where that entry vanishes the phase jumps, so only what does not depend on it has a derivative.
    return (rows == row % len(rows)) & (size > np.sqrt(np.finfo(size.dtype).eps) * np.max(size, -2, keepdims=True))


def is_defective(vectors: Any) -> bool:
    return bool(vectors.size and np.any(np.linalg.cond(vectors, 1) > np.finfo(vectors.dtype).eps ** -0.75))


def vectors_of_repeated_value(vectors: Any) -> Any:
    return vectors.copy()


def defective_matrix(part: Any, a: Any) -> Any:
    return part.copy()


constant(rounding_of, is_repeated, held_real, is_defective)
refuse("the vectors of a repeated eigenvalue or singular value are not unique.", vectors_of_repeated_value)
refuse("the matrix has no basis of eigenvectors.", defective_matrix)


def unless(repeated: Any, vectors: Any) -> Any:
    """`vectors`, of which the columns marked `repeated` are refused."""
    if not np.any(repeated):
        return vectors
    return np.where(repeated[..., None, :], vectors_of_repeated_value(vectors), vectors)


def over_gaps(a: Any, values: Any) -> Any:
    """`a[i, j] / (values[j] - values[i])`, and zero on the diagonal."""
    return scale(a, 1.0 / np.where(diagonal_mask(a.shape), np.inf, values[..., None, :] - values[..., None]))


def overlaps(vectors: Any, d: Any) -> Any:
    return np.sum(vectors.conj() * d, -2)


def steadying(vectors: Any, row: int | None) -> Any:
    """A factor of one for each vector, whose derivative undoes any turn of the entry that is held real."""
    held = held_real(vectors, row)
    entries = np.sum(np.where(held, vectors, 0), -2, keepdims=True) + ~np.any(held, -2, keepdims=True)
    turn = entries / plain(np.copy, entries)
    return exact_value(np.abs(turn) / turn, np.ones_like(turn))


def eigh_of(a: Any, b: Any, w: Any, v: Any, lower: Any) -> tuple[Any, Any]:
    """All the solutions of `a @ v = b @ v * w`, for Hermitian matrices of which one triangle is read."""
    return w, v


def eigh_core(d: Any, y: Any) -> Any:
    """The cotangent of `a`, in the basis of the eigenvectors."""
    return with_diagonal(over_gaps(y[1].mT @ d[1], y[0]), d[0])


def from_eigenbasis(core: Any, v: Any, lower: Any) -> Any:
    return fold_hermitian(scale_matmul(scale_matmul(v.conj(), core), v.mT), lower)


def pull_eigh_left(d: Any, y: Any, lower: Any) -> Any:
    return from_eigenbasis(eigh_core(d, y), y[1], lower)


def pull_eigh_right(d: Any, y: Any, lower: Any) -> Any:
    w, v = y
    core = with_diagonal(eigh_core(d, y) * w[..., None, :], d[0] * w + 0.5 * overlaps(v.conj(), d[1]))
    return from_eigenbasis(-core, v, lower)


primitive(eigh_of, signature=lambda a, b, w, v, lower: None, a=pull_eigh_left, b=pull_eigh_right)


def follow_eigh(a: Any, b: Any, result: Any, lower: Any) -> tuple[Any, Any]:
    w, v = eigh_of(a, b, result[0], result[1], lower)
    if np.iscomplexobj(v):
        v = v * steadying(hermitian_from(b, True) @ v if lower and b is not None else v, 0 if lower else -1)
    return w, unless(is_repeated(w), v)


@define(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    result = plain(np.linalg.eigh, a, UPLO)
    w, v = follow_eigh(np.asarray(a), None, result, UPLO in ("L", "l"))
    return type(result)(w, v)


@define(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return eigh(a, UPLO)[0]


def eig_of(a: Any, w: Any, v: Any) -> tuple[Any, Any]:
    return w, v


def pull_eig(d: Any, y: Any) -> Any:
    w, v = y[0], y[1].conj()
    d_v = d[1] - v * np.real(overlaps(v, d[1]))[..., None, :]  # the vectors keep unit length
    core = with_diagonal(over_gaps(adjoint(v) @ d_v, w), d[0])
    return scale_matmul(scale_matmul(adjoint(np.linalg.inv(v)), core), adjoint(v))


primitive(eig_of, signature=lambda a, w, v: None, a=pull_eig)


def follow_eig(a: Any, result: Any) -> tuple[Any, Any]:
    if is_defective(result[1]):
        return defective_matrix(result[0], a), defective_matrix(result[1], a)
    w, v = eig_of(a, result[0], result[1])
    if np.iscomplexobj(v):
        v = v * steadying(v, None)
    return w, unless(is_repeated(w), v)


@define(np.linalg.eig)
def eig(a: Any) -> Any:
    result = plain(np.linalg.eig, a)
    w, v = follow_eig(np.asarray(a), result)
    return type(result)(w, v)


@define(np.linalg.eigvals)
def eigvals(a: Any) -> Any:
    return eig(a)[0]


def svd_of(a: Any, u: Any, s: Any, vh: Any) -> tuple[Any, Any, Any]:
    """The reduced factors."""
    return u.copy(), s, vh.copy()


def pull_svd(d: Any, y: Any) -> Any:
    u, s, v = y[0].conj(), y[1], y[2].mT
    d_u, d_v, row = d[0], adjoint(d[2]), s[..., None, :]
    diagonal = d[1]
    if np.iscomplexobj(u):
        diagonal = diagonal + 1j * scale(np.imag(overlaps(u, d_u)), 1.0 / s)
    left, right = adjoint(u) @ d_u, adjoint(v) @ d_v
    core = over_gaps((left - adjoint(left)) * row + s[..., None] * (right - adjoint(right)), s * s)
    result = scale_matmul(u, with_diagonal(core, diagonal))
    if u.shape[-2] > u.shape[-1]:
        result = result + scale(d_u - u @ left, 1.0 / row)
    result = scale_matmul(result, adjoint(v))
    if v.shape[-2] > v.shape[-1]:
        result = result + scale_matmul(u, adjoint(scale(d_v - v @ right, 1.0 / row)))
    return result


def singular_values_of(a: Any, s: Any) -> Any:
    return s.copy()


def pull_singular_values(d: Any, a: Any) -> Any:
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return scale_matmul(u * np.where(s > 0, d, 0)[..., None, :], vh).conj()  # like `abs`, nothing at zero


primitive(svd_of, signature=lambda a, u, s, vh: None, a=pull_svd)
primitive(singular_values_of, signature=lambda a, s: None, a=pull_singular_values)


def follow_svd(a: Any, result: Any) -> tuple[Any, Any, Any]:
    """Give the constant factors of `a`, reduced or full, their derivatives."""
    rows, columns = a.shape[-2:]
    k = min(rows, columns)
    u, s, vh = svd_of(a, result[0][..., :k], result[1], result[2][..., :k, :])
    if np.iscomplexobj(u):
        factors = steadying(u if rows < columns else adjoint(vh), 0)
        u, vh = u * factors, vh * adjoint(factors)
    # The longer side has further vectors, whose singular value is in effect zero.
    repeated, vanishing = is_repeated(s), s <= rounding_of(s)
    u = unless(repeated | vanishing if rows > k else repeated, u)
    v = unless(repeated | vanishing if columns > k else repeated, vh.mT)
    return completed(u, result[0], a), s, completed(v, result[2].mT, a).mT


@define(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    if hermitian and compute_uv and np.iscomplexobj(a):
        return this_call(np.linalg.svd, a, full_matrices, compute_uv, hermitian)
    result = plain(np.linalg.svd, a, full_matrices, compute_uv, hermitian)
    a = hermitian_from(as_floating(a), True) if hermitian else as_floating(a)
    if not compute_uv:
        return singular_values_of(a, result)
    u, s, vh = follow_svd(a, result)
    return type(result)(u, s, vh)


@define(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)
