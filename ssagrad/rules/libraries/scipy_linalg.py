"""`scipy.linalg`: factorisations and spectra. The subpackage's other functions are in `ssagrad.rules.scipy`.

The `overwrite_*` options allow and do not demand, so the definitions leave their arguments as they are.
"""

from typing import Any

import numpy as np
import scipy.linalg

from ssagrad.rules.numpy.factorisations import BLOCK, follow_qr, pull_cholesky, solve_upper
from ssagrad.rules.numpy.least_squares import follow_least_squares, follow_pseudoinverse
from ssagrad.rules.numpy.matrices import as_floating, diagonal_mask, hermitian_from, this_call, triangle, triangle_mask
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.spectra import follow_eig, follow_eigh, follow_svd, singular_values_of
from ssagrad.rules.registry import constant, define, primitive
from ssagrad.rules.scipy import matrix_functions, solves, special_matrices  # noqa: F401
from ssagrad.rules.scipy.solves import triangular_solve


@define(scipy.linalg.det)
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    value = plain(scipy.linalg.det, a, check_finite=check_finite)
    return exact_value(np.linalg.det(a), value)


@define(scipy.linalg.norm)
def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True) -> Any:
    value = plain(scipy.linalg.norm, a, ord, axis, keepdims, check_finite)
    if axis is not None or ord not in (None, 2):
        return exact_value(np.linalg.norm(a, ord, axis, keepdims), value)
    unit = np.where(np.isfinite(value) & (value > 0), value, 1)[()]  # SciPy does not let the squares overflow
    return exact_value(unit * np.linalg.norm(np.divide(a, unit), ord, axis, keepdims), value)


def cholesky_factor(a: Any, lower: Any, check_finite: Any) -> Any:
    return scipy.linalg.cholesky(a, lower, check_finite=check_finite)


primitive(
    cholesky_factor,
    signature=lambda a, lower, check_finite: None,
    a=lambda d, y, lower: pull_cholesky(d, y, not lower),
)


@define(scipy.linalg.cholesky)
def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return cholesky_factor(a if np.ndim(a) >= 2 else np.reshape(a, (1, -1)), lower, check_finite)


@define(scipy.linalg.cho_factor)
def cho_factor(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    a = np.asarray(a)
    if a.ndim != 2:
        return this_call(scipy.linalg.cho_factor, a, lower, check_finite=check_finite)
    return np.where(triangle_mask(a.shape, lower), cholesky_factor(a, lower, check_finite), a), lower


def lu_of(a: Any, packed: Any) -> Any:
    """Both triangular factors of a square matrix whose rows are already permuted."""
    return packed.copy()


def pull_lu(d: Any, y: Any) -> Any:
    """Undo the elimination of one block of columns at a time. It avoids SciPy, whose threads would fight NumPy's."""
    d = d.astype(y.dtype)
    for stop in range(len(y), 0, -BLOCK):
        start = max(stop - BLOCK, 0)
        corner, below, right = y[start:stop, start:stop], y[stop:, start:stop], y[start:stop, stop:]
        lower, upper = np.where(diagonal_mask(corner.shape), 1, triangle(corner, True)), triangle(corner, False)
        d_rest = d[stop:, stop:].copy()
        d_below = solve_upper(upper, (d[stop:, start:stop] - d_rest @ right.T).T).T
        d_right = solve_upper(lower.T, d[start:stop, stop:] - below.T @ d_rest)
        d_corner = d[start:stop, start:stop] - triangle(below.T @ d_below, False)
        d_corner = d_corner - triangle(d_right @ right.T, True, strict=True)
        middle = triangle(lower.T @ d_corner, True, strict=True) + triangle(d_corner @ upper.T, False)
        d[start:stop, start:stop] = solve_upper(upper, solve_upper(lower.T, middle).T).T
        d[stop:, start:stop], d[start:stop, stop:] = d_below, d_right
    return d


def row_order(swaps: Any) -> np.ndarray:
    order = np.arange(len(swaps))
    for row in range(len(swaps)):
        other = int(swaps[row])
        order[row], order[other] = order[other], order[row]
    return order


def packed_lu(a: Any, check_finite: Any) -> tuple[np.ndarray, np.ndarray]:
    return scipy.linalg.lu_factor(a, check_finite=check_finite)


primitive(lu_of, signature=lambda a, packed: None, a=pull_lu)
constant(row_order, packed_lu)


def is_square(a: Any) -> bool:
    return a.ndim == 2 and a.shape[0] == a.shape[1]


@define(scipy.linalg.lu_factor)
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    a = np.asarray(a)
    if not is_square(a):
        return this_call(scipy.linalg.lu_factor, a, check_finite=check_finite)
    packed, swaps = packed_lu(a, check_finite)
    return lu_of(a[row_order(swaps)], packed), swaps


@define(scipy.linalg.lu_solve)
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True) -> Any:
    packed, b = np.asarray(lu_and_piv[0]), np.asarray(b)
    if packed.ndim != 2 or b.ndim not in (1, 2) or len(b) != len(packed):
        return this_call(scipy.linalg.lu_solve, lu_and_piv, b, trans, check_finite=check_finite)
    order = row_order(lu_and_piv[1])
    if trans == 0:
        return triangular_solve(
            packed, triangular_solve(packed, b[order], True, True, check_finite), False, False, False
        )
    packed = packed.T if trans == 1 else packed.conj().T
    x = triangular_solve(packed, triangular_solve(packed, b, True, False, check_finite), False, True, False)
    return x[np.argsort(order)]


