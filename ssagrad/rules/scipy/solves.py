"""Dense, triangular and banded systems from `scipy.linalg`. Each reads only the entries that its structure allows."""

from typing import Any

import numpy as np
import scipy.linalg

from ssagrad.rules.numpy.linalg import pull_inv, pull_solve_left, pull_solve_right
from ssagrad.rules.numpy.matrices import (
    adjoint,
    as_floating,
    diagonal_mask,
    half_triangle,
    hermitian_from,
    this_call,
    triangle,
)
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, primitive
from ssagrad.runtime.primitives import scale, scale_matmul, unbroadcast


def near_diagonal(shape: tuple[int, ...]) -> np.ndarray:
    return np.abs(np.arange(shape[-1]) - np.arange(shape[-1])[:, None]) <= 1


constant(near_diagonal)


def structured(a: Any, assume_a: str | None, lower: Any) -> Any:
    """The matrix that SciPy takes `a` to be."""
    if assume_a in (None, "gen", "general", "banded"):
        return a
    if assume_a in ("pos", "positive definite", "her", "hermitian"):
        return hermitian_from(a, lower)
    if assume_a in ("sym", "symmetric"):
        half = half_triangle(a, lower)
        return half + half.mT
    if assume_a in ("diagonal", "tridiagonal"):
        return np.where(diagonal_mask(a.shape) if assume_a == "diagonal" else near_diagonal(a.shape), a, 0)
    return triangle(a, assume_a == "lower triangular")


def solution_of(a: Any, b: Any, x: Any) -> Any:
    return x.copy()


def inverse_of(a: Any, inverse: Any) -> Any:
    return inverse.copy()


primitive(solution_of, signature=lambda a, b, x: None, a=pull_solve_left, b=pull_solve_right)
primitive(inverse_of, signature=lambda a, inverse: None, a=pull_inv)


@define(scipy.linalg.solve)
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Any:
    a, b = as_floating(a), np.asarray(b)
    options = {"lower": lower, "check_finite": check_finite, "assume_a": assume_a, "transposed": transposed}
    if a.ndim < 2 or b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        return this_call(scipy.linalg.solve, a, b, **options)
    x, matrix = plain(scipy.linalg.solve, a, b, **options), structured(a, assume_a, lower)
    return solution_of(matrix.mT if transposed else matrix, b, x)


@define(scipy.linalg.inv)
def inv(a: Any, overwrite_a: bool = False, check_finite: bool = True, **options: Any) -> Any:
    inverse = plain(scipy.linalg.inv, a, False, check_finite, **options)
    if options.get("assume_a") == "diagonal":  # SciPy leaves the other entries as they were
        a = as_floating(a)
        return exact_value(np.where(diagonal_mask(a.shape), 1 / np.where(diagonal_mask(a.shape), a, 1), a), inverse)
    return inverse_of(structured(as_floating(a), options.get("assume_a"), options.get("lower", False)), inverse)


def triangular_solve(a: Any, b: Any, lower: Any, unit: Any, check_finite: Any) -> Any:
    return scipy.linalg.solve_triangular(a, b, lower=lower, unit_diagonal=unit, check_finite=check_finite)


def pull_triangular_right(d: Any, a: Any, b_shape: tuple[int, ...], lower: Any, unit: Any) -> Any:
    return unbroadcast(triangular_solve(a.mT, d, not lower, unit, False), b_shape)


def pull_triangular_left(d: Any, a: Any, y: Any, lower: Any, unit: Any) -> Any:
    d_b = triangular_solve(a.mT, d, not lower, unit, False)
    d_a = scale(d_b[:, None], y) if y.ndim == 1 else scale_matmul(d_b, y.mT)
    return -triangle(unbroadcast(d_a, a.shape), lower, strict=unit)


primitive(
    triangular_solve,
    signature=lambda a, b, lower, unit, check_finite: None,
    a=pull_triangular_left,
    b=pull_triangular_right,
)


