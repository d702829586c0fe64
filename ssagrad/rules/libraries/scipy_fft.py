"""`scipy.fft`: the Fourier transforms as NumPy's are, and the cosine and sine transforms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft

from ssagrad.rules.libraries import numpy_fft
from ssagrad.rules.libraries.numpy_fft import lengths_and_axes, opposite
from ssagrad.rules.numpy.matrices import as_floating, resized, this_call
from ssagrad.rules.registry import constant, define, primitive

Transform = Callable[..., Any]

# `overwrite_x` and `workers` allow and do not demand: the definitions use neither.


def define_on_one_axis(callee: Any, transform: Transform) -> None:
    @define(callee)
    def on_one_axis(
        x: Any, n: Any = None, axis: int = -1, norm: Any = None, overwrite_x: bool = False, workers: Any = None
    ) -> Any:
        return transform(np.asarray(x), n, axis, norm)


def define_on_axes(callee: Any, transform: Transform, default_axes: Any) -> None:
    @define(callee)
    def on_axes(
        x: Any,
        s: Any = None,
        axes: Any = default_axes,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
    ) -> Any:
        return transform(scipy.fft, x, s, axes, norm)


def hfftn(library: Any, x: Any, s: Any, axes: Any, norm: Any) -> Any:
    return numpy_fft.irfftn(library, np.conj(x), s, axes, opposite(norm))


def ihfftn(library: Any, x: Any, s: Any, axes: Any, norm: Any) -> Any:
    return np.conj(numpy_fft.rfftn(library, x, s, axes, opposite(norm)))


numpy_fft.declare_transforms(scipy.fft)
for name, general in {
    "fft": numpy_fft.fftn,
    "ifft": numpy_fft.ifftn,
    "rfft": numpy_fft.rfftn,
    "irfft": numpy_fft.irfftn,
    "hfft": hfftn,
    "ihfft": ihfftn,
}.items():
    define_on_one_axis(getattr(scipy.fft, name), getattr(np.fft if "h" in name else scipy.fft, name))
    define_on_axes(getattr(scipy.fft, name + "2"), general, (-2, -1))
    define_on_axes(getattr(scipy.fft, name + "n"), general, None)

define(scipy.fft.fftfreq)(numpy_fft.fftfreq)
define(scipy.fft.rfftfreq)(numpy_fft.rfftfreq)
constant(scipy.fft.next_fast_len, scipy.fft.prev_fast_len)


@define(scipy.fft.fftshift)
def fftshift(x: Any, axes: Any = None) -> Any:
    return np.fft.fftshift(x, axes)


@define(scipy.fft.ifftshift)
def ifftshift(x: Any, axes: Any = None) -> Any:
    return np.fft.ifftshift(x, axes)


def orthonormal(x: Any, sine: bool, type: int, axis: int) -> Any:
    return (scipy.fft.dst if sine else scipy.fft.dct)(x, type, axis=axis, norm="ortho", orthogonalize=True)


def inverse_type(type: int) -> int:
    return 5 - type if type == 2 or type == 3 else type


def weights(x: Any, sine: bool, type: int, axis: int, norm: Any, orthogonalize: Any) -> tuple[Any, Any]:
    """What to multiply by before and after the orthonormal transform, to get the one that was asked for."""
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"')
    n = x.shape[axis]
    period = 2 * (n if type != 1 else n + 1 if sine else n - 1)
    before, after = np.ones((2, n) + (1,) * (x.ndim - 1 - axis % x.ndim), np.finfo(x.dtype).dtype)
    if not (norm == "ortho" if orthogonalize is None else orthogonalize):
        ends = [-1 if sine else 0] if type != 1 else [] if sine else [0, -1]
        before[ends] = 0.5**0.5 if type in (1, 3) else 1
        after[ends] = 2**0.5 if type in (1, 2) else 1
    return before, after * period ** {"ortho": 0.0, "forward": -0.5}.get(norm, 0.5)


primitive(
    orthonormal,
    signature=lambda x, sine, type, axis: None,
    linear=True,
    x=lambda d, sine, type, axis: orthonormal(d, sine, inverse_type(type), axis),
)
constant(weights)


def define_real_transforms(callee: Any, callee_on_axes: Any, sine: bool, inverse: bool) -> None:
    @define(callee)
    def on_one_axis(
        x: Any,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        if orthogonalize is not None and np.iscomplexobj(x):  # SciPy then passes over the option
            return this_call(callee, x, type, n, axis, norm, orthogonalize=orthogonalize)
        x = as_floating(x) if n is None else resized(as_floating(x), n, axis)
        if inverse:
            type, norm = inverse_type(type), opposite(norm)
        before, after = weights(x, sine, type, axis, norm, orthogonalize)
        return after * orthonormal(before * x, sine, type, axis)

    @define(callee_on_axes)
    def on_axes(
        x: Any,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        for n, axis in lengths_and_axes(np.shape(x), s, axes):
            x = on_one_axis(x, type, n, axis, norm, orthogonalize=orthogonalize)
        return x


define_real_transforms(scipy.fft.dct, scipy.fft.dctn, sine=False, inverse=False)
define_real_transforms(scipy.fft.idct, scipy.fft.idctn, sine=False, inverse=True)
define_real_transforms(scipy.fft.dst, scipy.fft.dstn, sine=True, inverse=False)
define_real_transforms(scipy.fft.idst, scipy.fft.idstn, sine=True, inverse=True)
