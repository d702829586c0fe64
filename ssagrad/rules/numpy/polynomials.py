"""The polynomials of the main NumPy namespace, whose coefficients begin with the highest power."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.least_squares import follow_least_squares
from ssagrad.rules.numpy.matrices import as_floating, this_call
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, primitive, refuse
from ssagrad.runtime.primitives import scale, scale_matmul


def has_poly1d(*values: Any) -> bool:
    return any(isinstance(value, np.poly1d) for value in values)


constant(has_poly1d)
refuse("pass the coefficients to np.polyval instead.", np.poly1d)


@define(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    if isinstance(x, np.poly1d):
        return this_call(np.polyval, p, x)
    p, x = np.asarray(p.coeffs if isinstance(p, np.poly1d) else p), np.asarray(x)
    y = np.zeros_like(x)[()]
    for k in range(len(p)):
        y = y * x + p[k]
    return y


@define(np.poly1d.__call__)
def call_poly1d(self: Any, val: Any) -> Any:
    return polyval(self, val)


@define(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else N
    result, power = np.empty((len(x), count), np.promote_types(x.dtype, int)), np.ones(len(x), int)
    for k in range(count):
        if k:
            power = power * x
        result[:, k if increasing else count - 1 - k] = power
    return result


def aligned(first: Any, second: Any) -> tuple[Any, Any]:
    """Two sets of coefficients, with leading zeros to make them equally long."""
    first, second = np.ravel(first), np.ravel(second)
    length = max(len(first), len(second))
    return (
        np.concatenate([np.zeros(length - len(first), first.dtype), first]),
        np.concatenate([np.zeros(length - len(second), second.dtype), second]),
    )


def are_coefficients(*values: Any) -> bool:
    return not has_poly1d(*values) and all(np.ndim(value) <= 1 for value in values)


constant(are_coefficients)


@define(np.polyadd)
def polyadd(a1: Any, a2: Any) -> Any:
    return np.add(*aligned(a1, a2)) if are_coefficients(a1, a2) else this_call(np.polyadd, a1, a2)


@define(np.polysub)
def polysub(a1: Any, a2: Any) -> Any:
    return np.subtract(*aligned(a1, a2)) if are_coefficients(a1, a2) else this_call(np.polysub, a1, a2)


def vanishing_leader(p: Any) -> Any:
    return p.copy()


refuse("a leading coefficient is zero and is dropped, so the result's length would change with it.", vanishing_leader)


def trimmed(p: Any) -> Any:
    """`p` without its leading zeros. If it has any, it must be constant."""
    p = np.ravel(p)
    if len(p) < 2 or p[0] != 0:
        return p
    return vanishing_leader(p[np.argmax(p != 0) if np.any(p) else -1 :])


@define(np.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    return np.convolve(trimmed(a1), trimmed(a2)) if are_coefficients(a1, a2) else this_call(np.polymul, a1, a2)


@define(np.polydiv)
def polydiv(u: Any, v: Any) -> Any:
    if not are_coefficients(u, v):
        return this_call(np.polydiv, u, v)
    value = plain(np.polydiv, u, v)
    u, v = np.ravel(u), np.ravel(v)
    quotient, remainder = np.zeros_like(value[0]), u.astype(value[0].dtype)
    for k in range(len(u) - len(v) + 1):
        quotient[k] = remainder[k] / v[0]
        remainder[k : k + len(v)] -= quotient[k] * v
    if len(value[1]) < min(len(u), len(v) - 1):
        remainder = vanishing_leader(remainder)
    return quotient, remainder[len(u) - len(value[1]) :]


@define(np.polyder)
def polyder(p: Any, m: int = 1) -> Any:
    if not are_coefficients(p) or m < 0:
        return this_call(np.polyder, p, m)
    p = np.asarray(p)
    for _ in range(int(m)):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@define(np.polyint)
def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    constants = np.zeros(1) if k is None else np.ravel(k)
    if not are_coefficients(p) or m < 0 or len(constants) != 1 and len(constants) < m:
        return this_call(np.polyint, p, m, k)
    p = np.asarray(p)
    for step in range(int(m)):
        at = step % len(constants)
        p = np.concatenate([p / np.arange(len(p), 0, -1), constants[at : at + 1]])
    return p


@define(np.poly)
def poly(seq_of_zeros: Any) -> Any:
    value, given = plain(np.poly, seq_of_zeros), as_floating(seq_of_zeros)
    if given.size == 0:
        return value
    p = np.ones(1, given.dtype)
    for zero in np.linalg.eigvals(given) if given.ndim == 2 else np.ravel(given):
        p = np.convolve(p, np.array([1, -zero]))
    return exact_value(p, value) if np.iscomplexobj(value) else exact_value(np.real(p), value)


def roots_of(p: Any, roots: Any) -> Any:
    return roots


def pull_roots(d: Any, p: Any, y: Any) -> Any:
    # polyval(p, y) stays zero, so each root moves by -polyval(δp, y) over the slope there.
    return -scale_matmul(scale(d, 1.0 / polyval(polyder(p), y)), vander(y, len(p)))


def is_multiple(roots: Any) -> Any:
    """Which roots cannot be told from a double one, that rounding splits by about the square root of its size."""
    reach = 8 * np.sqrt(np.finfo(np.result_type(roots, 0.0)).eps) * np.abs(roots)
    return np.sum(np.abs(roots - roots[:, None]) <= reach, 0) > 1


def multiple_root(roots: Any) -> Any:
    return roots.copy()


primitive(roots_of, signature=lambda p, roots: None, p=pull_roots)
constant(is_multiple)
refuse("a multiple root does not depend smoothly on the coefficients.", multiple_root)


@define(np.roots)
def roots(p: Any) -> Any:
    if not are_coefficients(p):
        return this_call(np.roots, p)
    found = roots_of(np.ravel(p), plain(np.roots, p))
    multiple = is_multiple(found)
    return np.where(multiple, multiple_root(found), found) if np.any(multiple) else found


def fit_columns(x: Any, basis: Any, y: Any, rcond: Any, w: Any) -> Any:
    """The weighted least-squares coefficients of `y`, with the columns of `basis` scaled to unit length first."""
    if w is not None:
        w = np.asarray(w)
        basis, y = basis * w[:, None], y * (w if y.ndim == 1 else w[:, None])
    lengths = np.linalg.norm(basis, axis=0)
    lengths = np.where(lengths == 0, 1, lengths)
    basis = basis / lengths
    rcond = len(basis) * np.finfo(as_floating(x).dtype).eps if rcond is None else rcond
    return (follow_least_squares(basis, y, plain(np.linalg.lstsq, basis, y, rcond))[0].T / lengths).T


@define(np.polyfit)
def polyfit(x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False) -> Any:
    if full or cov:
        return this_call(np.polyfit, x, y, deg, rcond, full, w, cov)
    value, x = plain(np.polyfit, x, y, deg, rcond, w=w), as_floating(x)
    return exact_value(fit_columns(x, vander(x, int(deg) + 1), np.asarray(y), rcond, w), value)
