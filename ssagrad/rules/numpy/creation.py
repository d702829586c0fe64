"""Making, copying and converting arrays, and asking about them."""

from typing import Any

import numpy as np

from ssagrad.rules.registry import constant, define, members, primitive, refuse
from ssagrad.runtime.primitives import (
    add_to,
    convert,
    has_nan,
    last_writes,
    scatter_add,
    shape_of,
    spread,
    stack_items,
    subtract_from,
    unbroadcast,
)

constant(np.zeros, np.ones, np.empty, np.eye, np.identity, np.zeros_like, np.ones_like, np.empty_like)
constant(np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj, np.isscalar, np.result_type, np.can_cast, np.dtype)
constant(np.broadcast_shapes, np.shares_memory, np.may_share_memory, shape_of, last_writes, has_nan)
constant(*members("shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides", "flags"))

primitive(stack_items, signature=lambda *items: None, linear=True, items=lambda d, position: d[position])
primitive(np.ndarray.copy, signature=lambda a, order="C": None, linear=True, a=lambda d: d)
primitive(spread, signature=lambda a, shape: None, linear=True, a=lambda d, a_shape: unbroadcast(d, a_shape))
primitive(unbroadcast, signature=lambda a, shape: None, linear=True, a=lambda d, a_shape: spread(d, a_shape))


def is_floating(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "fc"


constant(is_floating)


def from_nested(value: Any) -> Any:
    """An array for a number, an array or nested sequences of them. An array is not copied."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, (float, int, complex, np.generic)):
        return spread(value, ())
    if (
        isinstance(value, (list, tuple))
        or hasattr(value, "__len__")
        and hasattr(value, "__getitem__")
        and not hasattr(value, "__array__")
    ):
        return stack_items(
            *[item if isinstance(item, (float, int, complex, np.generic)) else from_nested(item) for item in value]
        )
    return foreign_array(value)


def foreign_array(value: Any) -> Any:
    return np.asarray(value)


refuse("this kind of object cannot be followed into an array.", foreign_array)


@define(*members("astype"), np.astype)
def as_type(a: Any, dtype: Any, *, copy: bool = True) -> Any:
    if not copy and a.dtype == dtype:
        return a
    return convert(a, dtype) if is_floating(dtype) else truncate(a, dtype)


def truncate(a: Any, dtype: Any) -> Any:
    if np.dtype(dtype).kind not in "biu":
        raise TypeError(f"an array that is being differentiated cannot become {np.dtype(dtype)}")
    return a.astype(dtype)


constant(truncate)


@define(np.asarray, np.asanyarray)
def as_array(a: Any, dtype: Any = None) -> Any:
    a = from_nested(a)
    return a if dtype is None else as_type(a, dtype, copy=False)


@define(np.array)
def array(object: Any, dtype: Any = None, *, copy: bool | None = True, order: str = "K", ndmin: int = 0) -> Any:
    a = as_array(object, dtype)
    if copy and type(object) is np.ndarray or order != "K":
        a = a.copy(order)
    return a[(None,) * (ndmin - a.ndim)] if ndmin > a.ndim else a


@define(np.copy)
def copy(a: Any, order: str = "K") -> Any:
    return np.asarray(a).copy(order)


@define(*(member for member in members("copy") if member is not np.ndarray.copy))
def copy_number(x: Any) -> Any:
    return x


@define(*members("item"))
def item(a: Any, /, *index: Any) -> Any:
    element = (
        a
        if np.ndim(a) == 0
        else np.reshape(a, ())
        if not index
        else np.ravel(a)[index[0]]
        if len(index) == 1 and np.ndim(index[0]) == 0
        else a[index if len(index) > 1 else index[0]]
    )
    return float(element) if not np.iscomplexobj(a) else complex(float(element.real), float(element.imag))


@define(*members("tolist"))
def to_list(a: Any, /) -> Any:
    return [to_list(row) for row in a] if a.ndim else a.item()


@define(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = np.empty(shape, np.asarray(fill_value).dtype if dtype is None else dtype)
    result[...] = fill_value
    return result


@define(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = np.empty_like(a, dtype)
    result[...] = fill_value
    return result


@define(np.ndarray.fill)
def fill(a: Any, value: Any, /) -> None:
    a[...] = value


@define(np.copyto)
def copy_to(dst: Any, src: Any, *, where: Any = True) -> None:
    dst[...] = src if where is True else np.where(where, src, dst)


@define(add_to, lazy=True)
def add_in_place(a: Any, index: Any, value: Any) -> None:
    a[index] += value


@define(subtract_from, lazy=True)
def subtract_in_place(a: Any, index: Any, value: Any) -> None:
    a[index] -= value


@define(np.add.at)
def add_at(a: Any, indices: Any, b: Any, /) -> None:
    scatter_add(a, indices, b)


@define(np.subtract.at)
def subtract_at(a: Any, indices: Any, b: Any, /) -> None:
    scatter_add(a, indices, np.negative(b))


@define(np.linspace)
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    fractions = np.linspace(0.0, 1.0, num, endpoint)
    width = np.subtract(stop, start)
    return start + fractions[(..., *(None,) * np.ndim(width))] * width


def count_steps(start: Any, stop: Any, step: Any) -> np.ndarray:
    return np.arange(len(np.arange(start, stop, step)))


constant(count_steps)


@define(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1) -> Any:
    if stop is None:
        start, stop = 0, start
    return start + step * count_steps(start, stop, step)
