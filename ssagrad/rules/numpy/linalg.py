"""Inverses, solves, determinants and norms from `numpy.linalg`. Every function takes stacks of matrices."""

import math
from typing import Any

import numpy as np

from ssagrad.rules.numpy.matrices import as_floating, diagonal_mask, per_matrix, this_call
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.reductions import squared_magnitude
from ssagrad.rules.registry import constant, define, primitive
from ssagrad.runtime.intrinsics import square_of_call
from ssagrad.runtime.primitives import scale, scale_matmul, unbroadcast, usually


def pull_solve_right(d: Any, a: Any, b_shape: tuple[int, ...]) -> Any:
    if a.ndim == 2 and len(b_shape) <= 2:
        return np.linalg.solve(a.T, d)
    return unbroadcast(
        np.linalg.solve(a.mT, d[..., None])[..., 0] if len(b_shape) == 1 else np.linalg.solve(a.mT, d), b_shape
    )


def pull_solve_left(d: Any, a: Any, b_shape: tuple[int, ...], y: Any) -> Any:
    # Perturbing a @ y = b gives a @ δy = δb - δa @ y, so the solve for b's cotangent serves both.
    if a.ndim == 2 or len(b_shape) > 1:
        d_b = pull_solve_right(d, a, y.shape)
    else:
        d_b = np.linalg.solve(a.mT, d[..., None])[..., 0]
    d_a = scale(-d_b[..., None], y[..., None, :]) if len(b_shape) == 1 else -scale_matmul(d_b, y.mT)
    return d_a if y.ndim <= 2 and a.ndim == 2 else unbroadcast(d_a, a.shape)


def pull_det(d: Any, a: Any, y: Any) -> Any:
    if usually(np.all(y != 0)):
        return per_matrix(d * y) * np.linalg.inv(a).mT
    return per_matrix(d) * cofactors(a)


def cofactors(a: Any) -> Any:
    """The derivative of the determinant, by minors. It holds for singular matrices too."""
    n = a.shape[-1]
    result = np.empty(a.shape, a.dtype)
    for i in range(n):
        for j in range(n):
            minor = a.copy()
            minor[..., i, :] = 0.0
            minor[..., i, j] = 1.0
            result[..., i, j] = np.linalg.det(minor)
    return result


def pull_inv(d: Any, y: Any) -> Any:
    return -scale_matmul(scale_matmul(y.mT, d), y.mT)


def scaled_inverse(weight: Any, a: Any, is_singular: Any) -> Any:
    """The pull of a determinant's logarithm."""
    if usually(not np.any(is_singular)):
        return per_matrix(weight) * np.linalg.inv(a).mT
    singular = per_matrix(is_singular)
    inverse = np.linalg.inv(np.where(singular, diagonal_mask(a.shape), a)).mT
    return scale(per_matrix(weight), np.where(singular, np.nan, inverse))


def log_determinant_of(a: Any, logarithm: Any) -> Any:
    return logarithm.copy()


def complex_slogdet(a: Any) -> Any:
    return np.linalg.slogdet(a)


def pull_slogdet(d: Any, a: Any, y: Any) -> Any:
    # The logarithm follows the real part of trace(inv(a) @ δa), and the angle of the sign its imaginary part.
    return scaled_inverse(d[1] + 1j * np.imag(d[0] * y[0]), a, y[0] == 0)


primitive(np.linalg.inv, signature=lambda a: None, a=pull_inv)
primitive(np.linalg.solve, signature=lambda a, b: None, a=pull_solve_left, b=pull_solve_right)
primitive(np.linalg.det, signature=lambda a: None, a=pull_det)
primitive(complex_slogdet, signature=lambda a: None, a=pull_slogdet)
primitive(log_determinant_of, signature=lambda a, logarithm: None, a=lambda d, a, y: scaled_inverse(d, a, y == -np.inf))
constant(np.linalg.matrix_rank)


