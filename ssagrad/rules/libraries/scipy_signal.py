"""Convolutions and linear filters from `scipy.signal`."""

from typing import Any

import numpy as np
import scipy.signal

from ssagrad.rules.numpy.convolutions import centred_start, convolution_of, pull_factor
from ssagrad.rules.numpy.matrices import as_floating, resized, this_call
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define, primitive


def follow_convolution(first: Any, second: Any, part: Any, round_up: bool = False) -> Any:
    """Give `part`, the constant middle of a convolution, its derivative."""
    if first.ndim == 0:
        return exact_value(first * second, part)
    start = centred_start(first.shape, second.shape, tuple([n - round_up for n in part.shape]))
    return convolution_of(first, second, start, part, scipy.signal.convolve)


@define(scipy.signal.convolve)
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    part = plain(scipy.signal.convolve, in1, in2, mode, method)
    return follow_convolution(np.asarray(in1), np.asarray(in2), part)


@define(scipy.signal.correlate)
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    part = plain(scipy.signal.correlate, in1, in2, mode, method)
    return follow_convolution(np.asarray(in1), np.flip(in2).conj(), part)


def spectral_convolution(in1: Any, in2: Any, axes: Any, part: Any) -> Any:
    """An axis that is not convolved needs no care unless both arrays extend along it."""
    first, second = np.asarray(in1), np.asarray(in2)
    if axes is not None and are_paired(first.shape, second.shape, axes):
        full = [m + n - 1 for m, n in zip(first.shape, second.shape)]
        axes = tuple(np.ravel(axes).tolist())
        lengths = [full[axis] for axis in axes]
        whole = np.fft.ifftn(np.fft.fftn(first, lengths, axes) * np.fft.fftn(second, lengths, axes), axes=axes)
        middle = tuple([slice((m - n) // 2, (m - n) // 2 + n) for m, n in zip(whole.shape, part.shape)])
        return exact_value(whole[middle] if np.iscomplexobj(part) else np.real(whole[middle]), part)
    return follow_convolution(first, second, part)


def are_paired(first: tuple[int, ...], second: tuple[int, ...], axes: Any) -> bool:
    """Whether both arrays have several entries along an axis that is not convolved."""
    return bool(np.any(np.delete(np.minimum(first, second), axes) > 1))


constant(are_paired)


@define(scipy.signal.fftconvolve)
def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Any:
    return spectral_convolution(in1, in2, axes, plain(scipy.signal.fftconvolve, in1, in2, mode, axes))


@define(scipy.signal.oaconvolve)
def oaconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Any:
    return spectral_convolution(in1, in2, axes, plain(scipy.signal.oaconvolve, in1, in2, mode, axes))


def extended_indices(length: int, margin: int, boundary: str) -> np.ndarray:
    return np.pad(np.arange(length), margin, "wrap" if boundary in ("wrap", "circular") else "symmetric")


constant(extended_indices)


def follow_planar(image: Any, kernel: Any, mode: str, boundary: str, fill: Any, part: Any, round_up: bool) -> Any:
    if mode == "valid":
        return follow_convolution(image, kernel, part, round_up)
    if boundary in ("fill", "pad"):
        # A constant everywhere adds the same to every entry.
        level = np.reshape(fill, ()) * np.sum(kernel)
        return exact_value(
            follow_convolution(image - fill, kernel, plain(np.subtract, part, level), round_up) + level, part
        )
    rows = extended_indices(image.shape[0], kernel.shape[0] - 1, boundary)
    columns = extended_indices(image.shape[1], kernel.shape[1] - 1, boundary)
    return follow_convolution(image[rows[:, None], columns], kernel, part, round_up)


@define(scipy.signal.convolve2d)
def convolve2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Any:
    part = plain(scipy.signal.convolve2d, in1, in2, mode, boundary, fillvalue)
    return follow_planar(as_floating(in1), np.asarray(in2), mode, boundary, fillvalue, part, False)


@define(scipy.signal.correlate2d)
def correlate2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Any:
    if mode == "valid" and np.size(in1) < np.size(in2) and (np.iscomplexobj(in1) or np.iscomplexobj(in2)):
        return this_call(scipy.signal.correlate2d, in1, in2, mode, boundary, fillvalue)  # it conjugates the wrong one
    part = plain(scipy.signal.correlate2d, in1, in2, mode, boundary, fillvalue)
    return follow_planar(as_floating(in1), np.flip(in2).conj(), mode, boundary, fillvalue, part, True)


def filtered(b: Any, a: Any, x: Any) -> Any:
    """The response from rest, along the last axis."""
    return scipy.signal.lfilter(b, a, x)


def pull_signal(d: Any, b: Any, a: Any) -> Any:
    return filtered(b, a, d[..., ::-1])[..., ::-1]


def pull_taps(d: Any, a: Any, signal: Any, count: int) -> Any:
    """The cotangent of the taps that are applied to `signal`, in convolve(a, y) = convolve(b, x)."""
    d_sum, shape = pull_signal(d, np.ones(1, d.dtype), a), (1,) * (d.ndim - 1) + (count,)
    return np.ravel(pull_factor(d_sum, signal, (0,) * d.ndim, shape, scipy.signal.convolve))


primitive(
    filtered,
    signature=lambda b, a, x: None,
    b=lambda d, b_shape, a, x: pull_taps(d, a, x, b_shape[0]),
    a=lambda d, a, y: -pull_taps(d, a, y, len(a)),
    x=pull_signal,
)


@define(scipy.signal.lfilter)
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    if np.ndim(a) > 1 or np.ndim(b) > 1:
        return this_call(scipy.signal.lfilter, b, a, x, axis, zi)
    b, a, signal = np.ravel(b), np.ravel(a), np.moveaxis(np.asarray(x), axis, -1)
    y = filtered(b, a, signal)
    if zi is None:
        return np.moveaxis(y, -1, axis)
    value, final = plain(scipy.signal.lfilter, b, a, x, axis, zi)
    # The state is what earlier samples still have to add to the sums of later ones.
    n = signal.shape[-1]
    total, one = n + max(len(a), len(b)) - 1, np.ones(1, y.dtype)
    state = resized(np.moveaxis(np.asarray(zi), axis, -1), total, -1)
    y = y + filtered(a[:1], a, state[..., :n])
    owed = state + (filtered(b, one, resized(signal, total, -1)) - filtered(a, one, resized(y, total, -1))) / a[0]
    return exact_value(np.moveaxis(y, -1, axis), value), exact_value(np.moveaxis(owed[..., n:], -1, axis), final)


@define(scipy.signal.sosfilt)
def sosfilt(sos: Any, x: Any, axis: int = -1) -> Any:
    value = plain(scipy.signal.sosfilt, sos, x, axis)
    for section in np.reshape(sos, (-1, 6)):
        x = lfilter(section[:3], np.concatenate([np.ones(1, section.dtype), section[4:]]), x, axis)
    return exact_value(x, value)
