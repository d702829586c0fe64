"""`numpy.linalg`. Every function takes stacks of matrices."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.reductions import squared_magnitude
from ssagrad.rules.registry import define, primitive
from ssagrad.runtime.primitives import scale, scale_matmul, unbroadcast


def per_matrix(number: Any) -> Any:
    """One number for each matrix, shaped to broadcast against the stack."""
    return number[..., None, None] if np.ndim(number) else number


def pull_solve_right(d: Any, a: Any, b_shape: tuple[int, ...]) -> Any:
    if a.ndim == 2 and len(b_shape) <= 2:
        return np.linalg.solve(a.T, d)
    return unbroadcast(
        np.linalg.solve(a.mT, d[..., None])[..., 0] if len(b_shape) == 1 else np.linalg.solve(a.mT, d), b_shape
    )


def pull_solve_left(d: Any, a: Any, b_shape: tuple[int, ...], y: Any) -> Any:
    # Perturbing a @ y = b gives a @ δy = δb - δa @ y, so the solve for b's cotangent serves both.
    d_b = (
        pull_solve_right(d, a, y.shape)
        if a.ndim == 2 or len(b_shape) > 1
        else np.linalg.solve(a.mT, d[..., None])[..., 0]
    )
    d_a = scale(-d_b[..., None], y[..., None, :]) if len(b_shape) == 1 else -scale_matmul(d_b, y.mT)
    return d_a if y.ndim <= 2 and a.ndim == 2 else unbroadcast(d_a, a.shape)


def pull_det(d: Any, a: Any, y: Any) -> Any:
    if np.all(y != 0):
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


primitive(np.linalg.inv, signature=lambda a: None, a=lambda d, y: -scale_matmul(scale_matmul(y.mT, d), y.mT))
primitive(np.linalg.solve, signature=lambda a, b: None, a=pull_solve_left, b=pull_solve_right)
primitive(np.linalg.det, signature=lambda a: None, a=pull_det)


@define(np.linalg.norm)
def norm(x: Any, *, axis: Any = None, keepdims: bool = False) -> Any:
    return np.sqrt(np.sum(squared_magnitude(np.asarray(x)), axis, keepdims=keepdims))