@define(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = np.asarray(a)
    if np.iscomplexobj(a):
        return complex_slogdet(a)
    result = plain(np.linalg.slogdet, a)
    return type(result)(result[0], log_determinant_of(a, result[1]))


@define(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    a = np.asarray(a)
    if not isinstance(n, (int, np.integer)):
        raise TypeError("exponent must be an integer")
    if n == 0 or a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        return plain(np.linalg.matrix_power, a, 0)  # the identity, or NumPy's error
    if n < 0:
        a, n = np.linalg.inv(a), -n
    while n % 2 == 0:
        a, n = a @ a, n // 2
    result = a
    while n > 1:
        a, n = a @ a, n // 2
        if n % 2:
            result = result @ a
    return result


@define(np.linalg.tensorinv)
def tensorinv(a: Any, ind: int = 2) -> Any:
    value = plain(np.linalg.tensorinv, a, ind)
    side = round(value.size**0.5)
    return exact_value(np.reshape(np.linalg.inv(np.reshape(a, (side, side))), value.shape), value)


@define(np.linalg.tensorsolve)
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, right = np.asarray(a), np.ravel(b)
    for_unknowns = () if axes is None else tuple(axes)
    a = np.moveaxis(a, for_unknowns, tuple(range(-len(for_unknowns), 0)))
    if a.size != right.size**2:
        return this_call(np.linalg.tensorsolve, a, b)
    return np.reshape(np.linalg.solve(np.reshape(a, (right.size, right.size)), right), a.shape[np.ndim(b) - a.ndim :])


@define(np.linalg.trace)
def trace(x: Any, /, *, offset: int = 0) -> Any:
    return np.trace(x, offset, -2, -1)


@define(np.linalg.diagonal)
def diagonal(x: Any, /, *, offset: int = 0) -> Any:
    return np.diagonal(x, offset, -2, -1)


@define(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_floating(x)
    if ord is None:
        return vector_norm(x, axis=axis, keepdims=keepdims)
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if count == 1:
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if count != 2:
        raise ValueError("Improper number of dimensions to norm.")
    axes = (0, 1) if axis is None else axis
    result = matrix_norm(np.moveaxis(x, axes, (-2, -1)), ord=ord)
    return np.expand_dims(result, axes) if keepdims else result


@define(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = as_floating(x)
    if ord == 2:
        return np.sqrt(np.sum(squared_magnitude(x), axis, keepdims=keepdims))
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    if ord == 0 or isinstance(ord, str) or x.size == 0:
        return plain(np.linalg.vector_norm, x, axis=axis, keepdims=keepdims, ord=ord)
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    return np.sum(np.abs(x) ** float(ord), axis, keepdims=keepdims) ** (1.0 / float(ord))


@define(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    x = as_floating(x)
    if ord in (None, "fro", "f"):
        result = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        result = np.sum(np.linalg.svdvals(x), -1)
    elif ord in (1, -1, 2, -2, np.inf, -np.inf):
        sizes = np.linalg.svdvals(x) if abs(ord) == 2 else np.sum(np.abs(x), -2 if abs(ord) == 1 else -1)
        result = np.max(sizes, -1) if ord > 0 else np.min(sizes, -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.asarray(result)[..., None, None] if keepdims else result


@define(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    value = plain(np.linalg.cond, x, p)
    if not np.all(np.isfinite(value)):
        return this_call(np.linalg.cond, x, p)
    if p is None or p == 2 or p == -2:
        s = np.linalg.svdvals(x)
        return exact_value(s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1], value)
    return exact_value(matrix_norm(x, ord=p) * matrix_norm(np.linalg.inv(x), ord=p), value)


@define(square_of_call)
def square_of_magnitude(callee: Any, result: Any, /, *args: Any, **options: Any) -> Any:
    """Going through the root would lose the second derivative at zero."""
    if not isinstance(result, (float, np.floating, np.ndarray)):
        return result**2
    if callee in (abs, np.absolute, np.fabs, math.fabs, np.hypot, math.hypot) and not options:
        most = 2 if callee in (np.hypot, math.hypot) else 1
        if len(args) <= most and all([isinstance(arg, (float, complex, np.inexact, np.ndarray)) for arg in args]):
            return squared_magnitude(args[0]) if len(args) == 1 else args[0] * args[0] + args[1] * args[1]
    if callee in (np.linalg.norm, np.linalg.vector_norm) and len(args) == 1 and options.get("ord") is None:
        return np.sum(
            squared_magnitude(as_floating(args[0])), options.get("axis"), keepdims=options.get("keepdims", False)
        )
    return result**2