@define(scipy.linalg.lu)
def lu(
    a: Any, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True, p_indices: bool = False
) -> Any:
    a = np.asarray(a)
    if not is_square(a):
        return this_call(scipy.linalg.lu, a, permute_l, check_finite=check_finite, p_indices=p_indices)
    p, lower, upper = plain(scipy.linalg.lu, a, check_finite=check_finite, p_indices=p_indices)
    rows = p if p_indices else np.argmax(p, 1)
    packed = lu_of(a[np.argsort(rows)], triangle(lower, True, strict=True) + upper)
    lower, upper = np.where(triangle_mask(a.shape, True, True), packed, lower), triangle(packed, False)
    return (lower[rows], upper) if permute_l else (p, lower, upper)


@define(scipy.linalg.qr)
def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: Any = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> Any:
    a = as_floating(a)
    if mode not in ("full", "economic", "r") or pivoting and a.ndim != 2:
        return this_call(scipy.linalg.qr, a, False, lwork, mode, pivoting, check_finite)
    result = plain(scipy.linalg.qr, a, False, lwork, "full" if mode == "r" else mode, pivoting, check_finite)
    q, r = follow_qr(a[:, result[2]] if pivoting else a, result[0], result[1])
    return ((r,) if mode == "r" else (q, r)) + tuple(result[2:])


@define(scipy.linalg.svd)
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    result = plain(scipy.linalg.svd, a, full_matrices, compute_uv, False, check_finite, lapack_driver)
    return follow_svd(as_floating(a), result) if compute_uv else singular_values_of(as_floating(a), result)


@define(scipy.linalg.svdvals)
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return svd(a, compute_uv=False, check_finite=check_finite)


@define(scipy.linalg.pinv)
def pinv(a: Any, *, return_rank: bool = False, **options: Any) -> Any:
    inverse, rank = plain(scipy.linalg.pinv, a, return_rank=True, **options)
    inverse = follow_pseudoinverse(as_floating(a), inverse)
    return (inverse, rank) if return_rank else inverse


@define(scipy.linalg.pinvh)
def pinvh(
    a: Any, atol: Any = None, rtol: Any = None, lower: bool = True, return_rank: bool = False, check_finite: bool = True
) -> Any:
    inverse, rank = plain(scipy.linalg.pinvh, a, atol, rtol, lower, True, check_finite)
    inverse = follow_pseudoinverse(hermitian_from(as_floating(a), lower), inverse)
    return (inverse, rank) if return_rank else inverse


@define(scipy.linalg.lstsq)
def lstsq(
    a: Any,
    b: Any,
    cond: Any = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: Any = None,
) -> Any:
    if np.ndim(a) != 2 or np.ndim(b) > 2:
        return this_call(scipy.linalg.lstsq, a, b, cond, False, False, check_finite, lapack_driver)
    result = plain(scipy.linalg.lstsq, a, b, cond, False, False, check_finite, lapack_driver)
    return follow_least_squares(as_floating(a), np.asarray(b), result)


def all_eigenpairs(a: Any, b: Any, lower: Any, check_finite: Any, driver: Any) -> Any:
    return scipy.linalg.eigh(a, b, lower=lower, check_finite=check_finite, driver=driver)


def chosen_range(w: Any, by_index: Any, by_value: Any) -> slice:
    if by_index is not None:
        return slice(int(by_index[0]), int(by_index[1]) + 1)
    return slice(*np.searchsorted(w, by_value, "right"))


def with_columns(whole: Any, chosen: slice, part: Any) -> Any:
    whole = whole.copy()
    whole[..., chosen] = part
    return whole


constant(all_eigenpairs, chosen_range, with_columns)


@define(scipy.linalg.eigh)
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: Any = None,
) -> Any:
    a, b = np.asarray(a), None if b is None else np.asarray(b)
    if subset_by_index is None and subset_by_value is None:
        w, v = follow_eigh(a, b, all_eigenpairs(a, b, lower, check_finite, driver), lower)
        return w if eigvals_only else (w, v)
    # The derivative of a vector involves all the others. The chosen ones keep the signs that SciPy gives them.
    subset = {"subset_by_index": subset_by_index, "subset_by_value": subset_by_value}
    some = plain(scipy.linalg.eigh, a, b, lower=lower, check_finite=check_finite, driver=driver, **subset)
    w, v = all_eigenpairs(a, b, lower, check_finite, None)
    chosen = chosen_range(w, subset_by_index, subset_by_value)
    w, v = follow_eigh(a, b, (with_columns(w, chosen, some[0]), with_columns(v, chosen, some[1])), lower)
    return w[..., chosen] if eigvals_only else (w[..., chosen], v[..., chosen])


@define(scipy.linalg.eigvalsh)
def eigvalsh(a: Any, b: Any = None, **options: Any) -> Any:
    return scipy.linalg.eigh(a, b, eigvals_only=True, **options)


@define(scipy.linalg.eig)
def eig(
    a: Any,
    b: Any = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    if b is not None or left:
        return this_call(scipy.linalg.eig, a, b, left, right, check_finite=check_finite)
    w, v = follow_eig(np.asarray(a), plain(scipy.linalg.eig, a, check_finite=check_finite))
    return (w, v) if right else w


@define(scipy.linalg.eigvals)
def eigvals(a: Any, b: Any = None, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return eig(a, b, right=False, check_finite=check_finite)
