"""`numpy.fft`. Four transforms along one axis are primitives, and the rest are sequences of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.fft

from ssagrad.rules.numpy.matrices import resized
from ssagrad.rules.numpy.options import plain
from ssagrad.rules.registry import constant, define, primitive


def opposite(norm: Any) -> Any:
    """The `norm` that gives the inverse transform the factor that `norm` gives the forward one."""
    return "forward" if norm is None or norm == "backward" else "backward" if norm == "forward" else norm


def multiplicities(n: int, axis: int, ndim: int, dtype: Any) -> np.ndarray:
    """How often each entry of a half spectrum occurs in the whole one, laid along `axis`."""
    counts = np.ones(n // 2 + 1, np.finfo(dtype).dtype)
    counts[1 : (n + 1) // 2] = 2
    return counts.reshape((-1,) + (1,) * (ndim - 1 - axis % ndim))


def one_axis(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> None: ...


def shift(x: Any, axes: Any = None) -> None: ...


def declare_transforms(library: Any) -> None:
    """`library` is `numpy.fft` or `scipy.fft`. Each pulls back by its own routines, since their speeds differ."""
    fft, ifft, rfft, irfft = library.fft, library.ifft, library.rfft, library.irfft

    # The matrix of a complex transform is symmetric.
    def pull_fft(d: Any, a_shape: tuple[int, ...], axis: int, norm: Any) -> Any:
        return resized(fft(d, None, axis, norm), a_shape[axis], axis)

    def pull_ifft(d: Any, a_shape: tuple[int, ...], axis: int, norm: Any) -> Any:
        return resized(ifft(d, None, axis, norm), a_shape[axis], axis)

    def pull_rfft(d: Any, a_shape: tuple[int, ...], n: int | None, axis: int, norm: Any) -> Any:
        n = a_shape[axis] if n is None else n
        spectrum = np.conj(d) * (1 / multiplicities(n, axis, d.ndim, d.dtype))
        return resized(irfft(spectrum, n, axis, opposite(norm)), a_shape[axis], axis)

    def pull_irfft(d: Any, a_shape: tuple[int, ...], axis: int, norm: Any) -> Any:
        spectrum = np.conj(rfft(d, None, axis, opposite(norm)))
        return resized(spectrum * multiplicities(d.shape[axis], axis, d.ndim, d.dtype), a_shape[axis], axis)

    for transform, pull in ((fft, pull_fft), (ifft, pull_ifft), (rfft, pull_rfft), (irfft, pull_irfft)):
        primitive(transform, signature=one_axis, linear=True, a=pull)


declare_transforms(np.fft)
primitive(np.fft.fftshift, signature=shift, linear=True, x=lambda d, axes: np.fft.ifftshift(d, axes))
primitive(np.fft.ifftshift, signature=shift, linear=True, x=lambda d, axes: np.fft.fftshift(d, axes))


@define(np.fft.hfft)
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> Any:
    return np.fft.irfft(np.conj(a), n, axis, opposite(norm))


@define(np.fft.ihfft)
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> Any:
    return np.conj(np.fft.rfft(a, n, axis, opposite(norm)))


def lengths_and_axes(shape: tuple[int, ...], s: Any, axes: Any) -> tuple[tuple[int | None, int], ...]:
    """The arguments of each transform along one axis."""
    s = s if s is None or np.iterable(s) else [s]
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    axes = axes if np.iterable(axes) else [axes]
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    return tuple((shape[axis] if n == -1 else n, axis) for n, axis in zip([None] * len(axes) if s is None else s, axes))


constant(multiplicities, lengths_and_axes)


def steps_for(a: Any, s: Any, axes: Any) -> tuple:
    """Without `s` only the rank matters, which typed code knows in advance."""
    return lengths_and_axes((0,) * np.ndim(a) if s is None else np.shape(a), s, axes)


def along_each(transform: Callable[..., Any], a: Any, steps: tuple, norm: Any) -> Any:
    for n, axis in steps:
        a = transform(a, n, axis, norm)
    return a


def fftn(library: Any, a: Any, s: Any, axes: Any, norm: Any) -> Any:
    return along_each(library.fft, np.asarray(a), steps_for(a, s, axes)[::-1], norm)


def ifftn(library: Any, a: Any, s: Any, axes: Any, norm: Any) -> Any:
    return along_each(library.ifft, np.asarray(a), steps_for(a, s, axes)[::-1], norm)


def rfftn(library: Any, a: Any, s: Any, axes: Any, norm: Any) -> Any:
    steps = steps_for(a, s, axes)
    rest = tuple([(np.shape(a)[axis] if n is None else n, axis) for n, axis in steps[-2::-1]])  # an axis may repeat
    return along_each(library.fft, along_each(library.rfft, a, steps[-1:], norm), rest, norm)


def irfftn(library: Any, a: Any, s: Any, axes: Any, norm: Any) -> Any:
    steps = steps_for(a, s, axes)
    return along_each(library.irfft, along_each(library.ifft, a, steps[:-1], norm), steps[-1:], norm)


def define_on_axes(callee: Any, general: Callable[..., Any], default_axes: Any) -> None:
    @define(callee)
    def on_axes(a: Any, s: Any = None, axes: Any = default_axes, norm: Any = None) -> Any:
        return general(np.fft, a, s, axes, norm)


for general in (fftn, ifftn, rfftn, irfftn):
    define_on_axes(getattr(np.fft, general.__name__), general, None)
    define_on_axes(getattr(np.fft, general.__name__[:-1] + "2"), general, (-2, -1))


@define(np.fft.fftfreq)
def fftfreq(n: int, d: Any = 1.0) -> Any:
    return plain(np.fft.fftfreq, n) / d


@define(np.fft.rfftfreq)
def rfftfreq(n: int, d: Any = 1.0) -> Any:
    return plain(np.fft.rfftfreq, n) / d
