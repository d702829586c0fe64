"""The numeric operations that derivatives need and NumPy lacks. Each has a rule, so it can be differentiated again."""

import functools
import operator
from typing import Any

import numpy as np

from ssagrad.runtime.errors import call_chain, refusal


def scale(a: Any, b: Any) -> Any:
    """`a * b`, except that zero times an infinity or a NaN is zero."""
    product = a * b
    if type(product) is not np.ndarray:
        return product if product == product or (a != 0 and b != 0) else type(product)(0)
    if has_nan(product):
        product[(a == 0) | (b == 0)] = 0
    return product


def scale_numbers(a: Any, b: Any) -> Any:
    return a * b if a and b else 0.0


def scale_matmul(a: Any, b: Any) -> Any:
    """`a @ b`, with each product taken as in `scale`."""
    product = a @ b
    if not has_nan(product):
        return product
    bad_a, bad_b = ~np.isfinite(a), ~np.isfinite(b)
    spoilt = (bad_a @ (b != 0)) | ((a != 0) @ bad_b)
    return np.where(spoilt, product, np.where(bad_a, 0, a) @ np.where(bad_b, 0, b))[()]


def has_nan(x: Any) -> bool:
    if type(x) is np.ndarray:
        x = np.vdot(x, x)  # one pass and no temporary; infinities alone leave a real sum infinite
    return x != x


def divide(a: Any, b: Any) -> Any:
    """`a / b`, which gives an infinity or a NaN where Python would raise."""
    return a / b if b else np.divide(a, b)


def power(a: Any, b: Any) -> Any:
    """`a ** b`, which gives an infinity or a NaN where Python would raise."""
    return np.power(1.0 * a, b)


def shape_of(a: np.ndarray) -> tuple[int, ...]:
    return a.shape


@functools.lru_cache(maxsize=1024)
def stretched_axes(ndim: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    extra = ndim - len(shape)
    return tuple(k for k in range(ndim) if k < extra or shape[k - extra] == 1)


def unbroadcast(a: Any, shape: tuple[int, ...]) -> Any:
    """Sum `a` over the axes along which an array of `shape` was stretched to match it."""
    if a.shape == shape:
        return a
    if not shape:
        return np.add.reduce(a, None)
    total = np.add.reduce(a, stretched_axes(a.ndim, shape))
    return total.reshape(shape) if 1 in shape else total


def spread(a: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A new array of `shape`, filled by broadcasting `a`."""
    result = np.empty(shape, np.result_type(a))
    result[...] = a
    return result


def convert(a: Any, dtype: Any) -> Any:
    """A copy of a number or an array in another floating-point type."""
    return a.astype(dtype) if type(a) is np.ndarray else np.dtype(dtype).type(a)


def is_short_integer(dtype: Any) -> bool:
    """Partial derivatives take these as floats, as the functions do: they would wrap round, or give half precision."""
    return dtype is not None and (dtype.kind == "u" or dtype.kind == "i" and dtype.itemsize < 8)


def stack_items(*items: Any) -> np.ndarray:
    """Numbers, or arrays of one shape, along a new first axis."""
    return np.array(items)


def add_to(a: np.ndarray, index: Any, value: Any) -> None:
    a[index] += value


def subtract_from(a: np.ndarray, index: Any, value: Any) -> None:
    a[index] -= value


def scatter_add(a: np.ndarray, index: Any, value: Any) -> None:
    """`a[index] += value`, where an entry that `index` repeats gets every one of its values."""
    if type(index) is np.ndarray and index.dtype == bool:
        a[index] += value
    else:
        np.add.at(a, index, value)


def last_writes(shape: tuple[int, ...], index: Any) -> np.ndarray:
    """Which entries of `a[index] = value` stay, when `index` may name one place several times."""
    writers = np.empty(shape, np.intp)
    selected = writers[index]
    order = np.arange(selected.size).reshape(selected.shape)
    writers[index] = order
    return writers[index] == order


def usually(condition: Any) -> Any:
    """`condition`, for a shortcut that gives a NaN or raises where it is false. Speculative code skips the test."""
    return condition


def bet_on(condition: Any) -> Any:
    """`condition`. Typed code takes it to be true, and leaves the call to untyped code if it is not."""
    return condition


def insist(condition: Any) -> None:
    if not condition:
        raise ArithmeticError("a bet was lost")


def has_outline(value: Any, outline: tuple) -> bool:
    if isinstance(value, tuple):
        return len(value) == len(outline) and all(map(has_outline, value, outline))
    return (np.result_type(value), np.ndim(value)) == outline


def typed_call(outline: tuple, function: Any, /, *args: Any, **options: Any) -> Any:
    """A call whose result must have a dtype and a rank, or be a tuple whose items have theirs."""
    result = function(*args, **options)
    if not has_outline(result, outline):
        raise TypeError
    return result


def require_real(power: Any) -> None:
    if type(power) is complex:
        raise refusal(
            call_chain(), "A negative float to a fractional power has become complex.", "Write complex(x) ** p."
        )


def silence() -> None:
    """Marks the point from which NumPy's warnings would be about the derivative's arithmetic, not the user's."""


UPDATES = {add_to: operator.add, subtract_from: operator.sub}
