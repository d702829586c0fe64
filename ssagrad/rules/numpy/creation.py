"""Making, copying and converting arrays, and asking about them."""

import itertools
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import plain, refused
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
from ssagrad.runtime.tables import column_values, is_table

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
    is_sequence = hasattr(value, "__len__") and hasattr(value, "__getitem__") and not hasattr(value, "__array__")
    if is_sequence or isinstance(value, (list, tuple)):
        return stack_items(
            *[item if isinstance(item, (float, int, complex, np.generic)) else from_nested(item) for item in value]
        )
    if is_table(value):
        return column_values(value)
    return value.base.flatten() if type(value) is np.flatiter else foreign_array(value)


def foreign_array(value: Any) -> Any:
    return np.asarray(value)


refuse("this kind of object cannot be followed into an array.", foreign_array)


def is_integral(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "biu"


def truncate(a: Any, dtype: Any) -> Any:
    return a.astype(dtype)


def has_layout(a: np.ndarray, order: str | None) -> bool:
    return a.flags.c_contiguous if order == "C" else a.flags.f_contiguous if order == "F" else True


constant(is_integral, truncate, has_layout)
as_other_type = refused(np.astype, "numbers cannot be followed into an array of objects, text or records.")


@define(*members("astype"), np.astype)
def as_type(a: Any, dtype: Any, order: str = "K", *, copy: bool = True) -> Any:
    if copy or a.dtype != dtype:
        if is_floating(dtype):
            a = convert(a, dtype)
        elif is_integral(dtype):
            a = truncate(a, dtype)
        else:
            a = as_other_type(a, dtype)
    return a if order == "K" or has_layout(a, order) else a.copy(order)


@define(np.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    if copy is False:
        plain(np.array, object, dtype, copy=False, order=order)  # raises if a copy is needed
    a = from_nested(object)
    if dtype is not None:
        a = as_type(a, dtype, copy=False)
    if copy and type(object) is np.ndarray or order is not None and order != "K" and not has_layout(a, order):
        a = a.copy(order or "K")
    return a[(None,) * (ndmin - a.ndim)] if ndmin > a.ndim else a


@define(np.asarray, np.asanyarray)
def as_array(a: Any, dtype: Any = None, order: str | None = None, *, copy: bool | None = None) -> Any:
    if dtype is None and order is None and copy is None:
        return from_nested(a)
    return array(a, dtype, copy=copy, order=order)


@define(np.ascontiguousarray)
def as_contiguous(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@define(np.asfortranarray)
def as_fortran(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@define(np.asarray_chkfinite)
def as_finite(a: Any, dtype: Any = None, order: str | None = None) -> Any:
    a = as_array(a, dtype, order)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


@define(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    a = np.asarray(a)
    result = plain(np.require, a, dtype, requirements)
    if np.may_share_memory(result, a):
        return a
    result[...] = a
    return result


@define(np.fromiter)
def from_iterable(iter: Any, dtype: Any, count: int = -1) -> Any:
    items = list(iter if count < 0 else itertools.islice(iter, count))
    result = plain(np.fromiter, items, dtype, count)
    result[...] = items
    return result


reinterpret = refused(np.ndarray.view, "it reads the same bytes as another type.")


@define(np.ndarray.view)
def view(a: Any, /, dtype: Any = np.ndarray) -> Any:
    return a[...] if dtype is np.ndarray or dtype is not None and a.dtype == dtype else reinterpret(a, dtype)


@define(np.ndarray.to_device)
def to_device(a: Any, device: str, /) -> Any:
    plain(np.empty, 0, device=device)  # raises for any but the CPU
    return a


@define(np.copy)
def copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    return np.asarray(a).copy(order)


@define(*(member for member in members("copy") if member is not np.ndarray.copy))
def copy_number(x: Any) -> Any:
    return x


@define(*members("item"))
def item(a: Any, /, *index: Any) -> Any:
    if np.ndim(a) == 0:
        element = a
    elif not index:
        element = np.reshape(a, ())
    elif len(index) == 1 and np.ndim(index[0]) == 0:
        element = np.ravel(a)[index[0]]
    else:
        element = a[index if len(index) > 1 else index[0]]
    return float(element) if not np.iscomplexobj(a) else complex(float(element.real), float(element.imag))


@define(*members("tolist"))
def to_list(a: Any, /) -> Any:
    return [to_list(row) for row in a] if a.ndim else a.item()


@define(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    dtype = np.asarray(fill_value).dtype if dtype is None else dtype
    result = np.empty(shape, dtype) if order == "C" else np.empty(shape, dtype, order)
    result[...] = fill_value
    return result


@define(np.full_like)
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None
) -> Any:
    result = np.empty_like(a, dtype) if order == "K" and shape is None else np.empty_like(a, dtype, order, subok, shape)
    result[...] = fill_value
    return result


@define(np.ndarray.fill)
def fill(a: Any, value: Any, /) -> None:
    a[...] = value


@define(np.copyto)
def copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not np.can_cast(np.asarray(src).dtype, dst.dtype, casting):
        plain(np.copyto, np.empty_like(dst), src, casting)  # raises, except for a Python number that fits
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