@define(scipy.linalg.solve_triangular)
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if trans not in (0, 1, 2, "N", "T", "C"):
        return this_call(scipy.linalg.solve_triangular, a, b, trans, lower, unit_diagonal, False, check_finite)
    if trans not in (0, "N"):
        a, lower = a.mT if trans in (1, "T") else adjoint(a), not lower
    if a.ndim > 2 and b.ndim == 1:
        return triangular_solve(a, b[:, None], lower, unit_diagonal, check_finite)[..., 0]
    return triangular_solve(a, b, lower, unit_diagonal, check_finite)


@define(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> Any:
    c, lower = c_and_lower
    if np.ndim(lower):
        return this_call(scipy.linalg.cho_solve, c_and_lower, b, False, check_finite)
    factor = np.asarray(c) if lower else adjoint(np.asarray(c))
    if factor.ndim > 2 and np.ndim(b) == 1:
        return cho_solve((factor, True), np.asarray(b)[:, None], False, check_finite)[..., 0]
    return triangular_solve(
        adjoint(factor), triangular_solve(factor, b, True, False, check_finite), False, False, False
    )


def overlap_of(count: int, shift: int) -> tuple[slice, slice]:
    """The places `j` for which `j + shift` is in a sequence too, and those places."""
    shared = max(count - abs(shift), 0)
    return slice(max(-shift, 0), max(-shift, 0) + shared), slice(max(shift, 0), max(shift, 0) + shared)


def transposed_band(ab: Any, above: int) -> Any:
    """The band storage of the transpose of a matrix that has `above` diagonals above its main one."""
    result = np.zeros(ab.shape, ab.dtype)
    for k in range(len(ab)):
        columns, rows = overlap_of(ab.shape[1], k - above)
        result[len(ab) - 1 - k, rows] = ab[k, columns]
    return result


def banded_solve(ab: Any, b: Any, above: int, check_finite: Any) -> Any:
    return scipy.linalg.solve_banded((len(ab) - 1 - above, above), ab, b, check_finite=check_finite)


def banded_solution_of(ab: Any, b: Any, above: int, x: Any) -> Any:
    return x.copy()


def pull_banded_right(d: Any, ab: Any, above: int) -> Any:
    return banded_solve(transposed_band(ab, above), d, len(ab) - 1 - above, False)


def pull_banded_left(d: Any, ab: Any, above: int, y: Any) -> Any:
    d_b = pull_banded_right(d, ab, above)
    result = np.zeros(ab.shape, d_b.dtype)
    for k in range(len(ab)):
        columns, rows = overlap_of(ab.shape[1], k - above)
        terms = scale(d_b[rows], y[columns])
        result[k, columns] = -terms if y.ndim == 1 else -np.sum(terms, -1)
    return result


primitive(
    banded_solve,
    signature=lambda ab, b, above, check_finite: None,
    like=lambda ab, b, above, check_finite: banded_solve(ab[:1] + 1, b, 0, False),
    ab=pull_banded_left,
    b=pull_banded_right,
)
primitive(banded_solution_of, signature=lambda ab, b, above, x: None, ab=pull_banded_left, b=pull_banded_right)


@define(scipy.linalg.solve_banded)
def solve_banded(
    l_and_u: Any, ab: Any, b: Any, overwrite_ab: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    if np.ndim(ab) != 2 or np.ndim(b) > 2 or l_and_u[0] + l_and_u[1] + 1 != len(ab):
        return this_call(scipy.linalg.solve_banded, l_and_u, ab, b, check_finite=check_finite)
    return banded_solve(as_floating(ab), np.asarray(b), l_and_u[1], check_finite)


@define(scipy.linalg.solveh_banded)
def solveh_banded(
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Any:
    if np.ndim(ab) != 2 or np.ndim(b) > 2:
        return this_call(scipy.linalg.solveh_banded, ab, b, lower=lower, check_finite=check_finite)
    x, ab = plain(scipy.linalg.solveh_banded, ab, b, lower=lower, check_finite=check_finite), as_floating(ab)
    width = len(ab) - 1
    mirrored = transposed_band(ab, 0 if lower else width).conj()
    top, bottom = (mirrored, ab) if lower else (ab, mirrored)
    return banded_solution_of(np.concatenate([top[:-1], np.real(top[-1:]), bottom[1:]]), b, width, x)
