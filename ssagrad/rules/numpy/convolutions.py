"""Convolution and correlation. The transpose of any part of a convolution is a part of another one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.numpy.matrices import scaled
from ssagrad.rules.registry import define, primitive

Shape = tuple[int, ...]


def convolve_part(a: Any, v: Any, start: Shape, shape: Shape, convolve: Callable[..., Any]) -> Any:
    """The block of the full convolution that has `shape` and begins at `start`, by `convolve` in its valid mode."""
    if a.size < v.size:
        a, v = v, a
    window = np.zeros([n + k - 1 for n, k in zip(shape, v.shape)], a.dtype)
    firsts = [at - k + 1 for at, k in zip(start, v.shape)]
    inside = a[tuple(slice(max(first, 0), max(first + n, 0)) for first, n in zip(firsts, window.shape))]
    window[tuple(slice(max(-first, 0), max(-first, 0) + n) for first, n in zip(firsts, inside.shape))] = inside
    return scaled(lambda a, v: convolve(a, v, "valid"), window, v)


def mirrored_start(start: Shape, shape: Shape) -> Shape:
    return tuple([n - 1 - at for n, at in zip(shape, start)])


def pull_factor(d: Any, other: Any, start: Shape, shape: Shape, convolve: Callable[..., Any]) -> Any:
    """The cotangent of the factor that has `shape`."""
    return convolve_part(d, np.flip(other), mirrored_start(start, other.shape), shape, convolve)


def convolution_of(a: Any, v: Any, start: Shape, part: Any, convolve: Callable[..., Any]) -> Any:
    return part.copy()


def pull_first(d: Any, a_shape: Shape, v: Any, start: Shape, convolve: Callable[..., Any]) -> Any:
    return pull_factor(d, v, start, a_shape, convolve)


def pull_second(d: Any, a: Any, v_shape: Shape, start: Shape, convolve: Callable[..., Any]) -> Any:
    return pull_factor(d, a, start, v_shape, convolve)


def centred_start(first: Shape, second: Shape, part: Shape) -> Shape:
    """Where the middle `part` of a full convolution begins."""
    return tuple([(m + n - 1 - k) // 2 for m, n, k in zip(first, second, part)])


def pull_convolve(d: Any, other: Any, shape: Shape) -> Any:
    other, own = np.ravel(other), shape or (1,)
    return np.reshape(pull_factor(d, other, centred_start(own, other.shape, d.shape), own, np.convolve), shape)


primitive(convolve_part, signature=lambda a, v, start, shape, convolve: None, linear=True, a=pull_first, v=pull_second)
primitive(convolution_of, signature=lambda a, v, start, part, convolve: None, a=pull_first, v=pull_second)
primitive(
    np.convolve,
    signature=lambda a, v, mode="full": None,
    linear=True,
    a=lambda d, a_shape, v: pull_convolve(d, v, a_shape),
    v=lambda d, a, v_shape: pull_convolve(d, a, v_shape),
)


@define(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = np.asarray(a), np.asarray(v).conj()
    if mode == "same" and len(a) < len(v):  # NumPy then rounds the centre the other way
        return np.convolve(a[::-1], v, mode)[::-1]
    return np.convolve(a, v[::-1], mode)
