"""Matrix products, and the other products that reduce to them."""

import operator
from typing import Any

import numpy as np

from ssagrad.rules.registry import define, members, primitive
from ssagrad.runtime.primitives import scale, scale_matmul, unbroadcast


def pull_left(d: Any, a_shape: tuple[int, ...], b: Any) -> Any:
    if b.ndim == 1:
        return scale(d if len(a_shape) == 1 else d[..., None], b)
    if b.ndim == 2:
        return scale_matmul(d, b.T)
    return unbroadcast(scale_matmul(d[..., None, :] if len(a_shape) == 1 else d, b.mT), a_shape)


def pull_right(d: Any, a: Any, b_shape: tuple[int, ...]) -> Any:
    if a.ndim == 1:
        return scale(d, a) if len(b_shape) == 1 else scale(a[:, None], d[..., None, :])
    if len(b_shape) == 1:
        return scale_matmul(d, a) if a.ndim == 2 else unbroadcast(scale_matmul(d[..., None, :], a), b_shape)
    return scale_matmul(a.T, d) if a.ndim == len(b_shape) == 2 else unbroadcast(scale_matmul(a.mT, d), b_shape)


primitive(
    operator.matmul, np.matmul, scale_matmul, signature=lambda a, b, /: None, linear=True, a=pull_left, b=pull_right
)


@define(np.dot, *members("dot"))
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    return np.asarray(a) @ np.asarray(b) if np.ndim(b) <= 2 else np.tensordot(a, b, axes=(-1, -2))


@define(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.ravel(a).conj() @ np.ravel(b)


@define(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)
