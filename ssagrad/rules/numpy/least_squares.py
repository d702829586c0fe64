"""Pseudoinverses and least squares."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.matrices import (
    adjoint,
    as_floating,
    hermitian_from,
)
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.reductions import squared_magnitude
from ssagrad.rules.numpy.spectra import singular_values_of
from ssagrad.rules.registry import constant, define, primitive, refuse


def pseudoinverse_of(a: Any, inverse: Any) -> Any:
    return inverse.copy()


def pull_pseudoinverse(d: Any, a: Any, y: Any) -> Any:
    """Holds while the rank stays the same. No product is larger than `a`."""
    return pull_tall(d.mT, a.mT, y.mT).mT if a.shape[-2] < a.shape[-1] else pull_tall(d, a, y)


def pull_tall(d: Any, a: Any, y: Any) -> Any:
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
    if rank == a.shape[1]:
        q, r = np.linalg.qr(a)
        return np.linalg.solve(r, adjoint(q))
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
    return x, residuals, rank, None if s is None else singular_values_of(a, s)


@define(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    return follow_least_squares(as_floating(a), np.asarray(b), plain(np.linalg.lstsq, a, b, rcond))
